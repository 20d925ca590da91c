# Where a job and a sweep write. This is kept out of config.yaml, because `dvc exp run -S`
# resolves each ${...} of the file that it edits, and `now` exists only inside Hydra.
run:
  dir: outputs/jobs/${now:%Y-%m-%d_%H-%M-%S_%f}
sweep:
  dir: outputs/jobs/${now:%Y-%m-%d_%H-%M-%S_%f}
job:
  name: pca2vae
# Hydra would write .hydra/ even into a folder that the job then refuses, so the job writes it.
output_subdir: null
callbacks:
  folder:
    _target_: pca2vae.experiments.launching.KeepOtherSweeps
