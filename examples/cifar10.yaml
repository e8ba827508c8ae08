# CIFAR-10 with two blocks of 4x4 convolutions.
data:
  train: data/cifar10/train
  test: data/cifar10/test
  validation_split: 0.2
preprocess:
  target_size: [32, 32]
  rescale: 1/255
model:
  layers:
    - Conv2D: {filters: 32, kernel_size: 4, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 32, kernel_size: 4, activation: relu}
    - MaxPooling2D
    - Flatten
    - Dense: {units: 256, activation: relu}
    - Dense: {units: 10, activation: softmax}
compile:
  optimizer: adam
  loss: categorical_crossentropy
fit:
  epochs: 25
  callbacks:
    - EarlyStopping: {monitor: val_loss, patience: 2}
