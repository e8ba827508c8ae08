# The layers and batch of keras.io's Simple MNIST convnet.
data:
  train: data/cifar10/test
  validation_split: 0.1
preprocess:
  target_size: [28, 28]
  color_mode: grayscale
  rescale: 1/255
model:
  layers:
    - Conv2D: {filters: 32, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 64, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Flatten
    - Dropout: {rate: 0.5}
    - Dense: {units: 10, activation: softmax}
compile:
  optimizer: adam
  loss: categorical_crossentropy
fit:
  batch_size: 128
