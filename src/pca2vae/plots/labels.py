"""Dividing rows into groups by their labels, so that each group can have a colour."""

import numpy as np
import pandas as pd

from pca2vae.plots.names import MARKERS, PALETTE

MAX_NUMERIC_LABELS = 20  # more distinct numbers than this are taken for a quantity, not classes
QUANTILE_BINS = 5
MAX_LABELS = len(PALETTE) * len(MARKERS)  # each label needs a different colour and marker

#: The entries of a legend, and the index of each row's entry.
LabelGroups = tuple[list[str], np.ndarray]


def label_groups(labels: np.ndarray | None, rows: int) -> LabelGroups:
    """Group the rows by label, or by quantile if the labels are many different numbers.

    With no labels, or too many to tell apart, all rows are in one group that has no name.
    """
    ungrouped: LabelGroups = ([], np.zeros(rows, dtype=int))
    if labels is None:
        return ungrouped
    names, groups = np.unique(labels, return_inverse=True)
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce")
    # One label may be text, such as that of a missing value.
    is_numeric = numbers.nunique() >= len(names) - 1
    if is_numeric and numbers.nunique() > MAX_NUMERIC_LABELS:
        return _quantile_groups(numbers)
    if len(names) > MAX_LABELS:
        return ungrouped
    return names.tolist(), groups


def _quantile_groups(numbers: pd.Series) -> LabelGroups:
    """Ranges with equal numbers of rows, and a last group for the rows with no number."""
    bins = numbers.groupby(pd.qcut(numbers, QUANTILE_BINS, duplicates="drop"), observed=True)
    names = [f"{values.min():g} to {values.max():g}" for _, values in bins]
    groups = bins.ngroup().fillna(len(names)).to_numpy(int)
    if numbers.isna().any():
        names.append("other")
    return names, groups
