# @package _global_
# The PCAs and our own recipe, on unseen people.
k: [2, 10, 100]
seed: 0
threads: 1
workers: auto
save_models: false
