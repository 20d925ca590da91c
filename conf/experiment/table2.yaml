# @package _global_
# Section 6.2. The paper names no resize: this one rounds to its four PCA cells.
k: [2, 5, 10, 100]
precision: float64
data:
  resize: lanczos
