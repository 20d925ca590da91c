"""Fitting a grid of models and writing its results: jobs, sweeps and the DVC stages."""
