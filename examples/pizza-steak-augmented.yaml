# pizza-steak-small with augmentation.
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
  width_shift_range: 0.2
  height_shift_range: 0.2
  horizontal_flip: true
model:
  layers:
    - Conv2D: {filters: 10, kernel_size: 3, padding: same, activation: relu}
    - Conv2D: {filters: 10, kernel_size: 3, padding: same, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 10, kernel_size: 3, padding: same, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 10, kernel_size: 3, padding: same, activation: relu}
    - MaxPooling2D
    - Flatten
    - Dense: {units: 1, activation: sigmoid}
compile:
  optimizer: adam
  loss: binary_crossentropy
fit:
  epochs: 20
  callbacks:
    - TensorBoard: {histogram_freq: 1}
