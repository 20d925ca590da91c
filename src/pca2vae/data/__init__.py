"""Data as arrays: the built-in data sets, their schema, splits and standardization."""
