# @package _global_
# PCA on unseen people, fitted to ever more people. fitting/learning_curve.py runs it.
k: [2, 10, 100]
seed: 0
shares: [0.125, 0.25, 0.5, 0.75]  # of the training people: 4, 8, 16 and 24 of the 32
draws: 5                          # random choices of those people, in each fold
