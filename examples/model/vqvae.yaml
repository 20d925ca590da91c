# python -m pca2vae.job --config-dir examples model=vqvae data=digits
defaults: [ae, _self_]
_target_: vqvae.VQVAE
name: vqvae
entries: 256     # of the codebook, so a code holds at most 8 bits
commitment: 0.25
