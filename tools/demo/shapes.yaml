seed: 1
data: {train: shapes, test_split: 0.2, validation_split: 0.2}
preprocess: {target_size: [48, 48], rescale: 1/255}
augment: {rotation_range: 45, zoom_range: 0.1, horizontal_flip: true, vertical_flip: true}
model:
  layers:
    - Conv2D: {filters: 16, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 32, kernel_size: 3, activation: relu}
    - MaxPooling2D
    - Conv2D: {filters: 64, kernel_size: 3, activation: relu}
    - GlobalMaxPooling2D
    - Dense: {units: 4, activation: softmax}
compile:
  optimizer: {Adam: {learning_rate: 0.002}}
  loss: categorical_crossentropy
fit:
  epochs: 12
  callbacks:
    - EarlyStopping: {patience: 4, restore_best_weights: true}
