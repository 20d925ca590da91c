"""``OutlierDetector``: scikit-learn's interface to the outlier scores, for a user's own tables."""

import warnings
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pca2vae import __version__, io
from pca2vae.apply.outliers.scores import (
    SUPPORT_FRACTION,
    UNKNOWN_LEVEL,
    Scorer,
    held_out_threshold,
)
from pca2vae.apply.outliers.worst_cells import (
    MAX_WORST_CELLS,
    NO_COLUMN,
    WorstCells,
    find_worst_cells,
    rank_suffix,
)
from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.models.common.base import FLOATS
from pca2vae.support.files import Arrays, write_arrays

MIN_ROWS = 5  # fewer rows do not show what a typical one is
MAX_SHARE = 0.5  # outliers are a minority


@dataclass(repr=False, eq=False)
class OutlierDetector(OutlierMixin, BaseEstimator):
    """Learns what the rows of a table are like, and finds the rows that are unlike them.

    It takes an array, or a DataFrame with categories and missing values, and scales it itself.
    A DataFrame is read as ``compare`` reads it, and the columns of new rows are matched by name.
    The rows to score can be new ones, or those that it was fitted to. docs/outliers.md has the
    method.

    contamination: the share of the training rows that ``predict`` calls outliers.
    false_alarms: the share of fresh normal rows that ``predict`` may call outliers. It replaces
        ``contamination``, takes all training rows as normal, and costs five more fits.
    support_fraction: the share of the training rows that is surely normal. The others may hold a
        cluster of outliers. With 1, a small group of training rows is as normal as a large one.

    After ``fit``: ``columns_``, the names of the columns that are used; ``training_scores_``,
    the ``score_samples`` of the training rows; and ``offset_``, the lowest score of an inlier.
    """

    contamination: float = 0.05
    false_alarms: float | None = None
    support_fraction: float = SUPPORT_FRACTION

    def fit(self, X: Any, y: None = None) -> Self:
        """Fit to the rows ``X``, which need no labels. ``y`` is ignored."""
        self._check_settings()
        dataset = self._read(X, like=None)
        for message in dataset.warnings if dataset is not X else []:
            warnings.warn(message, stacklevel=2)
        n_rows = len(dataset.values)
        if n_rows < MIN_ROWS:
            raise UserError(
                f"n_samples={n_rows} rows are too few to find outliers. Give at least {MIN_ROWS}."
            )
        scorer = Scorer.fit(dataset, self.support_fraction)
        self.training_scores_ = -scorer.scores(dataset.values)
        if self.false_alarms is None:
            self.offset_ = float(np.quantile(self.training_scores_, self.contamination))
        else:
            threshold = held_out_threshold(
                dataset, scorer, self.support_fraction, self.false_alarms
            )
            self.offset_ = -threshold
        self.scorer_ = scorer
        if hasattr(X, "columns") and len(X) > n_rows:  # a total is not learnt from, but is scored
            self.training_scores_ = self.score_samples(X)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's score, which is about 0 for a typical row and lower for an outlier."""
        check_is_fitted(self)
        dataset = self._read(X, like=self._schema)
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
        difference in standard deviations. Two more follow, with names that end in ``_2`` and
        ``_3``. They are missing unless they are at least three standard deviations off.
        """
        check_is_fitted(self)
        dataset = self._read(X, like=self._schema)
        worst_cells = self._find_worst_cells(dataset)
        parts = [_cells_of_rank(dataset, worst_cells, rank) for rank in range(MAX_WORST_CELLS)]
        table = pd.concat(parts, axis=1)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def _find_worst_cells(self, dataset: Dataset) -> WorstCells:
        """What ``explain`` reports, as arrays over all cells of rows that were already read."""
        if not dataset.schema.columns:
            raise UserError("Images have no columns to name. Use score_samples.")
        return find_worst_cells(self.scorer_, _with_unknown_levels(dataset))

    @property
    def columns_(self) -> tuple[str, ...]:
        """The names of the columns that are used. Identifiers, dates and free text are not."""
        return self._schema.columns

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file for ``pca2vae.load``. It holds up to 10,000 training rows."""
        check_is_fitted(self)
        metadata = {
            "class": "OutlierDetector",
            "version": __version__,
            "settings": self.get_params(),
            "n_features": self.n_features_in_,
            "feature_names": getattr(self, "feature_names_in_", None),
            "layout": self._schema.to_dict(),
            "offset": self.offset_,
        }
        arrays = self.scorer_.arrays() | {"training_scores": self.training_scores_}
        write_arrays(Path(path), "model", arrays, metadata)

    @classmethod
    def from_file_contents(cls, arrays: Arrays, metadata: dict[str, Any]) -> Self:
        """Undo ``save``, given what ``pca2vae.load`` has read."""
        detector = cls(**metadata["settings"])
        detector.n_features_in_ = metadata["n_features"]
        if metadata["feature_names"]:
            detector.feature_names_in_ = np.array(metadata["feature_names"], dtype=object)
        detector.offset_ = metadata["offset"]
        detector.training_scores_ = arrays["training_scores"]
        detector.scorer_ = Scorer.from_arrays(arrays, Schema(**metadata["layout"]))
        return detector

    def _check_settings(self) -> None:
        """Raise ``UserError`` if a setting is not a share in its range."""
        _check_share("contamination", self.contamination, 0, MAX_SHARE)
        if self.false_alarms is not None:
            _check_share("false_alarms", self.false_alarms, 0, MAX_SHARE)
        _check_share("support_fraction", self.support_fraction, MAX_SHARE, 1)

    def _read(self, X: Any, like: Schema | None) -> Dataset:
        """``X`` as a dataset. ``like`` is the fitted schema, or None during a fit."""
        is_fitting = like is None
        if isinstance(X, Dataset):
            if is_fitting:
                validate_data(self, X.values, skip_check_array=True)
            return X
        is_frame = hasattr(X, "columns")
        if is_frame or _needs_reader(X, like):
            if is_fitting:
                validate_data(self, X, skip_check_array=True)  # sets n_features_in_ and the names
            return io.read(X, like, every_row=not is_fitting)
        # Plain numbers get scikit-learn's checks and messages.
        rows = validate_data(self, X, reset=is_fitting, dtype=FLOATS, ensure_all_finite="allow-nan")
        return io.read(rows, like)

    @property
    def _schema(self) -> Schema:
        return self.scorer_.preprocessing.schema

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scorer_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _check_share(name: str, value: Any, above: float, at_most: float) -> None:
    if not isinstance(value, Real) or not above < float(value) <= at_most:
        raise UserError(f"{name}={value!r} must be a share above {above} and at most {at_most}.")


def _needs_reader(X: Any, like: Schema | None) -> bool:
    """Whether an array or a list holds images or text, which scikit-learn's checks refuse."""
    if like and (like.levels or like.image_shape):
        return True
    array = np.asarray(X)
    has_text = array.dtype.kind in "OU" and any(isinstance(cell, str) for cell in array.flat)
    return array.ndim > 2 or has_text


def _with_unknown_levels(dataset: Dataset) -> np.ndarray:
    """The values, with ``UNKNOWN_LEVEL`` where the reader turned an unknown level into NaN."""
    if dataset.is_unknown is None:
        return dataset.values
    return np.where(dataset.is_unknown, UNKNOWN_LEVEL, dataset.values)


def _cells_of_rank(dataset: Dataset, worst_cells: WorstCells, rank: int) -> pd.DataFrame:
    """Each row's worst cell of this rank. A category's value is text, and any other a number."""
    schema = dataset.schema
    cells = np.full((len(worst_cells.columns), 4), np.nan, dtype=object)
    for row in np.flatnonzero(worst_cells.columns[:, rank] != NO_COLUMN).tolist():
        column = worst_cells.columns[row, rank]
        value = dataset.values[row, column]
        expected = worst_cells.expected[row, column]
        if schema.levels and schema.levels[column]:
            value = dataset.cell(row, column)
            expected = schema.format_value(expected, column)
        cells[row] = (schema.columns[column], value, expected, worst_cells.z_scores[row, column])
    table = pd.DataFrame(cells, columns=["column", "value", "expected", "z_score"])
    return table.infer_objects().add_suffix(rank_suffix(rank))
