"""An order of the rows that depends on their values alone, and not on the order in the file."""

import numpy as np

from pca2vae.data.dataset import Dataset

FIRST_SORT_COLUMNS = 4  # in most tables, so many already tell all rows apart


def canonical_order(dataset: Dataset, seed: int = 0) -> np.ndarray:
    """The rows sorted by their values and then shuffled, with those of a test file last.

    Sorting gives the same order whatever a column's unit, and whether or not it is a logarithm.
    """
    rows = np.arange(len(dataset.values))
    generator = np.random.default_rng(seed)
    parts = np.split(rows, [len(rows) - dataset.n_test_rows])
    return np.concatenate([generator.permutation(_sorted_rows(dataset, part)) for part in parts])


def _sorted_rows(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Sort by the first column, break ties by the next, and last by the group and the label."""
    tie_breakers = [role[rows] for role in (dataset.labels, dataset.groups) if role is not None]
    n_columns = FIRST_SORT_COLUMNS
    while True:
        keys = dataset.values[rows, :n_columns]
        ordered = rows[np.lexsort([*tie_breakers, *keys.T[::-1]])]  # its last key counts most
        if not _has_ties(dataset.values, ordered, n_columns):
            return ordered
        n_columns *= 4


def _has_ties(values: np.ndarray, ordered: np.ndarray, n_columns: int) -> bool:
    """Whether two neighbours agree in the first ``n_columns``, but not in all."""
    keys = values[ordered, :n_columns]
    tied = np.flatnonzero(_are_equal(keys[:-1], keys[1:]))
    return not _are_equal(values[ordered[tied]], values[ordered[tied + 1]]).all()


def _are_equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return ((first == second) | (np.isnan(first) & np.isnan(second))).all(axis=1)
