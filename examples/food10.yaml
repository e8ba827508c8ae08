# food10-plain with augmentation and a higher rate.
seed: 42
data:
  train: data/food10/train
  validation: data/food10/test
preprocess:
  target_size: [224, 224]
  rescale: 1/255
augment:
  rotation_range: 20
  width_shift_range: 0.2
  height_shift_range: 0.2
  zoom_range: 0.2
  horizontal_flip: true
model:
  layers:
    - Conv2D: {filters: 10, kernel_size: 3, activation: relu}
    - Conv2D: {filters: 10, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 10, kernel_size: 3, activation: relu}
    - Conv2D: {filters: 10, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Flatten
    - Dense: {units: 10, activation: softmax}
compile:
  optimizer: adam
  loss: categorical_crossentropy
fit:
  epochs: 5
