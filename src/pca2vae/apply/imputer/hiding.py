"""Choosing known cells to hide, so that they are as hard to fill as the missing ones.

Columns that go missing together are hidden together, and a time series is hidden in runs as long
as its gaps. Scattered cells would be easier to fill, and the expected error too low. Otherwise a
row loses as few cells at a time as it can, so that the expected error is not too high.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pca2vae.apply.imputer.timeline import Timeline

# The cells are split into this many parts. A round hides only two, one for validation and one for
# the test, so that the table stays like the real one.
N_PARTS = 20
ROWS_IN_ALL_ROUNDS = 1000  # a table with fewer rows gets several rounds
MAX_ROUNDS = 3
MAX_COMPARED_COLUMNS = 1000  # finding columns with the same gaps costs the square of this
# Two columns go missing together if more than this share of the rows that lack either lack both.
MIN_SHARED_GAPS = 0.5
MIN_RUNS = 5 * N_PARTS  # runs are kept short enough for each part to get some


class Round(NamedTuple):
    """Two masks of known cells, (rows, columns), that are hidden at the same time."""

    validation: np.ndarray  # these choose the models and their weights
    test: np.ndarray  # these measure the error


def hiding_rounds(
    values: np.ndarray,
    columns: np.ndarray,
    timeline: Timeline | None,
    generator: np.random.Generator,
) -> Iterator[Round]:
    """The cells of these columns to hide in each round. No cell is hidden twice."""
    is_missing = np.isnan(values)
    parts = _deal_parts(len(values), values.shape[1], generator)
    if timeline:
        for column in np.flatnonzero(is_missing.any(axis=0)):
            gap_lengths = timeline.gap_lengths(is_missing[:, column])
            parts[timeline.order, column] = _parts_in_runs(len(values), gap_lengths, generator)
    parts = parts[:, _first_with_same_gaps(is_missing)]
    is_hideable = ~is_missing & np.isin(np.arange(values.shape[1]), columns)
    parts[~is_hideable] = -1

    n_rounds = np.clip(round(ROWS_IN_ALL_ROUNDS / len(values)), 1, MAX_ROUNDS)
    for index in range(n_rounds):
        yield Round(validation=parts == 2 * index, test=parts == 2 * index + 1)


def _deal_parts(n_rows: int, n_columns: int, generator: np.random.Generator) -> np.ndarray:
    """The part of each cell. A row's cells go to the pairs of parts in turn, in a random order."""
    n_pairs = N_PARTS // 2
    turns = (np.arange(max(n_columns, n_pairs)) % n_pairs).astype(np.int8)
    pairs = generator.permuted(np.tile(turns, (n_rows, 1)), axis=1)[:, :n_columns]
    first_pair = generator.integers(n_pairs, size=(n_rows, 1), dtype=np.int8)
    half = generator.integers(2, size=pairs.shape, dtype=np.int8)
    return 2 * ((pairs + first_pair) % n_pairs) + half


def _parts_in_runs(
    n_rows: int, gap_lengths: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """The part of each position in time, which stays the same for the length of a random gap."""
    lengths = generator.choice(gap_lengths, n_rows).clip(max=max(1, n_rows // MIN_RUNS))
    run_of_position = np.searchsorted(lengths.cumsum(), np.arange(n_rows), side="right")
    return generator.integers(N_PARTS, size=n_rows)[run_of_position]


def _first_with_same_gaps(is_missing: np.ndarray) -> np.ndarray:
    """For each column, the first one that mostly lacks the same rows, or itself: (columns,)."""
    first = np.arange(is_missing.shape[1])
    columns = np.flatnonzero(is_missing.any(axis=0))[:MAX_COMPARED_COLUMNS]
    if len(columns) == 0:
        return first
    gaps = is_missing[:, columns].astype(np.float32)
    n_both = gaps.T @ gaps
    n_either = n_both.diagonal() + n_both.diagonal()[:, None] - n_both
    first[columns] = columns[(n_both > MIN_SHARED_GAPS * n_either).argmax(axis=1)]
    return first
