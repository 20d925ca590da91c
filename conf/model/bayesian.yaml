_target_: pca2vae.models.bayesian.BayesianAutoencoder
name: bayesian
hidden: [256]       # the encoder's widths, mirrored in the decoder
prior: 1.0          # a weight's prior deviation, times the root of its layer's inputs
steps: 2000
batch_size: 128
learning_rate: 0.01 # the peak of a cosine schedule
