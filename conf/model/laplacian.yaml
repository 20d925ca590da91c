_target_: pca2vae.models.laplacian.LaplacianAutoencoder
name: laplacian
strength: 0.1  # the weight of the penalty
hidden: [512, 256, 128]
epochs: 300
batch_size: auto
learning_rate: 0.001
weight_decay: 0.00001
