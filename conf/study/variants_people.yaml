# @package _global_
# The PCAs and our own recipe, on unseen people. The stage sets the fold.
k: [2, 10, 100]
seed: 0
variations:
  best:
    # Chosen by fitting 24 of the first 32 people, and scoring the other 8 of them at K=10.
    blended: {blend: 1.0, steps: 700}
most_train: 40
precision: auto
threads: 1
workers: auto
save_models: false
