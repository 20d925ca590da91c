_target_: pca2vae.models.vae.VAE
name: vae
hidden: [512, 256, 128]   # the encoder's widths, mirrored in the decoder
epochs: 400
learning_rate: 0.001
weight_decay: 0.00001
beta: 1.0                 # the weight of the KL
likelihood: squared_error # squared_error, gaussian (a learned variance), matched (PCA's) or bernoulli
# The paper leaves these open.
batch_size: auto          # auto is the full batch up to 1,024 rows, then 512; null is always full
batch_norm: before        # before or after the ReLU, or none
code_activation: linear   # or relu
reduction: sum            # the squared error over the features: sum, half_sum or mean
dropout: 0.0
# Early stopping, which the paper does not use.
validation_fraction: 0.0
patience: 20
