"""Fit this grid, write these rows: jobs, sweeps and the DVC stages."""
