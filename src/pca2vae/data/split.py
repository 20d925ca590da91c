"""Choosing rows: the test rows that a model never sees, and a repeatable subsample."""

import numpy as np

from pca2vae.errors import UserError, check_amount, check_choice, check_count

PROTOCOLS = ("none", "random", "photos", "people")
MIN_TRAINING_ROWS = 2  # fewer have no variance


def holdout_mask(
    rows: int,
    labels: np.ndarray | None,
    protocol: str,
    holdout: float,
    seed: int = 0,
    fold: int = 0,
) -> np.ndarray:
    """A mask of the test rows, which are about the share ``holdout`` of all: (rows,).

    The protocols are named for the Olivetti faces, where a label is a person:

    none: no test rows.
    random: random rows, stratified by label if there are labels.
    photos: the last rows of each label.
    people: all rows of the last labels. ``fold=1`` takes the labels before those, and so on.
    """
    check_choice("protocol", protocol, PROTOCOLS)
    check_amount("holdout", holdout, below=1)
    check_count("fold", fold, minimum=0)
    if fold and protocol != "people":
        raise UserError(f"fold={fold} needs protocol=people.")
    if protocol == "none" or holdout == 0:
        return np.zeros(rows, dtype=bool)
    if labels is None:
        if protocol != "random":
            raise UserError(f"protocol={protocol} needs labels. Use protocol=random.")
        labels = np.zeros(rows)
    _, label_ids = np.unique(labels, return_inverse=True)  # (rows,), numbered in sorted order

    if protocol == "people":
        is_test = _last_labels(label_ids, holdout, fold)
    elif protocol == "photos":
        is_test = _last_rows_of_each_label(label_ids, holdout)
    else:
        is_test = _stratified_random_rows(label_ids, holdout, seed)
    if rows - is_test.sum() < MIN_TRAINING_ROWS:
        raise UserError(f"Holding out {holdout:.0%} of {rows} rows leaves too few to fit on.")
    return is_test


def _last_labels(label_ids: np.ndarray, holdout: float, fold: int) -> np.ndarray:
    """A mask of all rows whose label is in ``fold``. Folds are counted back from the last label."""
    n_labels = label_ids.max() + 1
    labels_per_fold = max(1, round(holdout * n_labels))
    position_from_end = n_labels - 1 - label_ids
    is_test = position_from_end // labels_per_fold == fold
    if not is_test.any():
        raise UserError(f"With {n_labels} labels and holdout={holdout}, there is no fold={fold}.")
    return is_test


def _last_rows_of_each_label(label_ids: np.ndarray, holdout: float) -> np.ndarray:
    is_test = np.zeros(len(label_ids), dtype=bool)
    for label_id in range(label_ids.max() + 1):
        label_rows = np.flatnonzero(label_ids == label_id)
        n_train = len(label_rows) - round(holdout * len(label_rows))
        is_test[label_rows[n_train:]] = True
    return is_test


def _stratified_random_rows(label_ids: np.ndarray, holdout: float, seed: int) -> np.ndarray:
    """A mask of random rows, to which even the smallest label gives its share, within one row."""
    n_rows = len(label_ids)
    n_test = max(1, round(holdout * n_rows))
    # Sort the rows by label, in random order within a label, and pick evenly spaced ones.
    random_keys = np.random.default_rng(seed).random(n_rows)
    order = np.lexsort((random_keys, label_ids))
    positions = ((np.arange(n_test) + 0.5) * n_rows / n_test).astype(int)
    is_test = np.zeros(n_rows, dtype=bool)
    is_test[order[positions]] = True
    return is_test


def subsample(rows: int, most: int) -> np.ndarray:
    """The sorted indices of at most ``most`` random rows out of ``rows``, the same every time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
