# Fourteen corals: VGG16's first three blocks, frozen, under three new convolutions.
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
    - VGG16: {weights: imagenet, cut_at: block3_pool, trainable: false}
    - Dropout: {rate: 0.25}
    - Conv2D: {filters: 256, kernel_size: 3, padding: same, activation: relu}
    - Conv2D: {filters: 256, kernel_size: 3, padding: same, activation: relu}
    - Conv2D: {filters: 256, kernel_size: 3, padding: same, activation: relu}
    - BatchNormalization
    - MaxPooling2D
    - Dropout: {rate: 0.25}
    - GlobalAveragePooling2D
    - Dropout: {rate: 0.25}
    - Dense: {units: 1024, activation: relu}
    - Dropout: {rate: 0.5}
    - Dense: {units: 512, activation: relu}
    - Dense: {units: 14, activation: softmax}
compile:
  optimizer: {Adam: {learning_rate: 1e-4}}
  loss: categorical_crossentropy
fit:
  epochs: 50
  callbacks:
    - EarlyStopping: {monitor: val_loss, patience: 10, restore_best_weights: true}
    - LearningRateScheduler: {factor: 0.1, every: 20}
