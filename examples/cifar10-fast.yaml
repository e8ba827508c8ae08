# CIFAR-10 from scratch, after Keller Jordan's airbench speed records. The settings come from shorter runs with
# `--set data.validation_split=0.1 --set data.test=''`; as written, it trains on all 50,000 images.
data:
  train: data/cifar10/train
  test: data/cifar10/test
  cache_mb: 256
preprocess:
  target_size: [32, 32]
  featurewise_center: true
  featurewise_std_normalization: true
augment:
  horizontal_flip: true
  alternate_flips: true
  width_shift_range: 4
  height_shift_range: 4
  fill_mode: reflect
  cutout: 8
  cval: 120
model:
  layers:
    - Conv2D: {filters: 24, kernel_size: 2, padding: same, use_bias: false, activation: relu, kernel_initializer: Whitening, trainable: false}

    - Conv2D: {filters: 64, kernel_size: 3, padding: same, use_bias: false, kernel_initializer: Dirac}
    - MaxPooling2D
    - BatchNormalization: {momentum: 0.9, scale: false}
    - ReLU
    - Conv2D: {filters: 64, kernel_size: 3, padding: same, use_bias: false, kernel_initializer: Dirac}
    - BatchNormalization: {momentum: 0.9, scale: false}
    - ReLU

    - Conv2D: {filters: 128, kernel_size: 3, padding: same, use_bias: false, kernel_initializer: Dirac}
    - MaxPooling2D
    - BatchNormalization: {momentum: 0.9, scale: false}
    - ReLU
    - Conv2D: {filters: 128, kernel_size: 3, padding: same, use_bias: false, kernel_initializer: Dirac}
    - BatchNormalization: {momentum: 0.9, scale: false}
    - ReLU

    - Conv2D: {filters: 256, kernel_size: 3, padding: same, use_bias: false, kernel_initializer: Dirac}
    - MaxPooling2D
    - BatchNormalization: {momentum: 0.9, scale: false}
    - ReLU
    - Conv2D: {filters: 256, kernel_size: 3, padding: same, use_bias: false, kernel_initializer: Dirac}
    - BatchNormalization: {momentum: 0.9, scale: false}
    - ReLU

    - GlobalMaxPooling2D
    - Rescaling: {scale: 0.25}
    - Dense: {units: 10, use_bias: false, activation: softmax}
compile:
  optimizer:
    Muon:
      learning_rate: {OneCycle: {max_learning_rate: 0.01, pct_start: 0.05, div_factor: 5, final_div_factor: 20}}
      momentum: 0.7
      ns_steps: 3
      weight_decay: 0.2
      adam_weight_decay: 0.05
      convolutions: true
      exclude_layers: [dense]
  loss: {categorical_crossentropy: {label_smoothing: 0.2}}
fit:
  epochs: 32
  batch_size: 256
