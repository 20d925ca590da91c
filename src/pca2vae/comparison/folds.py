"""Splitting a user's rows into training and held-out rows, with no leak from one to the other."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from pca2vae.apply.duplicates import group_related_rows
from pca2vae.comparison.sizing import by_size
from pca2vae.data.dataset import Dataset, take_rows
from pca2vae.data.prepared import NO_ROWS, Prepared, standardize
from pca2vae.data.split import holdout_mask
from pca2vae.errors import UserError

SEED = 0  # of the order in which rows are dealt to the folds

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

# On so many values the linear fits, which cannot be stopped early, use a small part of a minute.
CELLS_PER_MINUTE = 2_000_000
# No budget cuts a split to fewer rows than these, by the number of features.
MIN_ROWS = {0: 10_000, 500: 4000, 1000: 2000}

Split = tuple[np.ndarray, np.ndarray]  # the indices of the training rows and of the held-out rows


@dataclass(frozen=True)
class Folds:
    """The splits on which models are scored, and what the user is told about them."""

    splits: list[Split]
    groups: np.ndarray  # (rows,) numbers: rows of one group are not independent of each other
    protocol: str  # "none", "time", "given", "group" or "random"
    refit_rows: np.ndarray  # those that the recommended model is fitted to
    notes: list[str] = field(default_factory=list)
    n_repetitions: int = 1  # of the cross-validation, one after another in ``splits``
    is_subsampled: bool = False  # whether a budget has left out some of the training rows

    @property
    def n_folds(self) -> int:
        """The number of splits in one repetition."""
        return len(self.splits) // self.n_repetitions


def plan_folds(
    dataset: Dataset, X: np.ndarray, n_folds: int, holdout: float | None, stratify: bool
) -> Folds:
    """Choose which rows to hold out. ``X`` is the standardized rows of ``dataset``.

    Without a time, the same rows in any order give the same splits. Without ``stratify``, the label
    changes nothing.
    """
    if holdout == 0:
        rows = np.arange(len(X))
        return Folds([(rows, rows[:0])], groups=rows, protocol="none", refit_rows=rows)
    if len(X) > MAX_CROSS_VALIDATED_ROWS or X.size > MAX_CROSS_VALIDATED_CELLS:
        holdout = holdout or DEFAULT_HOLDOUT
    if dataset.times is not None:
        return _hold_out_later_rows(dataset.times, holdout, n_folds)

    order = _canonical_order(dataset)
    given_groups = take_rows(dataset.groups, order)
    # For distances, a missing value counts as its column's mean.
    groups, notes = group_related_rows(np.nan_to_num(X[order], copy=False), given_groups)
    groups, _ = pd.factorize(groups)  # by their first row, so that their names make no difference
    groups_of_rows = groups[order.argsort()]
    if dataset.n_test_rows:
        train, test = np.split(order, [-dataset.n_test_rows])
        note = f"Held out the {len(test):,} rows of the test data."
        return Folds([(train, test)], groups_of_rows, "given", train, [note])

    n_groups = groups.max() + 1
    if n_groups < MIN_GROUPS:
        noun = "distinct rows" if given_groups is None else "groups"
        raise UserError(
            f"{n_groups} {noun} are too few to hold some out. At least {MIN_GROUPS} are needed."
        )
    _, first_rows = np.unique(groups, return_index=True)
    labels = take_rows(dataset.labels, order[first_rows]) if stratify else None  # of the groups
    n_repetitions = 1
    if holdout:
        masks = [holdout_mask(n_groups, labels, "random", holdout)[groups]]
        notes.append(f"Held out {masks[0].sum():,} of the {len(groups):,} rows.")
    else:
        n_folds = min(n_folds, n_groups)
        if n_groups > n_folds:
            n_repetitions = min(MAX_REPETITIONS, math.ceil(MAX_ROWS_SCORED / len(groups)))
        masks = []
        for seed in range(n_repetitions):
            masks += _fold_masks(groups, labels, given_groups is not None, n_folds, seed)
        notes.append(f"Cross-validation: each of {n_folds} folds is held out in turn.")
    splits = [(order[~is_test], order[is_test]) for is_test in masks]
    protocol = "random" if given_groups is None else "group"
    return Folds(splits, groups_of_rows, protocol, order, notes, n_repetitions)


def _canonical_order(dataset: Dataset) -> np.ndarray:
    """The rows sorted by their values and then shuffled, with those of a test file last.

    Sorting gives the same order whatever a column's unit, and whether or not it is a logarithm.
    """
    generator = np.random.default_rng(SEED)
    roles = [role for role in (dataset.labels, dataset.groups) if role is not None]
    by_values = np.lexsort([*roles, *dataset.values.T[::-1]])  # its last key counts most
    is_test = by_values >= len(by_values) - dataset.n_test_rows
    return np.concatenate([generator.permutation(by_values[part]) for part in (~is_test, is_test)])


def _fold_masks(
    groups: np.ndarray, labels: np.ndarray | None, user_gave_groups: bool, n_folds: int, seed: int
) -> list[np.ndarray]:
    """For each fold, a mask of the rows that it holds out."""
    n_groups = groups.max() + 1
    if user_gave_groups:  # they may differ much in size, and GroupKFold balances the rows
        # It deals out groups of equal size by their numbers, so other numbers give other folds.
        renumbered = np.random.default_rng(seed).permutation(n_groups)[groups]
        splits = GroupKFold(n_folds).split(renumbered, groups=renumbered)
        return [np.isin(groups, groups[rows]) for _, rows in splits]
    can_stratify = labels is not None and pd.Series(labels).value_counts().min() >= n_folds
    splitter = (StratifiedKFold if can_stratify else KFold)(
        n_folds, shuffle=True, random_state=seed
    )
    return [np.isin(groups, test) for _, test in splitter.split(np.arange(n_groups), labels)]


def _hold_out_later_rows(times: np.ndarray, holdout: float | None, n_folds: int) -> Folds:
    """Hold out periods of time, each to be scored by models fitted to all that came before it.

    Without ``holdout``, the later half is cut into ``n_folds`` periods. The latest comes first.
    """
    order = np.argsort(times, kind="stable")
    distinct_times, steps = np.unique(times, return_inverse=True)  # steps number the times
    n_steps = len(distinct_times)
    if n_steps < MIN_TIMES:
        raise UserError(f"{n_steps} distinct times are too few to test on later ones.")
    if holdout:
        n_test_steps = min(n_steps - MIN_TRAINING_TIMES, max(1, round(holdout * n_steps)))
        periods = [np.arange(n_steps - n_test_steps, n_steps)]
    else:
        splitter = TimeSeriesSplit(n_folds, test_size=max(1, n_steps // (2 * n_folds)))
        periods = [period for _, period in splitter.split(distinct_times)][::-1]

    splits = [
        (order[steps[order] < period.min()], order[np.isin(steps[order], period)])
        for period in periods
    ]
    steps_per_block = max(1, sum(map(len, periods)) // TIME_BLOCKS)
    n_held_out = sum(len(test) for _, test in splits)
    note = f"Held out the last {n_held_out:,} rows, each scored by models fitted to earlier rows."
    return Folds(splits, steps // steps_per_block, "time", order, [note])


def subsample_for_budget(cv: Folds, minutes: float, n_features: int) -> Folds:
    """The same splits, each cut to the rows that there is time for. The refit keeps all rows."""
    max_rows = max(by_size(n_features, MIN_ROWS), int(minutes * CELLS_PER_MINUTE / n_features))
    all_train, all_held_out = map(len, cv.splits[0])
    if all_train + all_held_out <= max_rows:
        return cv
    # Where one side has fewer rows than its share, the other gets the rest.
    n_held_out = min(all_held_out, max(int(DEFAULT_HOLDOUT * max_rows), max_rows - all_train))
    n_train = max_rows - n_held_out
    # Rows are in the order of their times, or else shuffled, so that any run is a random sample.
    splits = [(train[-n_train:], held_out[:n_held_out]) for train, held_out in cv.splits]
    note = (
        f"To keep to the budget, models are compared on a sample: {n_train:,} of the {all_train:,} "
        f"training rows and {n_held_out:,} of the {all_held_out:,} held-out rows."
    )
    if n_train < all_train:
        note += " The page's outliers are from that sample too."
    return replace(cv, splits=splits, notes=[*cv.notes, note], is_subsampled=n_train < all_train)


@dataclass(frozen=True)
class ScaledFolds:
    """A data set and its splits, under one scaling. Each part is computed when first used.

    ``Preprocessing.fit_standardizer`` explains ``scale``, ``transforms`` and the damping.
    """

    dataset: Dataset
    cv: Folds
    scale: str
    transforms: dict[int, str] = field(default_factory=dict)
    damp_nearly_constant: bool = False
    dtype: type = np.float32
    _folds: dict[int, Prepared] = field(default_factory=dict, init=False, compare=False)

    def fold(self, index: int) -> Prepared:
        """One split, scaled by its training rows alone."""
        if index not in self._folds:
            self._folds[index] = self.prepare(*self.cv.splits[index])
        return self._folds[index]

    @cached_property
    def all_rows(self) -> Prepared:
        """Every row, in the order of the file."""
        return self.prepare(np.arange(len(self.dataset.values)))

    @cached_property
    def refit_rows(self) -> Prepared:
        """Those that the recommended model is refitted to: all but a test file's."""
        return self.prepare(self.cv.refit_rows)

    def prepare(self, train: np.ndarray, held_out: np.ndarray = NO_ROWS) -> Prepared:
        """Any split of the rows."""
        return standardize(
            self.dataset,
            train,
            held_out,
            self.cv.protocol,
            scale=self.scale,
            groups=self.cv.groups,
            transforms=self.transforms,
            damp_nearly_constant=self.damp_nearly_constant,
            dtype=self.dtype,
        )
