# @package _global_
# Distortion against rate, from no KL to collapse.
k: 10
variations:
  vae:
    beta_0: {beta: 0}
    beta_0.1: {beta: 0.1}
    beta_1: {beta: 1}
    beta_3: {beta: 3}
    beta_10: {beta: 10}
    beta_30: {beta: 30}
    beta_100: {beta: 100}
    beta_300: {beta: 300}
    beta_1000: {beta: 1000}
    beta_3000: {beta: 3000}
precision: auto
threads: 1
workers: auto
save_models: false
