_target_: pca2vae.models.ae.Autoencoder
name: ae
hidden: [512, 256, 128]   # the encoder's widths, mirrored in the decoder
epochs: 300
learning_rate: 0.001
weight_decay: 0.00001
# The paper leaves these open.
batch_size: auto          # auto is the full batch up to 1,024 rows, then 512; null is always full
batch_norm: before        # before or after the ReLU, or none
code_activation: linear   # or relu
output: linear            # or sigmoid or tanh, for which a job scales the data into [0, 1]
dropout: 0.0
# Early stopping, which the paper does not use.
validation_fraction: 0.0
patience: 20
