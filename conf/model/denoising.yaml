_target_: pca2vae.models.denoising.DenoisingAutoencoder
name: denoising
noise: 0.5  # its deviation, in standardized units
hidden: [512, 256, 128]
epochs: 300
batch_size: auto
learning_rate: 0.001
weight_decay: 0.00001
