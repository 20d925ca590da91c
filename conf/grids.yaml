# Which stages each DVC pipeline has: one per experiment and model. Reports read this too.
paper: {experiment: [table1, table2], model: [pca, ae, vae]}
demo: {experiment: [demo1, demo2], model: [pca, ae, vae]}

seeds: {experiment: [table1, table2], model: [pca, ae, vae]}
readings: {experiment: [table1, table2], model: [ae, vae]}
resizes: {resize: [bilinear, lanczos, bicubic, antialiased, box, nearest, none], model: [pca]}
matched: {experiment: [table2], model: [ae, vae]}
held_out: {experiment: [photos, people], model: [pca, ae, vae]}
beta: {experiment: [photos], model: [vae]}
linear: {experiment: [table1], model: [ae]}
generation: {experiment: [photos], model: [pca, ae, vae]}
diffusion: {experiment: [photos], model: [diffusion]}
variants:  # PCA, the AE and the VAE are those of held_out
  experiment: [photos]
  model: [pca_augmented, sparse, contractive, laplacian, denoising, conv]
variants_best: {k: [2, 10, 100], model: [best]}  # on unseen photos, with a stage for each K
variants_people: {fold: [0, 1, 2, 3, 4], model: [pca, pca_augmented, best]}
