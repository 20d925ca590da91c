# @package _global_
# "The VAE beats the AE", with each network trained as the other is. The VAE's loss is summed over
# 2,500 pixels and the AE's is their mean, so the same weight decay is 2,500 times weaker in the VAE.
k: [5, 10]
seed: [0, 1, 2, 3, 4]
variations:
  ae:
    as_vae: {epochs: 400, weight_decay: 4.0e-9}
  vae:
    as_ae: {epochs: 300, weight_decay: 0.025}
    no_kl: {beta: 0}
precision: auto
threads: 1
workers: auto
save_models: false
