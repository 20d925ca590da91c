_target_: pca2vae.models.diffusion.DiffusionAutoencoder
name: diffusion
hidden: [256]        # dense layers
denoising_steps: 40  # of the decoder
steps: 2500          # of training
batch_size: 32
learning_rate: 0.003 # the peak of a cosine schedule
weight_decay: 0.05   # decoupled, as in AdamW
augment: 0.75        # of images, as for best
