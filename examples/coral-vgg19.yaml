# Three coral species on a frozen VGG19. The preprocessing follows from its weights.
seed: 123
data:
  train: data/rsmas/train
  classes: [ACER, CNAT, MCAV]
  test_split: 0.2
  validation_split: 0.2
preprocess:
  target_size: [224, 224]
augment:
  rotation_range: 30
  width_shift_range: 0.2
  height_shift_range: 0.2
  zoom_range: 0.2
  horizontal_flip: true
model:
  layers:
    - VGG19: {weights: imagenet, trainable: false}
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
  callbacks:
    - EarlyStopping: {monitor: val_accuracy, patience: 5, restore_best_weights: true}
    - ReduceLROnPlateau: {monitor: val_loss, factor: 0.5, patience: 3, min_lr: 1e-6}
