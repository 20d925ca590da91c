_target_: pca2vae.models.best.BestAutoencoder
name: best
hidden: null         # dense layers: null is [256] for images and [128, 128] for tables
steps: 3000
batch_size: 32
learning_rate: 0.003 # the peak of a cosine schedule
weight_decay: 0.05   # decoupled, as in AdamW
augment: 0.75        # images: 1 shifts by up to 4%, turns by 6 degrees and zooms by 6%
refine_steps: 40     # gradient steps on each code when encoding
blend: 0.0           # images: 1 mixes them in pairs, which helps on subjects that it has not seen
