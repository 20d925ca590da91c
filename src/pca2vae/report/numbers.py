"""Rounding arrays for the page, where every digit takes a byte."""

from typing import Any

import numpy as np

SIGNIFICANT_DIGITS = 4
MAX_DECIMALS = 300  # a larger power of ten overflows


def magnitude(values: np.ndarray) -> np.ndarray:
    """The power of ten of each value's first digit: 2 for 365. It is 0 for 0, NaN and infinity."""
    has_digits = np.isfinite(values) & (values != 0)
    return np.floor(np.log10(np.abs(np.where(has_digits, values, 1))))


def rounded_lists(values: np.ndarray, decimals: np.ndarray | int) -> list[Any]:
    """Nested lists of the values, each rounded to its own number of decimals.

    JSON has no NaN and no infinity. They become None and the text "Infinity".
    """
    values = values.astype(np.float64)
    # Only whole powers of ten are exact: 3 / 10 is printed as 0.3, and 3 * 0.1 is not.
    fraction = 10.0 ** np.clip(decimals, 0, MAX_DECIMALS)
    multiple = 10.0 ** np.clip(-decimals, 0, MAX_DECIMALS)
    rounded = np.round(values * fraction / multiple) * multiple / fraction

    cells = rounded.astype(object)
    cells[np.isnan(rounded)] = None
    cells[rounded == np.inf] = "Infinity"
    cells[rounded == -np.inf] = "-Infinity"
    return cells.tolist()


def significant_lists(values: np.ndarray) -> list[Any]:
    """``rounded_lists`` with ``SIGNIFICANT_DIGITS`` in each value."""
    return rounded_lists(values, SIGNIFICANT_DIGITS - 1 - magnitude(values))
