_target_: pca2vae.models.masked.MaskedAutoencoder
name: masked
hidden: [128, 128]        # on each side of the code
steps: 1500
batch_size: 128
learning_rate: 0.01       # the peak: held for half of the run, and then lowered to zero
weight_decay: 0.05        # decoupled, as in AdamW
validation_fraction: 0.15 # set aside for early stopping
