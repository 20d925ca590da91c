# @package _global_
# PCA at every K of the paper. The stage sets the resize.
k: [2, 3, 5, 10, 100]
threads: 1
workers: auto
save_models: false
