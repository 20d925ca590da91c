# python -m pca2vae.job -m hydra/launcher=local ...
defaults:
  - joblib

n_jobs: -1     # a worker per core; with fewer, joblib divides the cores' threads among them
batch_size: 1  # jobs are long, so hand them out singly
