# @package _global_
# Experiment 2 of the paper, cut down for the digits.
k: [2, 5, 10, 20]
epochs: 150
precision: float64
data:
  rows: 600
