# @package _global_
# Generated images of a square, with four known factors: x, y, size and brightness.
data:
  _target_: pca2vae.data.shapes.load
  name: shapes
  rows: 6000
  side: 24    # pixels
  seed: 0
scale: shared # a pixel at the edge is nearly always black, and would be huge at unit variance
