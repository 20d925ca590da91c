_target_: pca2vae.data.digits.load
name: digits
size: [8, 8]
resize: bilinear
rows: null  # the first so many; null is all 1,797
