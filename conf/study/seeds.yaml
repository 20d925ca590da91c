# @package _global_
# The paper's tables over several seeds. They are in float64, so seed 0 is the README's.
seed: [0, 1, 2, 3, 4]
threads: 1
workers: auto
save_models: false
