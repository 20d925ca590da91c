"""Errors and settings as text."""

from typing import Any

import pandas as pd

from pca2vae.experiments import results
from pca2vae.plots.names import title

# Each split's name for readers, in the order of the tables.
SPLITS = {"test": "held-out", "validation": "validation", "train": "training"}
SMALLEST_PRINTED_STD = 5e-5  # a smaller one would be printed as 0.0000
LARGE_ERROR = 1000  # from here on, four decimals would make a column too wide


def over_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """A table of "mean ± standard deviation" over seeds, with K in rows and models in columns."""
    summary = results.over_seeds(rows, ["model", "k"])
    summary["text"] = [format_mean(row.mse, row.mse_std) for row in summary.itertuples()]
    table = summary.pivot(index="k", columns="model", values="text")
    table = table[list(rows.model.unique())]  # pivot has sorted the models by name
    table = table.fillna("").rename(columns=title)
    return table.rename_axis(index="K", columns=None).reset_index()


def format_mean(mean: float, std: float) -> str:
    """A mean, with its standard deviation if that would show."""
    if std >= SMALLEST_PRINTED_STD:  # false for a single seed, whose std is NaN
        return f"{_format_number(mean)} ± {_format_number(std)}"
    return _format_number(mean)


def format_setting(value: Any) -> str:
    """A setting's value as short text, which is empty for a model that has no such setting."""
    if pd.isna(value):
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value)


def _format_number(value: float) -> str:
    return f"{value:.4f}" if abs(value) < LARGE_ERROR else f"{value:.4g}"
