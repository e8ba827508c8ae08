# Fourteen corals: ResNet50's last 15 layers and every BatchNormalization.
data:
  train: data/rsmas/train
  test: data/rsmas/test
  validation_split: 0.2
preprocess:
  target_size: [256, 256]
  filters:
    - gaussian_blur: {kernel_size: 5}
    - clahe: {clip_limit: 5, tile_grid_size: [8, 8], mode: per_channel}
    - clahe: {clip_limit: 5, tile_grid_size: [8, 8], mode: luma}
  preprocess_input: none  # the three keys below take the place of the base's own scaling
  rescale: 1/255
  featurewise_center: true
  featurewise_std_normalization: true
augment:
  rotation_range: 1
  zoom_range: 0.3
  horizontal_flip: true
model:
  layers:
    - ResNet50: {weights: imagenet, train_last: 15, train_batch_norm: true}
    - GlobalAveragePooling2D
    - Dropout: {rate: 0.25}
    - Dense: {units: 1024, activation: relu}
    - Dropout: {rate: 0.5}
    - Dense: {units: 512, activation: relu}
    - Dense: {units: 14, activation: softmax}
compile:
  optimizer: {SGD: {learning_rate: 0.001, momentum: 0.9, decay: 1e-6, nesterov: true}}
  loss: categorical_crossentropy
fit:
  epochs: 50
  class_weight: balanced
  callbacks:
    - EarlyStopping: {monitor: val_loss, patience: 10, restore_best_weights: true}
    - LearningRateScheduler: {factor: 0.1, every: 20}
