# Ten foods with a tiny VGG.
seed: 42
data:
  train: data/food10/train
  validation: data/food10/test
preprocess:
  target_size: [224, 224]
  rescale: 1/255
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
  optimizer: {Adam: {learning_rate: 1e-4}}
  loss: categorical_crossentropy
fit:
  epochs: 5
