# `pca2vae links` reads this. A job has no edges to give it.
_target_: pca2vae.models.graph.GraphAutoencoder
name: graph
hidden: [256]  # [] is the linear counterpart
hide: 0.6      # the share of the edges that each step hides from the encoder
epochs: 100
learning_rate: 0.01
