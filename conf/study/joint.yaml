# @package _global_
# The search for one reading that gives a whole table. fitting/joint_search.py has the rule.
search:
  # What the paper leaves open. Our default comes first. The mean over pixels is no choice here,
  # since the readings study shows that it collapses the VAE.
  open:
    batch_size: [auto, 64]
    batch_norm: [before, after]
    code_activation: [linear, relu]
    reduction: [sum, half_sum]
  # What goes against its text. So does shorter training, which every fit's curve gives.
  against:
    batch_norm: [none]
    dropout: [0.0, 0.1, 0.3]
    learning_rate: [0.001, 0.0001, 0.0003, 0.003]
  drawn: 12     # random combinations that go against the text
  screen: 10    # the K of Table 2 at which every reading is fitted
  finalists: 2  # of each kind, which are fitted at every K
  points: 50    # on each curve
seed: 0
precision: auto
threads: 1
workers: auto
save_models: false
