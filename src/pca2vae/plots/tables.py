"""Errors and settings as text."""

from typing import Any

import pandas as pd

from pca2vae.experiments import results
from pca2vae.plots.names import title

# Each split's name for readers, in the order of the tables.
SPLITS = {"test": "held-out", "validation": "validation", "train": "training"}
SMALLEST_PRINTED_STD = 5e-5  # a smaller one would be printed as 0.0000
LARGE_ERROR = 1000  # from here on, four decimals would make a column too wide


def by_model(cells: pd.DataFrame, index: list[str]) -> pd.DataFrame:
    """The ``text`` of the cells, with a column for each model and a row for each ``index``."""
    table = cells.pivot_table("text", index, "model", aggfunc="first", sort=False)
    table = table[list(cells.model.unique())].fillna("").rename(columns=title)
    return table.rename_axis(index={"k": "K"}, columns=None).reset_index()


def over_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """A table of "mean ± standard deviation" over seeds, with K in rows and models in columns."""
    cells = results.over_seeds(rows, ["model", "k"])
    cells["text"] = list(map(format_mean, cells.mse, cells.mse_std))
    return by_model(cells, ["k"]).sort_values("K", ignore_index=True)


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
