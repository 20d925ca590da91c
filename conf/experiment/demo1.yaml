# @package _global_
# Experiment 1 of the paper, cut down for the digits.
k: [2, 3]
epochs: 150
precision: float64
data:
  rows: 600
