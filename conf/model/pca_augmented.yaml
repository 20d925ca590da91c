_target_: pca2vae.models.pca_augmented.AugmentedPCA
name: pca_augmented
strengths: [0.25, 0.5, 1.0]  # tried on validation rows, as is no augmentation
