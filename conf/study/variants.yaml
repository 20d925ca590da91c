# @package _global_
# The variants of section 4.6 and our own recipe, on unseen photos.
k: [2, 10, 100]
seed: [0, 1, 2]
precision: auto
threads: 1
workers: auto
save_models: false  # but the stages of `best` keep theirs
