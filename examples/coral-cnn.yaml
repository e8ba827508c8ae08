# Three coral species, from scratch.
seed: 123
data:
  train: data/rsmas/train
  classes: [ACER, CNAT, MCAV]
  test_split: 0.2
  validation_split: 0.2
preprocess:
  target_size: [224, 224]
  rescale: 1/255
augment:
  rotation_range: 30
  width_shift_range: 0.2
  height_shift_range: 0.2
  zoom_range: 0.2
  horizontal_flip: true
model:
  layers:
    - Conv2D: {filters: 32, kernel_size: 3, padding: same, activation: relu}
    - AveragePooling2D
    - Conv2D: {filters: 64, kernel_size: 3, padding: same, activation: relu}
    - AveragePooling2D
    - Conv2D: {filters: 128, kernel_size: 3, padding: same, activation: relu}
    - AveragePooling2D
    - Flatten
    - Dense: {units: 128, activation: relu}
    - Dense: {units: 64, activation: relu}
    - Dense: {units: 3, activation: softmax}
compile:
  optimizer: {RMSprop: {learning_rate: 1e-4}}
  loss: categorical_crossentropy
fit:
  epochs: 15
  class_weight: balanced
