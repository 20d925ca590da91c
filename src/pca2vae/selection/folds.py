"""Splitting a user's rows so that no held-out row has a copy, or its future, among the others."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn import model_selection
from sklearn.neighbors import NearestNeighbors

from pca2vae.data.dataset import Dataset
from pca2vae.data.split import holdout_mask, subsample
from pca2vae.errors import UserError

SMALL_ROWS, SMALL_CELLS = 10_000, 2_000_000  # up to here, every row is scored
HOLDOUT = 0.2
MIN_GROUPS = 4
ALIKE = 0.6  # neighbouring rows' squared distance, as a share of that of random rows
MAX_COPIES = 50
SEARCHED = 4e10  # rows x rows x features: beyond this, only exact copies are looked for


@dataclass(frozen=True)
class Folds:
    splits: list[tuple[np.ndarray, np.ndarray]]  # training rows, and held-out rows
    groups: np.ndarray  # (rows,) numbers: rows of one group are not independent of each other
    protocol: str
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan(
    dataset: Dataset, X: np.ndarray, holdout: float | None, n_test_rows: int, count: int
) -> Folds:
    """``X`` is the standardized rows, and the last ``tested`` of them are the user's test rows."""
    rows, everything = len(X), np.arange(len(X))
    if holdout == 0:
        return Folds([(everything, everything[:0])], everything, "none")
    if holdout is None and (rows > SMALL_ROWS or X.size > SMALL_CELLS):
        holdout = HOLDOUT
    if dataset.times is not None:
        return _later(dataset.times, holdout, count)
    X = np.nan_to_num(X) if np.isnan(X.sum()) else X
    groups, notes = _related(X, dataset.groups)
    if n_test_rows:
        train, test = everything[:-n_test_rows], everything[-n_test_rows:]
        leaked = np.isin(groups[test], groups[train]).sum()
        warning = (
            f"{leaked:,} test rows have a copy among the training rows, which flatters networks."
        )
        notes = [f"Held out the {n_test_rows:,} rows of the test data."]
        return Folds([(train, test)], groups, "given", notes, [warning] * bool(leaked))

    firsts = np.unique(groups, return_index=True)[1]
    if len(firsts) < MIN_GROUPS:
        what = "distinct rows" if dataset.groups is None else "groups"
        raise UserError(
            f"{len(firsts)} {what} are too few to hold some out. It takes {MIN_GROUPS}."
        )
    labels = None if dataset.labels is None else dataset.labels[firsts]
    count = min(count, len(firsts))
    if holdout:
        picks = [holdout_mask(len(firsts), labels, "random", holdout)[groups]]
        notes.append(f"Held out {picks[0].sum():,} of the {rows:,} rows.")
    else:
        if dataset.groups is not None:
            parts = model_selection.GroupKFold(count).split(X, groups=groups)
            picks = [np.isin(everything, test) for _, test in parts]
        else:
            even = labels is not None and np.unique(labels, return_counts=True)[1].min() >= count
            kind = model_selection.StratifiedKFold if even else model_selection.KFold
            parts = kind(count, shuffle=True, random_state=0).split(firsts, labels)
            picks = [np.isin(groups, test) for _, test in parts]
        notes.append(f"Cross-validation: each of {count} folds is held out in turn.")
    splits = [(everything[~test], everything[test]) for test in picks]
    ordered = dataset.groups is None and _neighbours_are_alike(X, dataset.labels)
    warning = (
        "Neighbouring rows are far more alike than random ones, as in a time series or repeated "
        "measurements. A random split then flatters networks. If that is the cause, pass "
        "--time COLUMN, --group COLUMN or --test FILE."
    )
    protocol = "random" if dataset.groups is None else "group"
    return Folds(splits, groups, protocol, notes, [warning] * ordered)


def _later(times: np.ndarray, holdout: float | None, count: int) -> Folds:
    """The later half in stretches, the last first, each scored by models of all before it."""
    moments, own = np.unique(times, return_inverse=True)
    if len(moments) < 2 * MIN_GROUPS:
        raise UserError(f"{len(moments)} distinct times are too few to test on later ones.")
    if holdout:
        cut = len(moments) - min(len(moments) - 2, max(1, round(holdout * len(moments))))
        parts = [(np.arange(cut), np.arange(cut, len(moments)))]
    else:
        size = max(1, len(moments) // (2 * count))
        parts = list(model_selection.TimeSeriesSplit(count, test_size=size).split(moments))[::-1]
    splits = [
        (np.flatnonzero(own <= past[-1]), np.flatnonzero(np.isin(own, then)))
        for past, then in parts
    ]
    scored = sum(len(test) for _, test in splits)
    # Rows close in time are not independent, so the scored ones count as about twenty stretches.
    groups = own // max(1, sum(len(then) for _, then in parts) // 20)
    note = f"Held out the last {scored:,} rows, each scored by models fitted to earlier rows."
    return Folds(splits, groups, "time", [note])


def _related(X: np.ndarray, given: np.ndarray | None) -> tuple[np.ndarray, list[str]]:
    """A number for each row, shared with its copies and with the rest of its ``given`` group."""
    everything, notes = np.arange(len(X)), []
    twins = _first_twin(X)
    # With few possible rows, a common one is a common answer. Holding all of it out would mislead.
    sample = np.random.default_rng(0).permuted(X[subsample(len(X), 5000)], axis=0)
    if (twins != everything).any() and np.mean(_first_twin(sample) != everything[:5000]) > 0.2:
        common = np.bincount(twins)[twins] > max(10, len(X) // 100)
        twins = np.where(common, everything, twins)
    links = [(everything, twins)]
    if copies := np.count_nonzero(twins != everything):
        notes.append(f"Duplicate rows, kept on one side of each split: {copies:,}.")
    if given is not None:
        _, firsts, own = np.unique(given, return_index=True, return_inverse=True)
        joined = _groups([*links, (everything, firsts[own])], len(X))
        # A row that many groups have in common must not join them all into one.
        return (joined, notes) if 2 * joined.max() >= len(firsts) else (own, [])
    distinct = np.flatnonzero(_first_twin(X) == everything)
    if near := _near_copies(X[distinct]):
        groups = _groups([*links, (distinct[near[0]], distinct[near[1]])], len(X))
        if np.bincount(groups).max() <= len(X) // 10:
            note = f"The rows are near-copies in {groups.max() + 1:,} groups, each kept on one side"
            return groups, [f"{note} of a split. If a column names the groups, pass --group."]
    return _groups(links, len(X)), notes


def _first_twin(X: np.ndarray) -> np.ndarray:
    keys = pd.util.hash_pandas_object(pd.DataFrame(X + 0.0), index=False).to_numpy()
    _, firsts, own = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[own]


def _groups(links: list[tuple[np.ndarray, np.ndarray]], rows: int) -> np.ndarray:
    ends = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(rows, rows))
    return connected_components(graph, directed=False)[1]


def _near_copies(X: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Pairs of rows, if many rows have a few neighbours that are far nearer than the next."""
    most = min(MAX_COPIES, len(X) // 20)
    if not most or len(X) * X.size > SEARCHED:
        return None
    distances, nearest = NearestNeighbors(n_neighbors=most + 1).fit(X).kneighbors()
    ranks = np.arange(1, most + 1)
    jumps = distances[:, 1:] > (1 + 2 / np.sqrt(ranks)) * distances[:, :-1]
    if jumps.any(axis=1).mean() < 0.3:
        return None
    rows, places = np.nonzero(ranks <= (jumps * ranks).max(axis=1, keepdims=True))
    return rows, nearest[rows, places]


def _neighbours_are_alike(X: np.ndarray, labels: np.ndarray | None) -> bool:
    """Against random rows of the same label, so that a file sorted by label is no cause."""
    rows = subsample(len(X) - 1, 2000)
    few = labels is not None and len(np.unique(labels)) <= len(X) // 20
    kinds = labels[rows] if few and labels is not None else np.zeros(len(rows))
    shuffled = np.empty_like(rows)
    chance = np.random.default_rng(0).random(len(rows))
    shuffled[np.argsort(kinds, kind="stable")] = rows[np.lexsort((chance, kinds))]
    near, far = (np.square(X[rows] - X[other]).mean() for other in (rows + 1, shuffled))
    return len(rows) >= 30 and bool(near < ALIKE * far)
