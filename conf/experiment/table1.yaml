# @package _global_
# Section 6.1. The paper names no resize: this one gives its PCA cell at K=2.
k: [2, 3]
precision: float64
data:
  resize: bilinear
