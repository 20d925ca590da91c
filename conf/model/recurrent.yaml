_target_: pca2vae.models.recurrent.RecurrentAutoencoder
name: recurrent
hidden: [64]         # one width, once for each layer of the GRUs
steps: 2000
batch_size: 32
learning_rate: 0.005 # the peak of a cosine schedule
weight_decay: 0.05   # decoupled, as in AdamW
