"""Grouping the rows that must stay on one side of a split: duplicates, near-duplicates, subjects.

A network can memorize a training row, so a held-out copy of that row would overstate its accuracy.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from pca2vae.data.preprocessing import chunks
from pca2vae.data.split import subsample

# Where few rows are possible, as with yes-or-no answers, equal rows arise by chance. The data is
# taken to be of that sort if this share of rows are still duplicates once each column is shuffled.
CHANCE_DUPLICATE_SHARE = 0.2
SHUFFLED_ROWS = 5000
# In such data, a row is a common answer if it occurs more often than both of these.
COMMON_COUNT = 10
COMMON_PERCENT = 1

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
    first_equal = _first_equal_row(X)
    originals = _originals(X, first_equal)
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


def _first_equal_row(X: np.ndarray) -> np.ndarray:
    """For each row, the index of the first row that equals it, which may be itself."""
    # A row's hash is a sum of its values' hashes, with a random odd weight for each column.
    weights = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | 1
    hashes = np.empty(len(X), np.uint64)
    for rows in chunks(*X.shape):
        values = X[rows] + 0.0  # adding 0.0 turns -0.0 into 0.0, so that they hash alike
        hashes[rows] = pd.util.hash_array(values.ravel()).reshape(values.shape) @ weights
    _, first_rows, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return first_rows[inverse]


def _originals(X: np.ndarray, first_equal: np.ndarray) -> np.ndarray:
    """For each row, the index of the row that it is a copy of, or its own index.

    A common answer is not a copy. Holding out all of its rows at once would make the held-out rows
    unlike the training rows.
    """
    rows = np.arange(len(X))
    if (first_equal == rows).all() or not _duplicates_arise_by_chance(X):
        return first_equal
    occurrences = np.bincount(first_equal)[first_equal]
    is_common = occurrences > max(COMMON_COUNT, COMMON_PERCENT * len(X) // 100)
    return np.where(is_common, rows, first_equal)


def _duplicates_arise_by_chance(X: np.ndarray) -> bool:
    """Whether many rows are still duplicates once each column is shuffled independently."""
    sample = X[subsample(len(X), SHUFFLED_ROWS)]
    shuffled = np.random.default_rng(0).permuted(sample, axis=0)
    is_duplicate = _first_equal_row(shuffled) != np.arange(len(shuffled))
    return bool(is_duplicate.mean() > CHANCE_DUPLICATE_SHARE)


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
