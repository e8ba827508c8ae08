# Every layer of a base, on ten coral species. fine_tuning.py sets the model and the batch size.
data:
  train: data/rsmas/train
  classes: [ACER, APAL, CNAT, DANT, DSTR, GORG, MALC, MCAV, MMEA, MONT]
  validation_split: 0.05
augment:
  horizontal_flip: true
compile:
  optimizer: {Adam: {learning_rate: 1e-5}}
  loss: categorical_crossentropy
fit:
  epochs: 1
  steps_per_epoch: 1000
