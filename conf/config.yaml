# One job: python -m pca2vae.job model=vae k=10 seed=0
defaults:
  - _self_
  - hydra/folders
  - data: olivetti
  - model: vae
  - experiment: null
  - study: null
  - override hydra/job_logging: none

k: 10             # the size of the code: one value or a list
seed: 0           # one value or a list
protocol: none    # the rows held out: none, random, photos or people
holdout: 0.2      # their share
fold: 0           # with people: which such share, counted from the last
validation: null  # the share of the training rows set aside for the objective; a search takes 0.2
scale: each       # each: every column to unit variance; shared: all by one factor
prepared: null    # a file from the prepare stage, read in place of data and the lines above

# For the models that take them.
device: auto      # auto, cpu, cuda or mps
precision: auto   # auto, float64 (the same results on every machine), float32 or bf16
epochs: null      # replaces each network's own number
mirror: false     # whether a mirrored image is as likely as the original; data files set it
cuda_graph: false # replay the step from a CUDA graph
variations: {}    # model -> name -> changed settings; each is fitted at every K and seed

threads: null     # per worker; null leaves torch's choice
workers: 1        # fits side by side, or auto
group: true       # on CUDA, train fits that differ only in K and seed together
save_models: true
most_train: null  # score only so many of the training rows, where encoding is slow
force: false      # replace the results of other data, settings or code in the job's folder
