"""Splitting a user's rows into training and held-out rows, with no leak from one to the other."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from pca2vae.apply.duplicates import group_related_rows
from pca2vae.comparison.row_order import canonical_order
from pca2vae.data.dataset import Dataset, take_rows
from pca2vae.data.split import holdout_mask, subsample
from pca2vae.errors import UserError

# Data up to this size is cross-validated. In larger data, one split holds out rows enough.
MAX_CROSS_VALIDATED_ROWS = 10_000
MAX_CROSS_VALIDATED_CELLS = 2_000_000
DEFAULT_HOLDOUT = 0.2
MIN_GROUPS = 4  # two to fit on and two to hold out

# In a small table the luck of the split can decide a close call. The cross-validation is then
# repeated with other folds, at most until so many rows have been scored.
MAX_ROWS_SCORED = 1000
MAX_REPETITIONS = 3

MIN_TIMES = 2 * MIN_GROUPS  # only the later half of the times is held out
MIN_TRAINING_TIMES = 2
TIME_BLOCKS = 20  # rows close in time are not independent, so the held-out ones count as so many

# The rows are taken to be a series if the squared distance between consecutive ones is below this
# share of that between random ones.
SERIES_DISTANCE_RATIO = 0.6
MIN_SERIES_PAIRS = 30  # with fewer pairs of rows, that ratio can be low by chance
MAX_SERIES_PAIRS = 2000
MIN_ROWS_PER_CLASS = 20  # labels with fewer rows on average may name subjects, not classes
SERIES_WARNING = (
    "Consecutive rows are far more alike than random ones, as in a time series or repeated "
    "measurements. A random split then makes networks look better than they are. If that is the "
    "cause, pass --time COLUMN, --group COLUMN or --test FILE."
)


@dataclass(frozen=True)
class Folds:
    """The splits on which models are scored, and what the user is told about them."""

    splits: list[tuple[np.ndarray, np.ndarray]]  # indices of training rows and of held-out rows
    groups: np.ndarray  # (rows,) numbers: rows of one group are not independent of each other
    protocol: str  # "none", "time", "given", "group" or "random"
    refit_rows: np.ndarray  # those that the recommended model is fitted to
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    n_repetitions: int = 1  # of the cross-validation, one after another in ``splits``
    is_subsampled: bool = False  # whether a budget has left out some of the training rows

    @property
    def n_folds(self) -> int:
        """The number of splits in one repetition."""
        return len(self.splits) // self.n_repetitions


@dataclass(frozen=True)
class SplitSettings:
    """How to split.

    n_folds: in cross-validation.
    holdout: the share to hold out in one split. None cross-validates, unless the data is large.
    stratify: give each fold its share of each label. Otherwise the label changes nothing.
    repeat: if the table is small, add folds for repeating the cross-validation.
    """

    n_folds: int
    holdout: float | None = None
    stratify: bool = False
    repeat: bool = False
    seed: int = 0


def plan_folds(dataset: Dataset, X: np.ndarray, settings: SplitSettings) -> Folds:
    """Choose which rows to hold out. ``X`` is the standardized rows of ``dataset``.

    Unless the rows have a time, the same rows in any order give the same splits.
    """
    if settings.holdout == 0:
        rows = np.arange(len(X))
        return Folds([(rows, rows[:0])], groups=rows, protocol="none", refit_rows=rows)
    is_large = len(X) > MAX_CROSS_VALIDATED_ROWS or X.size > MAX_CROSS_VALIDATED_CELLS
    if settings.holdout is None and is_large:
        settings = replace(settings, holdout=DEFAULT_HOLDOUT)
    if dataset.times is not None:
        return _hold_out_later_rows(dataset.times, settings.holdout, settings.n_folds)

    if np.isnan(X.sum()):
        X = np.nan_to_num(X)  # for distances, a missing value counts as its column's mean
    order = canonical_order(dataset, settings.seed)
    folds = _in_file_order(_split_ordered_rows(dataset, X, order, settings), order)
    if folds.protocol == "random" and _looks_like_a_series(X, dataset.labels):
        return replace(folds, warnings=[SERIES_WARNING])
    return folds


def _split_ordered_rows(
    dataset: Dataset, X: np.ndarray, order: np.ndarray, settings: SplitSettings
) -> Folds:
    """The splits of the rows ``order``, as positions within ``order``."""
    given_groups = take_rows(dataset.groups, order)
    groups, notes = group_related_rows(X[order], given_groups)
    # Numbered by their first row, so that the groups' names make no difference.
    groups, _ = pd.factorize(groups)
    if dataset.n_test_rows:
        return _hold_out_test_file(groups, dataset.n_test_rows)

    n_groups = groups.max() + 1
    if n_groups < MIN_GROUPS:
        noun = "distinct rows" if given_groups is None else "groups"
        raise UserError(
            f"{n_groups} {noun} are too few to hold some out. At least {MIN_GROUPS} are needed."
        )
    group_labels = None
    if settings.stratify and dataset.labels is not None:
        _, first_rows = np.unique(groups, return_index=True)
        group_labels = dataset.labels[order[first_rows]]
    protocol = "random" if given_groups is None else "group"
    all_rows = np.arange(len(groups))

    if settings.holdout:
        is_test = holdout_mask(n_groups, group_labels, "random", settings.holdout)[groups]
        notes.append(f"Held out {is_test.sum():,} of the {len(groups):,} rows.")
        return Folds([_split(is_test)], groups, protocol, all_rows, notes)

    n_folds = min(settings.n_folds, n_groups)
    n_repetitions = 1
    if settings.repeat and n_groups > n_folds:
        n_repetitions = min(MAX_REPETITIONS, math.ceil(MAX_ROWS_SCORED / len(groups)))
    splits = []
    for seed in range(n_repetitions):
        if given_groups is None:
            test_groups = _shuffled_folds(n_groups, group_labels, n_folds, seed)
            splits += [_split(np.isin(groups, test)) for test in test_groups]
        else:
            splits += _balanced_group_folds(groups, n_folds, seed)
    notes.append(f"Cross-validation: each of {n_folds} folds is held out in turn.")
    return Folds(splits, groups, protocol, all_rows, notes, n_repetitions=n_repetitions)


def _in_file_order(folds: Folds, order: np.ndarray) -> Folds:
    """Turn positions within ``order`` into the numbers of the rows."""
    groups = np.empty_like(folds.groups)
    groups[order] = folds.groups
    splits = [(order[train], order[held_out]) for train, held_out in folds.splits]
    return replace(folds, splits=splits, groups=groups, refit_rows=order[folds.refit_rows])


def _hold_out_test_file(groups: np.ndarray, n_test_rows: int) -> Folds:
    rows = np.arange(len(groups))
    train = rows[:-n_test_rows]
    test = rows[-n_test_rows:]
    notes = [f"Held out the {n_test_rows:,} rows of the test data."]
    warnings = []
    n_leaked = np.isin(groups[test], groups[train]).sum()
    if n_leaked:
        warnings.append(
            f"{n_leaked:,} test rows have a copy among the training rows, which makes networks "
            "look better than they are."
        )
    return Folds([(train, test)], groups, "given", train, notes, warnings)


def _shuffled_folds(
    n_groups: int, labels: np.ndarray | None, n_folds: int, seed: int
) -> list[np.ndarray]:
    """The groups of each fold, stratified if every label has a group for each fold."""
    splitter = KFold(n_folds, shuffle=True, random_state=seed)
    if labels is not None:
        _, groups_per_label = np.unique(labels, return_counts=True)
        if groups_per_label.min() >= n_folds:
            splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    return [test for _, test in splitter.split(np.arange(n_groups), labels)]


def _balanced_group_folds(
    groups: np.ndarray, n_folds: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The user's groups may differ much in size, and GroupKFold balances the rows of the folds."""
    # It deals out groups of equal size by their numbers, so other numbers give other folds.
    renumbered = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    return list(GroupKFold(n_folds).split(renumbered, groups=renumbered))


def _split(is_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the training rows and of the held-out rows."""
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _hold_out_later_rows(times: np.ndarray, holdout: float | None, n_folds: int) -> Folds:
    """Hold out periods of time, each to be scored by models fitted to all that came before it.

    Without ``holdout``, the later half is cut into ``n_folds`` periods. The latest comes first.
    """
    distinct_times, row_steps = np.unique(times, return_inverse=True)  # steps number the times
    n_steps = len(distinct_times)
    if n_steps < MIN_TIMES:
        raise UserError(f"{n_steps} distinct times are too few to test on later ones.")

    if holdout:
        n_test_steps = min(n_steps - MIN_TRAINING_TIMES, max(1, round(holdout * n_steps)))
        test_periods = [np.arange(n_steps - n_test_steps, n_steps)]
    else:
        splitter = TimeSeriesSplit(n_folds, test_size=max(1, n_steps // (2 * n_folds)))
        test_periods = [period for _, period in splitter.split(distinct_times)]
        test_periods.reverse()

    splits = []
    for period in test_periods:
        train = np.flatnonzero(row_steps < period.min())
        test = np.flatnonzero(np.isin(row_steps, period))
        splits.append((train, test))

    held_out_steps = sum(len(period) for period in test_periods)
    steps_per_block = max(1, held_out_steps // TIME_BLOCKS)
    held_out_rows = sum(len(test) for _, test in splits)
    note = (
        f"Held out the last {held_out_rows:,} rows, each scored by models fitted to earlier rows."
    )
    return Folds(splits, row_steps // steps_per_block, "time", np.arange(len(times)), [note])


def _looks_like_a_series(X: np.ndarray, labels: np.ndarray | None) -> bool:
    """Whether consecutive rows are far closer to each other than random rows are.

    The random rows are of the same class, so that a file sorted by its label is not a series.
    """
    rows = subsample(len(X) - 1, MAX_SERIES_PAIRS)
    if len(rows) < MIN_SERIES_PAIRS:
        return False
    classes = np.zeros(len(rows))
    if labels is not None and len(np.unique(labels)) <= len(X) // MIN_ROWS_PER_CLASS:
        classes = labels[rows]

    # Two orderings by class, the second random within each, pair each row with one of its class.
    by_class = np.argsort(classes, kind="stable")
    random_keys = np.random.default_rng(0).random(len(rows))
    by_class_shuffled = np.lexsort((random_keys, classes))
    random_partners = np.empty_like(rows)
    random_partners[by_class] = rows[by_class_shuffled]

    consecutive_distance = np.square(X[rows] - X[rows + 1]).mean()
    random_distance = np.square(X[rows] - X[random_partners]).mean()
    return bool(consecutive_distance < SERIES_DISTANCE_RATIO * random_distance)
