# How `compare` fits the models of conf/model/ to the size of the data.
#
# A setting here replaces the one in the model's own file only while that still has the class's
# default. So an edit there wins, and a model that is not listed here is fitted as its file says.
#
# {features: {0: a, 32: b}} is a from 0 features on and b from 32 on, and so for rows and pixels.
# {steps: n} is as many epochs as make n steps. No width in `hidden` is under twice the largest K.

ae: &dense
  hidden: {features: {0: [64, 64], 32: [256, 128], 256: [512, 256, 128]}}
  batch_size: &batch {rows: {0: 32, 500: 64, 5000: 256, 30000: 512}}
  epochs: {steps: 3000}
  validation_fraction: 0.1
  patience: {steps: 500}
  precision: &precision {features: {0: float32, 256: auto}}  # small products are slower in bf16
vae: *dense
sparse: *dense
contractive: *dense
laplacian: *dense
denoising: *dense

conv:
  batch_size: {rows: {0: 32, 500: 64}}
  epochs: {steps: 3000}
  validation_fraction: 0.1
  patience: {steps: 500}

best:
  batch_size: {pixels: {0: *batch, 1: 32, 65537: 8}}
  steps: {pixels: {0: 3000, 1: 1500, 8192: 600, 32768: 200}}
  precision: {pixels: {0: *precision, 1: auto}}
  refine_steps: {cells: {0: 40, 5000000: 10, 20000000: 0}}  # with many rows the encoder suffices
