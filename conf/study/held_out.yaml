# @package _global_
# Training against held-out error.
k: [2, 3, 5, 10, 30, 100]
seed: [0, 1, 2]
precision: auto
threads: 1
workers: auto
save_models: false
