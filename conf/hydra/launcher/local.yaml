# @package _global_
# python -m pca2vae.job -m hydra/launcher=local ...
defaults:
  - joblib@hydra.launcher

hydra:
  launcher:
    n_jobs: -1     # a worker per core; with fewer, joblib divides the cores' threads among them
    batch_size: 1  # jobs are long, so hand them out singly
  callbacks:
    gpu:           # turns that -1 into 1 if the jobs train on a GPU
      _target_: pca2vae.experiments.launching.OneProcessOnGpu
