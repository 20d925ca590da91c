_target_: pca2vae.models.ppca.FactorAnalysis
name: ppca
