"""Grouping the rows that must stay on one side of a split: duplicates, near-duplicates, subjects.

A network can memorize a training row, so a held-out copy of that row would overstate its accuracy.
"""

from hashlib import blake2b

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from pca2vae.data.split import subsample

# Where few rows are possible, as with yes-or-no answers, equal rows arise by chance. The data is
# taken to be of that sort if this share of rows are still duplicates once each column is shuffled.
CHANCE_DUPLICATE_SHARE = 0.2
SHUFFLED_ROWS = 5000
# A row is common if it occurs more often than both of these.
COMMON_COUNT = 10
COMMON_SHARE = 0.01

MAX_SEARCH_COST = 4e10  # rows x rows x features; beyond this, near-duplicates take too long to find
MAX_NEAR_DUPLICATES = 50  # of one row
MIN_ROWS_PER_NEIGHBOUR = 20  # a row's near-duplicates are at most a twentieth of the rows
MIN_SHARE_WITH_JUMP = 0.3  # if fewer rows have near-duplicates, they are taken to be chance
MIN_NEAR_DUPLICATE_GROUPS = 10  # a group with over a tenth of the rows is a cluster, not copies


def group_related_rows(
    X: np.ndarray, user_groups: np.ndarray | None
) -> tuple[np.ndarray, list[str]]:
    """Number the rows so that related ones share a number, and give the notes for the user.

    A row is related to its duplicates and to the rest of its group in ``user_groups``. If the user
    named no groups, it is also related to its near-duplicates.
    """
    rows = np.arange(len(X))
    originals = first_equal = first_equal_row(X)
    if is_common(first_equal).any() and _duplicates_arise_by_chance(X):
        # A common answer is no copy. Without all of its rows, the others would be another table.
        originals = np.where(is_common(first_equal), rows, first_equal)
    duplicate_pairs = np.column_stack([rows, originals])
    notes = []
    n_duplicates = np.count_nonzero(originals != rows)
    if n_duplicates:
        notes.append(f"Duplicate rows, kept on one side of each split: {n_duplicates:,}.")

    if user_groups is not None:
        _, first_rows, numbers = np.unique(user_groups, return_index=True, return_inverse=True)
        group_pairs = np.column_stack([rows, first_rows[numbers]])
        merged = _connected_groups(len(X), duplicate_pairs, group_pairs)
        # A row that many groups have in common would merge them all, leaving nothing to hold out.
        keeps_most_groups = 2 * merged.max() >= len(first_rows)
        if keeps_most_groups:
            return merged, notes
        return numbers, []

    distinct_rows = np.flatnonzero(first_equal == rows)
    near_pairs = _near_duplicate_pairs(X[distinct_rows])
    if near_pairs is not None:
        groups = _connected_groups(len(X), duplicate_pairs, distinct_rows[near_pairs])
        if np.bincount(groups).max() <= len(X) // MIN_NEAR_DUPLICATE_GROUPS:
            note = (
                f"The rows are near-duplicates in {groups.max() + 1:,} groups, each kept on one "
                "side of a split. If a column names the groups, pass --group."
            )
            return groups, [note]
    return _connected_groups(len(X), duplicate_pairs), notes


def row_hashes(X: np.ndarray) -> np.ndarray:
    """A number for each row, which is the same for rows with the same values and gaps: (rows,)."""
    # Adding 0.0 turns -0.0 into 0.0. NaN has several bit patterns too, and infinity only one.
    rows = np.where(np.isnan(X), np.inf, X + 0.0)
    digests = b"".join(blake2b(row.tobytes(), digest_size=8).digest() for row in rows)
    return np.frombuffer(digests, "<u8")


def first_equal_row(X: np.ndarray) -> np.ndarray:
    """For each row, the index of the first row that equals it, which may be itself."""
    _, first_rows, inverse = np.unique(row_hashes(X), return_index=True, return_inverse=True)
    return first_rows[inverse]


def is_common(first_equal: np.ndarray) -> np.ndarray:
    """Which rows occur too often to be a record that was copied: (rows,)."""
    occurrences = np.bincount(first_equal)[first_equal]
    return occurrences > max(COMMON_COUNT, COMMON_SHARE * len(first_equal))


def _duplicates_arise_by_chance(X: np.ndarray) -> bool:
    """Whether many rows are still duplicates once each column is shuffled independently."""
    shuffled = np.random.default_rng(0).permuted(X[subsample(len(X), SHUFFLED_ROWS)], axis=0)
    return bool(pd.Index(row_hashes(shuffled)).duplicated().mean() > CHANCE_DUPLICATE_SHARE)


def _near_duplicate_pairs(X: np.ndarray) -> np.ndarray | None:
    """Pairs of indices of near-duplicate rows, (pairs, 2), or None if few rows have any.

    A row's near-duplicates are the neighbours that come before a jump in its sorted distances.
    """
    max_rank = min(MAX_NEAR_DUPLICATES, len(X) // MIN_ROWS_PER_NEIGHBOUR)
    if max_rank == 0 or len(X) * X.size > MAX_SEARCH_COST:
        return None
    # Given float32, scikit-learn fills large float64 buffers, which is slow for few, wide rows.
    search = NearestNeighbors(n_neighbors=max_rank + 1).fit(X.astype(np.float64))
    distances, neighbours = search.kneighbors()
    ranks = np.arange(1, max_rank + 1)
    # Distances of a high rank vary less by chance, so a smaller ratio counts as a jump there.
    jump_ratios = 1 + 2 / np.sqrt(ranks)
    jump_follows = distances[:, 1:] > jump_ratios * distances[:, :-1]  # (rows, ranks)
    if jump_follows.any(axis=1).mean() < MIN_SHARE_WITH_JUMP:
        return None
    last_rank_before_jump = np.where(jump_follows, ranks, 0).max(axis=1, keepdims=True)
    rows, positions = np.nonzero(ranks <= last_rank_before_jump)
    return np.column_stack([rows, neighbours[rows, positions]])


def _connected_groups(n_rows: int, *pairs: np.ndarray) -> np.ndarray:
    """Number the connected components of the graph whose edges are these pairs of rows."""
    sources, targets = np.concatenate(pairs).T
    graph = coo_array((np.ones(len(sources)), (sources, targets)), shape=(n_rows, n_rows))
    _, groups = connected_components(graph, directed=False)
    return groups
