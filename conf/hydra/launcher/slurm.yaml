# python -m pca2vae.job -m hydra/launcher=slurm hydra.launcher.partition=... ...
defaults:
  - submitit_slurm

cpus_per_task: 1
mem_gb: 2
timeout_min: 60
array_parallelism: 64
gres: null  # gpu:1 for a GPU
setup:
  - export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
