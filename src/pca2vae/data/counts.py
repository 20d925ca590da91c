"""Normalizing counts, such as those of genes in cells or of words in documents.

A row's total says how much was counted, and not what the row is like. So each row is divided by
its size factor, which is its total over a typical total. log(1 + x) then evens out the variance.
"""

import numpy as np

from pca2vae.errors import UserError


def typical_total(counts: np.ndarray) -> float:
    """The median total of the rows that are not empty."""
    totals = np.asarray(np.nansum(counts, axis=1, dtype=np.float64))
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def size_factors(counts: np.ndarray, total: float) -> np.ndarray:
    """Each row's total over the typical ``total``: (rows, 1). An empty row has 1."""
    totals = np.nansum(counts, axis=1, keepdims=True, dtype=np.float64)
    return np.where(totals > 0, totals / total, 1.0)


def normalize_counts(counts: np.ndarray, total: float) -> np.ndarray:
    """log(1 + count / size factor)."""
    if (counts < 0).any():
        raise UserError(
            f"--scale counts is for counts, and {np.nanmin(counts):g} is negative. Leave its "
            "column out with --ignore, or use another scale."
        )
    return np.log1p(counts / size_factors(counts, total))


def counts_at_typical_total(normalized: np.ndarray) -> np.ndarray:
    """Undo the logarithm. The row's own total is not known from its normalized values."""
    return np.expm1(normalized).clip(min=0)
