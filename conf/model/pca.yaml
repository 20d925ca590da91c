_target_: pca2vae.models.pca.PCA
name: pca
solver: svd  # or covariance
