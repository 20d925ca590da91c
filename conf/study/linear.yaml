# @package _global_
# Section 4.5: no hidden layer, no activation and no weight decay.
k: [2, 5, 10]
variations:
  ae:
    linear: {hidden: [], weight_decay: 0, epochs: 4000}
precision: float32  # bfloat16 is too coarse for the angle to PCA's subspace
threads: 1
workers: auto
save_models: true
