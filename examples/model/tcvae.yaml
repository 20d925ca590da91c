# python -m pca2vae.job --config-dir examples model=tcvae data=digits
defaults: [vae, _self_]
_target_: tcvae.TCVAE
name: tcvae
beta: 4.0        # the weight of the total correlation
batch_size: 128  # the loss compares each pair of rows in a batch
