"""The model behind ``Imputer``, which works on arrays of numbers.

1. Hide some known cells.
2. On half of them, choose the transform and K of factor analysis.
3. Predict that half with every predictor, and fit each column's weights for the predictions.
4. Measure the error on the other half.
5. Refit the weights to both halves, and the predictors to the table with nothing hidden.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pca2vae.apply.imputer.blend import (
    HiddenValues,
    distance_bands,
    fit_weights,
    least_squared_error,
)
from pca2vae.apply.imputer.hiding import Round, hiding_rounds
from pca2vae.apply.imputer.predictors import CommonScale, LinearModel, Predictors, Rows
from pca2vae.apply.imputer.similar_rows import LARGE_ERROR, MIN_ROWS
from pca2vae.apply.imputer.timeline import Timeline
from pca2vae.apply.screening import mask_extreme_values
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing, chunks
from pca2vae.data.ranges import ColumnRanges
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.data.transforms import (
    MIN_SKEWNESS,
    Log,
    NormalScores,
    candidate_transforms,
    numeric_columns,
)
from pca2vae.models.common.factors import MAX_FACTORS, fit_factor_model
from pca2vae.support.cache import caching

# The choices are made on a subsample of this many cells, within these numbers of rows.
CHOICE_CELLS = 300_000
MIN_CHOICE_ROWS = 500
MAX_CHOICE_ROWS = 10_000
K_RATIO = 2  # between one K that is tried and the next
MAX_REGRESSED_COLUMNS = 80  # the time of the regressions grows as the square of the columns
MIN_TRANSFORM_GAIN = 0.03  # of the squared error, for a transform to replace a simpler one
# A smaller K must lower the squared error by this share. So must the neighbours and the
# regressions, to be kept on a large table.
MIN_GAIN = 0.01

# With this share of a column on one side of its mean, the mean is not a typical value. Predictions
# are then averaged as logarithms or as ranks. For the standard log-normal the share is 0.69.
SKEWED_SHARE = 0.65
# If more than this share of a column is at its minimum, predictions near the minimum are set to it.
MIN_SHARE_AT_MINIMUM = 0.2
# An extreme value, such as -999, is not used to predict the rest of its row. A new value is extreme
# if it lies outside its column's range by this many times the width of that range.
EXTREME_RANGES = 3
PREDICTION_CELLS = 2**19  # each of about ten predictions is made for this many cells at a time


class ColumnErrors(NamedTuple):
    """The RMSE in each column's units, or its share of wrong levels: (columns,) each."""

    imputer: np.ndarray
    mean: np.ndarray  # of filling with the mean, or with the commonest level


@dataclass(frozen=True)
class _Trial:
    """Rows of which some known cells were hidden, and the predictions of those cells."""

    truth: np.ndarray  # (rows, columns)
    hidden: Round
    rows: Rows  # with the cells hidden
    predictions: dict[str, np.ndarray]


class _Candidate(NamedTuple):
    """A linear model, its loss on the validation cells, and its input."""

    loss: float
    linear: LinearModel
    X: np.ndarray


class ImputationModel:
    """A table's fitted predictors, and their weights in each column.

    ``columns`` are those that will have to be filled well. Only their cells are hidden.
    """

    def __init__(
        self, dataset: Dataset, columns: np.ndarray, generator: np.random.Generator
    ) -> None:
        values = mask_extreme_values(dataset)[0].values.astype(np.float64)
        self.schema = dataset.schema
        self.ranges = ColumnRanges.of(values)
        self.extreme_limits = _extreme_limits(dataset.values, self.ranges)
        timeline = _timeline(dataset)
        transforms = _typical_value_transforms(values, self.schema, timeline)
        self.scale = CommonScale(values, _standardizer(values, self.schema, transforms))

        trials = self._hide_cells(values, columns, timeline, generator)
        linear = _choose_linear_model(trials[0], self.scale, values)
        uses_neighbours = len(values) >= MIN_ROWS
        regressed = _columns_to_regress(trials[0].truth, columns)
        self._predict_hidden_cells(trials, linear, uses_neighbours, regressed)
        if len(trials[0].truth) < len(values):  # a large table: drop predictors that gain little
            uses_neighbours = self._keep_if_useful(trials[0], "neighbours")
            regressed = regressed if self._keep_if_useful(trials[0], "regression") else []

        # The error is measured on cells that did not choose the weights. After that, all cells do.
        self._fit_blend(trials, [trial.hidden.validation for trial in trials])
        self.errors = self._test_errors(trials)
        self._fit_blend(trials, [trial.hidden.validation | trial.hidden.test for trial in trials])

        rows = self.scale.with_time(values, timeline)
        self.predictors = Predictors(
            rows, self.scale, linear.refit(values), uses_neighbours, regressed
        )

    def fill(self, dataset: Dataset) -> np.ndarray:
        """The values with each NaN replaced, unless its column had no known value at all."""
        filled = dataset.values.astype(np.float64)
        low, high = self.extreme_limits
        # An extreme value, such as -999, would distort the predictions for the rest of its row.
        values = np.where((filled <= low) | (filled >= high), np.nan, filled)
        all_rows = self.scale.with_time(values, _timeline(dataset))

        is_fillable = np.isnan(filled) & ~np.isnan(self.ranges.minimum)
        incomplete_rows = np.flatnonzero(is_fillable.any(axis=1))
        for chunk in chunks(len(incomplete_rows), len(self.scale.low), cells=PREDICTION_CELLS):
            indices = incomplete_rows[chunk]
            rows = all_rows.take(indices)
            imputed = self._possible_values(self._blend(rows, self.predictors.predict(rows)))
            filled[indices] = np.where(is_fillable[indices], imputed, filled[indices])
        return filled

    def _predict_hidden_cells(
        self, trials: list[_Trial], linear: LinearModel, uses_neighbours: bool, regressed: list[int]
    ) -> None:
        """Fit the predictors to each trial's rows, and store their predictions in the trial."""
        for trial in trials:
            # The linear model was fitted to the first trial when it was chosen.
            trial_linear = linear if trial is trials[0] else linear.refit(trial.rows.values)
            predictors = Predictors(
                trial.rows, self.scale, trial_linear, uses_neighbours, regressed
            )
            trial.predictions.update(predictors.predict(trial.rows))

    def _hide_cells(
        self,
        values: np.ndarray,
        columns: np.ndarray,
        timeline: Timeline | None,
        generator: np.random.Generator,
    ) -> list[_Trial]:
        """A trial for each round, without its predictions. A large table is subsampled."""
        n_rows = np.clip(CHOICE_CELLS // len(self.scale.low), MIN_CHOICE_ROWS, MAX_CHOICE_ROWS)
        sample = subsample(len(values), n_rows)
        truth = values[sample]
        trials = []
        for hidden in hiding_rounds(values, columns, timeline, generator):
            masked = np.where(hidden.validation | hidden.test, np.nan, values)
            rows = self.scale.with_time(masked, timeline).take(sample)
            hidden_in_sample = Round(hidden.validation[sample], hidden.test[sample])
            trials.append(_Trial(truth, hidden_in_sample, rows, predictions={}))
        return trials

    def _keep_if_useful(self, trial: _Trial, kind: str) -> bool:
        """Whether predictions of this kind lower the error. If not, remove them from the trial."""
        errors = self._hidden_values(trial, trial.hidden.validation).errors()
        is_other = [not name.startswith(kind) for name in trial.predictions]
        if least_squared_error(errors) < (1 - MIN_GAIN) * least_squared_error(errors[:, is_other]):
            return True
        for name in [name for name in trial.predictions if name.startswith(kind)]:
            del trial.predictions[name]
        return False

    def _hidden_values(self, trial: _Trial, cells: np.ndarray) -> HiddenValues:
        rows, features = self.schema.repeat_per_feature(cells).nonzero()
        predictions = [prediction[rows, features] for prediction in trial.predictions.values()]
        return HiddenValues(
            truth=self.scale.preprocessing.transform(trial.truth)[rows, features],
            predictions=np.stack(predictions, axis=1, dtype=np.float64),
            column=self.scale.column_of_feature[features],
            band=_bands(trial.rows, rows, features),
        )

    def _fit_blend(self, trials: list[_Trial], cells: list[np.ndarray]) -> None:
        """Fit ``weights`` and ``cutoffs`` to these cells of each trial."""
        hidden = HiddenValues.concatenate(list(map(self._hidden_values, trials, cells)))
        self.weights = fit_weights(hidden, len(self.ranges.minimum))

        truth = np.concatenate([trial.truth for trial in trials])
        blended = np.concatenate([self._blend(trial.rows, trial.predictions) for trial in trials])
        is_hidden = np.concatenate(cells)
        is_minimum = truth == self.ranges.minimum
        is_often_minimum = is_minimum.sum(axis=0) > MIN_SHARE_AT_MINIMUM * np.isfinite(truth).sum(0)
        self.cutoffs = np.full(truth.shape[1], -np.inf)
        for column in numeric_columns(truth, self.schema):
            if is_often_minimum[column] and not self.ranges.is_integer[column]:
                rows = is_hidden[:, column]
                self.cutoffs[column] = _cutoff(blended[rows, column], is_minimum[rows, column])

    def _blend(self, rows: Rows, predictions: dict[str, np.ndarray]) -> np.ndarray:
        """The weighted mean of the predictions of the missing cells, in the user's units."""
        is_missing = self.schema.repeat_per_feature(np.isnan(rows.values))
        positions, features = is_missing.nonzero()
        columns = self.scale.column_of_feature[features]
        weights = self.weights[columns, _bands(rows, positions, features)]  # (values, predictions)
        stacked = np.stack(
            [prediction[positions, features] for prediction in predictions.values()], axis=1
        )
        blended = np.zeros(is_missing.shape)
        blended[positions, features] = (weights * stacked).sum(axis=1)
        return self.scale.preprocessing.inverse_transform(blended)

    def _possible_values(self, blended: np.ndarray) -> np.ndarray:
        values = np.where(blended <= self.cutoffs, self.ranges.minimum, blended)
        return self.ranges.nearest_possible(values)

    def _test_errors(self, trials: list[_Trial]) -> ColumnErrors:
        truth = np.concatenate([trial.truth for trial in trials])
        is_test = np.concatenate([trial.hidden.test for trial in trials])
        blended = np.concatenate([self._blend(trial.rows, trial.predictions) for trial in trials])
        mean = self.scale.untransformed.inverse_transform(np.zeros((1, len(self.scale.low))))
        return ColumnErrors(
            imputer=_column_errors(self._possible_values(blended), truth, is_test, self.schema),
            mean=_column_errors(mean, truth, is_test, self.schema),
        )


def _choose_linear_model(trial: _Trial, scale: CommonScale, values: np.ndarray) -> LinearModel:
    """Factor analysis of the trial's rows, with the best transform and then the best K."""
    preprocessings = [scale.untransformed]
    for transforms in _transforms_to_try(trial.rows.values, scale):
        preprocessings.append(_standardizer(values, scale.schema, transforms))
    cells = scale.schema.repeat_per_feature(trial.hidden.validation)
    truth = scale.preprocessing.transform(trial.truth)[cells]

    def fit(X: np.ndarray, preprocessing: Preprocessing, k: int) -> _Candidate:
        linear = LinearModel(preprocessing, fit_factor_model(X, scale.schema, k))
        errors = np.abs(scale.convert(linear.predict(X), preprocessing)[cells] - truth)
        return _Candidate(float(np.sum(errors * errors.clip(max=LARGE_ERROR))), linear, X)

    largest_k, *smaller_ks = _k_grid(len(scale.low))
    inputs = [preprocessing.transform(trial.rows.values) for preprocessing in preprocessings]
    with caching(inputs):
        best = fit(inputs[0], scale.untransformed, largest_k)
        for X, preprocessing in zip(inputs[1:], preprocessings[1:], strict=True):
            candidate = fit(X, preprocessing, largest_k)
            if candidate.loss < (1 - MIN_TRANSFORM_GAIN) * best.loss:
                best = candidate
        for k in smaller_ks:
            candidate = fit(best.X, best.linear.preprocessing, k)
            # Too many factors do little harm, since the solver leaves a needless one at zero.
            if candidate.loss < (1 - MIN_GAIN) * best.loss:
                best = candidate
    return best.linear


def _transforms_to_try(values: np.ndarray, scale: CommonScale) -> list[dict[int, str]]:
    """Each kind of transform once, for the skewed columns. Without any, there is none to try."""
    X = scale.untransformed.transform(values)
    skewness = np.nansum(X * X * X, axis=0) / np.isfinite(X).sum(axis=0).clip(min=1)
    if (np.abs(skewness) < MIN_SKEWNESS).all():
        return []
    first_of_kind: dict[str, dict[int, str]] = {}
    for transforms in candidate_transforms(values, scale.schema):
        kind, *_ = transforms.values()
        first_of_kind.setdefault(kind, transforms)
    return list(first_of_kind.values())


def _columns_to_regress(values: np.ndarray, columns: np.ndarray) -> list[int]:
    """Those of the columns that have enough known values, or none if there are too many."""
    if len(columns) > MAX_REGRESSED_COLUMNS:
        return []
    n_known = (~np.isnan(values[:, columns])).sum(axis=0)
    return columns[n_known >= MIN_ROWS].tolist()


def _k_grid(n_features: int) -> list[int]:
    """The numbers of factors to try, from the largest down."""
    ks = [int(np.clip(n_features - 1, 1, MAX_FACTORS))]
    while ks[-1] >= 2 * K_RATIO:
        ks.append(ks[-1] // K_RATIO)
    return ks


def _standardizer(values: np.ndarray, schema: Schema, transforms: dict[int, str]) -> Preprocessing:
    return Preprocessing.fit_standardizer(values, schema, impute_mean=False, transforms=transforms)


def _typical_value_transforms(
    values: np.ndarray, schema: Schema, timeline: Timeline | None
) -> dict[int, str]:
    """The name of a transform for each column whose mean is not a typical value.

    A column that changes smoothly in time needs none, as its predictions stay near adjacent values.
    """
    n_known = np.isfinite(values).sum(axis=0).clip(min=1)
    mean = np.nansum(values, axis=0) / n_known
    is_right_skewed = (values < mean).sum(axis=0) >= SKEWED_SHARE * n_known
    is_left_skewed = (values > mean).sum(axis=0) >= SKEWED_SHARE * n_known
    is_amount = np.fmin.reduce(values) >= 0
    is_smooth = np.zeros(len(mean), bool)
    if timeline:
        error_in_time = np.nansum(np.square(values - timeline.interpolate(values).linear), axis=0)
        is_smooth = error_in_time < np.nansum(np.square(values - mean), axis=0)

    transforms = {}
    for column in numeric_columns(values, schema):
        if is_smooth[column]:
            continue
        if is_right_skewed[column] and is_amount[column]:
            transforms[column] = Log.name
        elif is_right_skewed[column] or is_left_skewed[column]:
            transforms[column] = NormalScores.name
    return transforms


def _extreme_limits(values: np.ndarray, ranges: ColumnRanges) -> tuple[np.ndarray, np.ndarray]:
    """For each column, a lower and an upper limit. A value at or beyond either is extreme.

    ``ranges`` are those of ``values`` after screening, so a value outside them is extreme too.
    """
    width = ranges.maximum - ranges.minimum
    margin = np.where(width > 0, EXTREME_RANGES * width, np.inf)
    low_extremes = np.where(values < ranges.minimum, values, -np.inf).max(axis=0)
    high_extremes = np.where(values > ranges.maximum, values, np.inf).min(axis=0)
    return (
        np.fmax(ranges.minimum - margin, low_extremes),
        np.fmin(ranges.maximum + margin, high_extremes),
    )


def _timeline(dataset: Dataset) -> Timeline | None:
    return None if dataset.times is None else Timeline.of(dataset.times, dataset.groups)


def _bands(rows: Rows, positions: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The band of each of these cells' distance to a known value, or 0 if there is no time."""
    if rows.interpolation is None:
        return np.zeros(len(positions), int)
    return distance_bands(rows.interpolation.distance[positions, features])


def _cutoff(predictions: np.ndarray, is_minimum: np.ndarray) -> float:
    """The prediction up to which the true value is mostly the minimum, such as a tip of 0."""
    order = np.argsort(predictions)
    lead = np.cumsum(np.where(is_minimum[order], 1, -1))  # of the minimum over other values
    if not (lead > 0).any():
        return -np.inf
    return float(predictions[order][lead.argmax()])


def _column_errors(
    imputed: np.ndarray, truth: np.ndarray, is_test: np.ndarray, schema: Schema
) -> np.ndarray:
    """The RMSE or the share of wrong levels in each column, and NaN if it has no test cell."""
    is_category = np.ones(truth.shape[1], bool)
    is_category[numeric_columns(truth, schema)] = False
    losses = np.where(is_category, imputed != truth, np.square(imputed - truth))
    n_cells = is_test.sum(axis=0)
    mean_loss = losses.sum(axis=0, where=is_test) / np.where(n_cells > 0, n_cells, np.nan)
    return np.where(is_category, mean_loss, np.sqrt(mean_loss))
