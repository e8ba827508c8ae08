# A Kaggle digit recognizer: BatchNormalization throughout, and strided 5x5 convolutions in place of pools.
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
    - BatchNormalization
    - Conv2D: {filters: 32, kernel_size: 3, activation: relu}
    - BatchNormalization
    - Conv2D: {filters: 32, kernel_size: 5, strides: 2, padding: same, activation: relu}
    - BatchNormalization
    - Dropout: {rate: 0.4}
    - Conv2D: {filters: 64, kernel_size: 3, activation: relu}
    - BatchNormalization
    - Conv2D: {filters: 64, kernel_size: 3, activation: relu}
    - BatchNormalization
    - Conv2D: {filters: 64, kernel_size: 5, strides: 2, padding: same, activation: relu}
    - BatchNormalization
    - Dropout: {rate: 0.4}
    - Conv2D: {filters: 128, kernel_size: 4, activation: relu}
    - BatchNormalization
    - Flatten
    - Dropout: {rate: 0.4}
    - Dense: {units: 10, activation: softmax}
compile:
  optimizer: adam
  loss: categorical_crossentropy
fit:
  batch_size: 64
