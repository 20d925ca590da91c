# @package _global_
data:
  _target_: pca2vae.data.olivetti.load
  name: olivetti
  size: [50, 50]    # height, width
  resize: bilinear  # or lanczos, bicubic, antialiased, box, nearest, none
  mat: null         # a local olivettifaces.mat; null goes through scikit-learn
  fetched: null     # the fetch stage's file, read in place of either
mirror: true
