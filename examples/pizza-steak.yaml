# Pizza or steak with four convolutions and one pool.
seed: 42
data:
  train: data/pizza_steak/train
  validation: data/pizza_steak/test
preprocess:
  target_size: [224, 224]
  rescale: 1/255
augment:
  rotation_range: 20
  shear_range: 0.2
  zoom_range: 0.2
  horizontal_flip: true
model:
  layers:
    - Conv2D: {filters: 10, kernel_size: 3, activation: relu}
    - Conv2D: {filters: 32, kernel_size: 3, activation: relu}
    - Conv2D: {filters: 10, kernel_size: 3, activation: relu}
    - Conv2D: {filters: 10, kernel_size: 3, activation: relu}
    - MaxPooling2D: {pool_size: 3}
    - Flatten
    - Dense: {units: 1, activation: sigmoid}
compile:
  optimizer: {Adam: {learning_rate: 1e-4}}
  loss: binary_crossentropy
fit:
  epochs: 20
