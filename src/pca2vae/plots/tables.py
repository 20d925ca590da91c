"""Errors as a table that people read."""

import pandas as pd

from pca2vae.experiments import results
from pca2vae.plots.names import title

SPLITS = {"train": "training", "test": "held-out"}


def over_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """A row per K and a column per model: the mean over seeds, and the deviation if any."""
    summary = results.over_seeds(rows, ["model", "k"])
    summary["text"] = [
        _number(row.mse) + (f" ± {_number(row.mse_std)}" if row.mse_std >= 5e-5 else "")
        for row in summary.itertuples()
    ]
    wide = summary.pivot(index="k", columns="model", values="text")[list(rows.model.unique())]
    return wide.fillna("").rename(columns=title).rename_axis(index="K", columns=None).reset_index()


def _number(value: float) -> str:
    return f"{value:.4f}" if value < 1000 else f"{value:.4g}"
