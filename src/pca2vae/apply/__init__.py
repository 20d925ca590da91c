"""Using a model on a user's data: encode, reconstruct, sample, impute, outliers and links."""
