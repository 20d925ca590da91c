_target_: pca2vae.models.conv.ConvolutionalAutoencoder
name: conv
hidden: [16, 32, 64]  # channels after each halving of the image
epochs: 100
batch_size: 32
learning_rate: 0.001
weight_decay: 0.00001
