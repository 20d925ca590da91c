"""The audit of the paper: each study turns fitted grids into a CSV and a figure."""
