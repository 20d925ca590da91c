# @package _global_
# PCA, the VAE and the beta-TCVAE on images with four known factors. See docs/disentanglement.md.
k: 6  # two more than there are factors, which a VAE may switch off
seed: [0, 1, 2, 3, 4]
protocol: random
precision: float64
workers: auto
threads: 1
variations:
  vae:
    beta_1: &network
      beta: 1
      likelihood: bernoulli
      hidden: [256, 128]
      batch_norm: none
      batch_size: 128
      epochs: 100
      annealed: true
      learning_rate: 0.003
    beta_4: {<<: *network, beta: 4}
    beta_16: {<<: *network, beta: 16}
  tcvae:
    beta_4: {<<: *network, beta: 4}
    beta_16: {<<: *network, beta: 16}
