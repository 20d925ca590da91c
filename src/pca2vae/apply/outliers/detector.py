"""``OutlierDetector``: scikit-learn's interface to the outlier scores, for a user's own tables."""

import math
import warnings
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import check_is_fitted, validate_data

from pca2vae import io
from pca2vae.apply import stored
from pca2vae.apply.duplicates import group_related_rows
from pca2vae.apply.outliers.scores import (
    NO_COLUMN,
    SUPPORT_FRACTION,
    UNKNOWN_LEVEL,
    Scorer,
    without_far_values,
)
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.models.common.base import FLOATS
from pca2vae.support.files import Arrays

MIN_ROWS = 5  # fewer rows do not show what a typical one is
MAX_SHARE = 0.5  # outliers are a minority
FOLDS = 5
SUFFIXES = ("", "_2", "_3")  # of the output's columns for a row's worst cells


@dataclass(repr=False, eq=False)
class OutlierDetector(OutlierMixin, BaseEstimator):
    """Learns what the rows of a table are like, and finds the rows that are unlike them.

    It takes an array, or a DataFrame with categories and missing values, and scales it itself.
    A DataFrame is read as ``compare`` reads it, and the columns of new rows are matched by name.

    contamination: the share of the training rows that ``predict`` calls outliers.
    false_alarms: the share of fresh normal rows that ``predict`` may call outliers. It replaces
        ``contamination``, takes all training rows as normal, and costs five more fits.
    support_fraction: the share of the training rows that is surely normal. The others may hold a
        cluster of outliers. By default it is 1 with ``false_alarms``, and otherwise 0.75.

    After ``fit``: ``columns_``, the names of the columns that are used; ``training_scores_``,
    the ``score_samples`` of the training rows; and ``offset_``, the lowest score of an inlier.
    """

    contamination: float = 0.05
    false_alarms: float | None = None
    support_fraction: float | None = None

    def fit(self, X: Any, y: None = None) -> Self:
        """Fit to the rows ``X``, which need no labels. ``y`` is ignored."""
        self._check_settings()
        dataset = self._read(X, like=None)
        for message in dataset.warnings if dataset is not X else []:
            warnings.warn(message, stacklevel=2)
        n_rows = len(dataset.values)
        if n_rows < MIN_ROWS:
            raise UserError(f"Scoring needs at least {MIN_ROWS} rows, and n_samples={n_rows}.")
        support_fraction = self.support_fraction or (1 if self.false_alarms else SUPPORT_FRACTION)
        scorer = Scorer.fit(dataset, support_fraction)
        self.training_scores_ = -scorer.scores(dataset.values)
        if self.false_alarms:
            self.offset_ = -_threshold(dataset, scorer, support_fraction, self.false_alarms)
        else:
            self.offset_ = float(np.quantile(self.training_scores_, self.contamination))
        self.scorer_ = scorer
        if hasattr(X, "columns") and len(X) > n_rows:  # a total is not learnt from, but is scored
            self.training_scores_ = self.score_samples(X)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's score, which is about 0 for a typical row and lower for an outlier."""
        dataset = self._read(X, self.schema_)
        return -self.scorer_.scores(_with_unknown_levels(dataset))

    def decision_function(self, X: Any) -> np.ndarray:
        """``score_samples`` less ``offset_``, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for each outlier, and 1 for each other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: Any) -> pd.DataFrame:
        """For each row, the cells that agree least with the rest of it, the worst first.

        The worst has a ``column``, a ``value``, the ``expected`` value, and the ``z_score`` of the
        difference. Two more follow, with names that end in ``_2`` and ``_3``. They are missing
        unless their z-scores are at least 3.
        """
        table = self._worst_cells(self._read(X, self.schema_), as_text=False)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def _worst_cells(self, dataset: Dataset, as_text: bool) -> pd.DataFrame:
        """The table of ``explain``. A level is text, and so is a number with ``as_text``."""
        schema = dataset.schema
        if not schema.columns:
            raise UserError("Images have no columns to name. Use score_samples.")
        cells = self.scorer_.cells(_with_unknown_levels(dataset))
        table = np.full((*cells.worst_columns.shape, 4), np.nan, object)
        for row, rank in np.argwhere(cells.worst_columns != NO_COLUMN).tolist():
            column = cells.worst_columns[row, rank]
            value, expected = dataset.values[row, column], cells.expected[row, column]
            if as_text or (schema.levels and schema.levels[column]):
                value, expected = dataset.cell(row, column), schema.format_value(expected, column)
            table[row, rank] = schema.columns[column], value, expected, cells.z_scores[row, column]
        names = [
            name + end for end in SUFFIXES for name in ("column", "value", "expected", "z_score")
        ]
        return pd.DataFrame(table.reshape(-1, len(names)), columns=names).infer_objects()

    @property
    def schema_(self) -> Schema:
        """What a row holds."""
        check_is_fitted(self, "scorer_")
        return self.scorer_.preprocessing.schema

    @property
    def columns_(self) -> tuple[str, ...]:
        """The names of the columns that are used. Identifiers, dates and free text are not."""
        return self.schema_.columns

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file for ``pca2vae.load``. It holds up to 10,000 training rows."""
        layout = self.schema_.to_dict()
        arrays = stored.to_arrays(self.scorer_) | {"training_scores": self.training_scores_}
        stored.save(path, self, arrays, layout=layout, offset=self.offset_)

    def _restore(self, arrays: Arrays, metadata: dict[str, Any]) -> None:
        self.offset_ = metadata["offset"]
        self.training_scores_ = arrays["training_scores"]
        self.scorer_ = stored.from_arrays(Scorer, arrays, Schema(**metadata["layout"]))

    def _check_settings(self) -> None:
        ranges = {
            "contamination": (0, MAX_SHARE),
            "false_alarms": (0, MAX_SHARE),
            "support_fraction": (MAX_SHARE, 1),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            is_unset = value is None and name != "contamination"
            if not is_unset and not (isinstance(value, Real) and low < float(value) <= high):
                raise UserError(f"{name}={value!r} must be a share above {low} and at most {high}.")

    def _read(self, X: Any, like: Schema | None) -> Dataset:
        """``X`` as a dataset. ``like`` is the fitted schema, or None during a fit."""
        is_fitting = like is None
        if like and getattr(X, "shape", (None,))[0] == 0:
            return Dataset(np.empty((0, self.scorer_.is_closed.size)), like, row_numbers(0))
        if isinstance(X, Dataset) or hasattr(X, "columns") or _holds_text_or_images(X, like):
            if is_fitting:  # this sets n_features_in_ and the names
                validate_data(
                    self, X.values if isinstance(X, Dataset) else X, skip_check_array=True
                )
            return X if isinstance(X, Dataset) else io.read(X, like, every_row=not is_fitting)
        # Plain numbers get scikit-learn's checks and messages.
        rows = validate_data(self, X, reset=is_fitting, dtype=FLOATS, ensure_all_finite="allow-nan")
        return io.read(rows, like)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _threshold(dataset: Dataset, scorer: Scorer, support: float, false_alarms: float) -> float:
    """The score that a fresh row like those of ``dataset`` exceeds with chance ``false_alarms``.

    Each row is scored by a fit to the other folds. Copies and near-copies of a row are held out
    with it, since they would make it look more familiar than a fresh row does.
    """
    X, _ = scorer.standardize(dataset.values)
    groups, _ = group_related_rows(np.nan_to_num(X), dataset.groups)
    n_groups = len(np.unique(groups))
    needed = max(math.ceil(1 / false_alarms) - 1, 2 * FOLDS)
    if n_groups < needed:
        raise UserError(
            f"A share of {false_alarms:g} false alarms needs a history of at least {needed:,} rows "
            f"that are not copies of one another, and this has {n_groups:,}. Give a longer "
            "history, or allow more false alarms."
        )
    values = without_far_values(dataset, support)  # the history's faults must set no threshold
    scores = np.empty(len(X))
    for train, held_out in GroupKFold(FOLDS, shuffle=True, random_state=0).split(X, groups=groups):
        scores[held_out] = Scorer.fit(dataset.take(train), support).scores(values[held_out])
    # A fresh row is as likely to take any rank among n others, so the threshold is their score of
    # rank (n + 1) (1 - false_alarms), rounded up. Related rows count once towards n.
    rank = n_groups + 1 - math.floor((n_groups + 1) * false_alarms)
    return float(np.quantile(scores, min(1, rank / n_groups), method="inverted_cdf"))


def _holds_text_or_images(X: Any, like: Schema | None) -> bool:
    """Whether an array or a list is one that scikit-learn's checks would refuse."""
    array = np.asarray(X)
    has_text = array.dtype.kind in "OU" and any(isinstance(cell, str) for cell in array.flat)
    return array.ndim > 2 or has_text or bool(like and (like.levels or like.image_shape))


def _with_unknown_levels(dataset: Dataset) -> np.ndarray:
    """The values, with ``UNKNOWN_LEVEL`` where the reader turned an unknown level into NaN."""
    if dataset.is_unknown is None:
        return dataset.values
    return np.where(dataset.is_unknown, UNKNOWN_LEVEL, dataset.values)
