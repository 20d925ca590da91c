# A table, an array or a folder of images. docs/files.md explains each setting.
_target_: pca2vae.io.read
name: files
# Hydra's overrides stumble over commas, brackets and accents: give such a path here, or in the
# variable.
path: ${oc.env:PCA2VAE_DATA,null}
label: null
ignore: []
missing: null  # drop or mean
na_values: null  # such as [NA, -999], in place of the usual spellings of a missing value
header: null   # its line, or none
skip: []       # lines that are not data
keep: []       # lines that are, although they look like totals or notes
sep: null
decimal: null
encoding: utf-8-sig
sheet: null
array: null
size: null     # [height, width]
transpose: false
categorical: []
sequences: false
