# What `compare` does unless it is told otherwise.

data:
  table:
    {goal: structure, scale: each, folds: 5, models: [pca, ae, vae, best], scored_training_rows: 20000}
  images:
    {goal: compress, scale: shared, folds: 3, models: [pca, ae, vae, best], scored_training_rows: 1000}
  sequences:
    {goal: compress, scale: shared, folds: 3, models: [pca, ae, best, recurrent], scored_training_rows: 2000}

# How the models of conf/model/ are fitted to the size of the data.
#
# A setting here replaces the one in the model's own file only while that still has the class's
# default. So an edit there wins, and a model that is not listed here is fitted as its file says.
#
# {features: {0: a, 32: b}} is a from 0 features on and b from 32 on, and so for rows, cells and an
# image's pixels. {steps: n} is as many epochs as make n steps, and `keep` changes nothing.
# No width in `hidden` is under twice the largest K.
models:
  ae: &dense
    # In a short run, one wide layer learns more than the paper's three with BatchNorm.
    hidden: {features: {0: [256], 256: [512]}}
    batch_norm: none
    batch_size: &batch {rows: {0: 64, 5000: 256}}
    epochs: {steps: &steps {rows: {0: 200, 300: 400, 1000: 600, 5000: 1000, 30000: 2000}}}
    annealed: true
    learning_rate: {features: {0: 0.01, 256: 0.002}}
    weight_decay: 0.05
    validation_fraction: 0.1
    patience: {steps: *steps}
    precision: &precision {features: {0: float32, 256: auto}}  # small products are slower in bf16
  vae:
    <<: *dense
    likelihood: matched  # the paper's fixed variance suits 2,500 pixels, and not 30 columns
  sparse: *dense
  contractive: *dense
  laplacian: *dense
  denoising: *dense

  conv:
    batch_size: {rows: {0: 32, 500: 64}}
    epochs: {steps: 1500}
    validation_fraction: 0.1
    patience: {steps: 300}

  best:
    hidden: {pixels: {0: {features: {0: [64, 64], 32: [96, 96], 256: [256, 256]}}, 1: keep}}
    batch_size: {pixels: {0: *batch, 1: 32, 65537: 8}}
    steps: {pixels: {0: *steps, 1: 600, 8192: 400, 32768: 200}}
    learning_rate: {pixels: {0: {features: {0: 0.01, 256: 0.003}}, 1: keep}}
    patience: 10000
    precision: {pixels: {0: *precision, 1: auto}}
    refine_steps: {cells: {0: 10, 20000000: 0}}  # with very many rows the encoder suffices

  bayesian: {steps: *steps, precision: *precision}
  recurrent: {steps: {rows: {0: 600, 300: 1000, 5000: 2000}}, precision: float32}
  diffusion: {steps: {pixels: {0: 1000, 1: 600, 8192: 300}}, precision: {pixels: {0: *precision, 1: auto}}}

  masked:
    hidden: {features: {0: [64, 64], 20: [128, 128]}}
    steps: {rows: {0: 300, 300: 600, 3000: 1000, 20000: 3000}}
    precision: float32
