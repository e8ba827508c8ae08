# The first network of the Keras blog's post on classifying with very little data.
data:
  train: data/pizza_steak/train
  validation: data/pizza_steak/test
preprocess:
  target_size: [150, 150]
  rescale: 1/255
augment:
  shear_range: 0.2
  zoom_range: 0.2
  horizontal_flip: true
model:
  layers:
    - Conv2D: {filters: 32, kernel_size: 3}
    - Activation: relu
    - MaxPooling2D
    - Conv2D: {filters: 32, kernel_size: 3}
    - Activation: relu
    - MaxPooling2D
    - Conv2D: {filters: 64, kernel_size: 3}
    - Activation: relu
    - MaxPooling2D
    - Flatten
    - Dense: 64
    - Activation: relu
    - Dropout: {rate: 0.5}
    - Dense: 1
    - Activation: sigmoid
compile:
  optimizer: rmsprop
  loss: binary_crossentropy
fit:
  batch_size: 16
