# Where a job and a sweep write. This is kept out of config.yaml, because `dvc exp run -S`
# resolves each ${...} of the file that it edits, and `now` exists only inside Hydra.
run:
  dir: outputs/jobs/${now:%Y-%m-%d_%H-%M-%S_%f}
sweep:
  dir: outputs/jobs/${now:%Y-%m-%d_%H-%M-%S_%f}
job:
  name: pca2vae
