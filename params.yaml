# `dvc exp run -S model.beta=4` writes here. The settings themselves are in conf/: the first stage,
# pipelines/set_params.py, moves each value there and puts `unchanged` back.
seed: unchanged
k: unchanged
epochs: unchanged
device: unchanged
precision: unchanged
model:
  beta: unchanged
  likelihood: unchanged
  reduction: unchanged
  hidden: unchanged
  epochs: unchanged
  learning_rate: unchanged
  weight_decay: unchanged
  batch_size: unchanged
  batch_norm: unchanged
  code_activation: unchanged
  output: unchanged
  dropout: unchanged
  validation_fraction: unchanged
  patience: unchanged
  solver: unchanged
