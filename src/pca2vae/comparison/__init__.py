"""`pca2vae compare`: is a network worth it over PCA on these data?"""
