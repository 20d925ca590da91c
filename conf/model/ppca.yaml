_target_: pca2vae.models.ppca.ProbabilisticPCA
name: ppca
