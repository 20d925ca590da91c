# @package _global_
# The diffusion autoencoder, for the generation study. It is slow, so it is fitted once.
k: 10
seed: 0
save_models: true
