# Cats or dogs at 64 pixels, with one sigmoid output.
data:
  train: data/cats_dogs/train
  validation: data/cats_dogs/test
preprocess:
  target_size: [64, 64]
  rescale: 1/255
augment:
  shear_range: 0.2
  zoom_range: 0.2
  horizontal_flip: true
model:
  layers:
    - Conv2D: {filters: 32, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 32, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 32, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 32, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Flatten
    - Dense: {units: 128, activation: relu, kernel_regularizer: {l2: 0.01}}
    - Dense: {units: 1, activation: sigmoid}
compile:
  optimizer: adam
  loss: binary_crossentropy
fit:
  epochs: 40
