# @package _global_
# The choices that the paper leaves open, changed one at a time. The seeds study has the default.
seed: 0
variations:
  ae: &both
    batch_64: {batch_size: 64}
    batch_32: {batch_size: 32}
    norm_after_relu: {batch_norm: after}
    no_norm: {batch_norm: none}
    relu_code: {code_activation: relu}
  vae:
    <<: *both
    half_sum: {reduction: half_sum}
    pixel_mean: {reduction: mean}
precision: auto
threads: 1
workers: auto
save_models: false
