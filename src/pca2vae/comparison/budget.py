"""Fewer rows for the search, where all of them would not fit in ``--budget``."""

from dataclasses import replace

import numpy as np

from pca2vae.comparison.folds import DEFAULT_HOLDOUT, Folds

# On so many values the linear fits, which cannot be stopped early, use a small part of a minute.
CELLS_PER_MINUTE = 2_000_000
MIN_ROWS = 10_000  # no budget cuts a split to fewer rows, training and held-out ones together


def subsample_for_budget(
    cv: Folds, minutes: float, n_features: int, times: np.ndarray | None
) -> Folds:
    """The same splits, each cut to the rows that there is time for. The refit keeps all rows."""
    max_rows = max(MIN_ROWS, int(minutes * CELLS_PER_MINUTE / n_features))
    all_train, all_held_out = cv.splits[0]
    if len(all_train) + len(all_held_out) <= max_rows:
        return cv

    # Where one side has fewer rows than its share, the other gets the rest.
    n_held_out = max(int(DEFAULT_HOLDOUT * max_rows), max_rows - len(all_train))
    n_train = max_rows - min(n_held_out, len(all_held_out))
    splits = []
    for train, held_out in cv.splits:
        # Rows without a time are shuffled already, so any run of them is a random sample.
        if times is not None:
            train = train[np.argsort(times[train], kind="stable")]
            held_out = held_out[np.argsort(times[held_out], kind="stable")]
        splits.append((train[-n_train:], held_out[:n_held_out]))

    train, held_out = splits[0]
    note = (
        f"To keep to the budget, models are compared on a sample: {len(train):,} of the "
        f"{len(all_train):,} training rows and {len(held_out):,} of the {len(all_held_out):,} "
        "held-out rows."
    )
    is_short_of_rows = len(train) < len(all_train)
    if is_short_of_rows:
        note += " The page's outliers are from that sample too."
    return replace(cv, splits=splits, notes=[*cv.notes, note], is_subsampled=is_short_of_rows)
