# What `compare` does unless it is told otherwise.

data:
  table:
    goal: structure
    scale: each
    folds: 5
    models: [pca, ae, vae, best]
    scored_training_rows: 20000  # the training error is taken over at most so many rows
  images:
    goal: compress
    scale: shared
    folds: 3
    models: [pca, ae, vae, best]
    scored_training_rows: 1000
  sequences:
    goal: compress
    scale: shared
    folds: 3
    models: [pca, ae, best, recurrent]
    scored_training_rows: 2000

# The networks are sized to the data by the presets in src/pca2vae/comparison/sizing.py. A setting
# here replaces the preset's, as in `ae: {hidden: [64], learning_rate: 0.003}`. A setting that was
# edited in the model's own file, in conf/model/, wins over both.
models:
  ae: {}
  vae: {}
  sparse: {}
  contractive: {}
  laplacian: {}
  denoising: {}
  conv: {}
  best: {}
  bayesian: {}
  recurrent: {}
  diffusion: {}
  masked: {}
