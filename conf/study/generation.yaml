# @package _global_
# Samples and likelihoods, against held-out faces.
k: [2, 10, 100]
seed: [0, 1, 2]
variations:
  vae:
    default: {}
    gaussian: {likelihood: gaussian}
    bernoulli: {likelihood: bernoulli}
precision: auto
threads: 1
workers: auto
save_models: true
