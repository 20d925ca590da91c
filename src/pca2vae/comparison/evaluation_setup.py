"""What all candidates are scored on: screened rows, their folds, a scale, transforms and a goal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pca2vae.apply.screening import looks_like_counts, mask_extreme_values
from pca2vae.comparison.folds import Folds, ScaledFolds, plan_folds, subsample_for_budget
from pca2vae.comparison.interval import compare_pair
from pca2vae.comparison.leaks import leak_warnings
from pca2vae.comparison.losses import MEAN_BASELINE, Candidate, CrossValidationLosses
from pca2vae.comparison.other_goals import Compress, Outliers, Predict
from pca2vae.comparison.settings import CompareSettings
from pca2vae.comparison.structure import Goal, Structure, StructureOverTime
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import NO_ROWS, standardize
from pca2vae.data.schema import Schema
from pca2vae.data.transforms import candidate_transforms
from pca2vae.errors import UserError, quoted_list
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.ppca import FactorAnalysis
from pca2vae.support.settings import read_config

GOALS = {goal.name: goal for goal in (Structure, Compress, Predict, Outliers)}

COUNTS_SUGGESTION = (
    "The columns look like counts. If a row's total says only how much was counted, pass "
    "--scale counts. Otherwise the first number of the code may just follow that total."
)

# A transform must lower the unexplained share of the variance by this much. It is less than the
# gain that is asked of a network, so that no network can win by what a transform would have given.
MIN_TRANSFORM_GAIN = 0.03

MAX_TRANSFORMED_COLUMNS = 2000  # in a wider table, no transform is tried
MAX_ROWS = 2000  # of each side of a split, which is plenty for this choice
MAX_FACTORS = 32

TRANSFORMED = Candidate("transformed", 1)
UNTRANSFORMED = Candidate("untransformed", 1)


@dataclass(frozen=True)
class EvaluationSetup:
    """The data of one comparison, ready for fitting.

    dataset: the rows as they were read.
    cv: which rows each fold holds out.
    standardized: the folds as the models of ``--models`` get them, with extreme cells made missing.
    for_verdict: the folds as the goal scores them. Columns may be transformed in these.
    notes, warnings: what to tell the user about the data, beside what the reader did.
    """

    dataset: Dataset
    cv: Folds
    standardized: ScaledFolds
    for_verdict: ScaledFolds
    goal: Goal
    notes: list[str]
    warnings: list[str]

    @property
    def has_held_out_rows(self) -> bool:
        """False with ``--holdout 0``, where there can be no verdict."""
        return self.cv.protocol != "none"

    @property
    def smallest_training_shape(self) -> tuple[int, int]:
        """The rows and features of the fold that has the fewest training rows."""
        n_rows = min(len(train) for train, _ in self.cv.splits)
        return n_rows, self.for_verdict.fold(0).train.X.shape[1]


def defaults_for(schema: Schema) -> dict[str, Any]:
    """The section of conf/compare.yaml for this kind of data."""
    kind = "images" if schema.image_shape else "sequences" if schema.channels else "table"
    return read_config("compare")["data"][kind]


def set_up_evaluation(dataset: Dataset, settings: CompareSettings) -> EvaluationSetup:
    """Screen, split and scale the rows."""
    defaults = defaults_for(dataset.schema)
    scale = settings.scale or defaults["scale"]
    goal = GOALS[settings.goal or defaults["goal"]]
    if goal is Structure and dataset.times is not None:
        goal = StructureOverTime

    # Among counts, a 99 or a value far above the rest is nothing odd.
    clean, warnings = (dataset, []) if scale == "counts" else mask_extreme_values(dataset)
    if scale != "counts" and looks_like_counts(dataset):
        warnings = [COUNTS_SUGGESTION, *warnings]
    X = standardize(clean, np.arange(len(clean.values)), NO_ROWS, "none", scale=scale).train.X
    notes = _note_constant_columns(X, dataset.schema)

    cv = plan_folds(clean, X, defaults["folds"], settings.holdout, not goal.loss_is_squared_error)
    warnings += leak_warnings(clean, X, cv)
    if settings.budget and cv.protocol != "none":
        cv = subsample_for_budget(cv, settings.budget, X.shape[1])

    dtype = np.float64 if settings.precision == "float64" else np.float32
    standardized = for_verdict = ScaledFolds(clean, cv, scale, dtype=dtype)
    if goal.network_model and cv.protocol != "none":  # with models of its own, it may rescale
        for_verdict = replace(standardized, damp_nearly_constant=True)
        # A transform changes a column's unit, so it is only for columns that each have their own.
        if settings.transform == "auto" and scale == "each":
            for_verdict = replace(for_verdict, transforms=choose_transforms(for_verdict))
    test = goal(for_verdict.all_rows, dataset)
    return EvaluationSetup(dataset, cv, standardized, for_verdict, test, notes + cv.notes, warnings)


def _note_constant_columns(X: np.ndarray, schema: Schema) -> list[str]:
    """Name the columns that never vary. It is an error if none does."""
    is_constant = schema.sum_per_column(np.fmax.reduce(X) > np.fmin.reduce(X)) == 0
    if is_constant.all():
        raise UserError("All rows are the same.")
    names = [name for name, constant in zip(schema.columns, is_constant, strict=False) if constant]
    return [f"Constant, and so of no use to a model: {quoted_list(names)}."] if names else []


def choose_transforms(plain: ScaledFolds) -> dict[int, str]:
    """The transform's name for each column that gets one. Empty if none earns its place.

    The exponential of a linear table looks curved. A network then beats PCA by learning a
    logarithm, which it would be simpler to take.
    """
    dataset = plain.dataset
    if dataset.values.shape[1] > MAX_TRANSFORMED_COLUMNS:
        return {}
    candidates = candidate_transforms(dataset.values[plain.cv.refit_rows], dataset.schema)
    if not candidates:
        return {}

    untransformed = LinearTrial(plain)
    best = untransformed
    for transforms in candidates:  # the simplest come first, and keep their place in a near tie
        trial = LinearTrial(replace(plain, transforms=transforms))
        explains_more = trial.unexplained_share <= (1 - MIN_TRANSFORM_GAIN) * best.unexplained_share
        if explains_more and trial.beats_on_its_scale(untransformed):
            best = trial
    return best.transforms


class LinearTrial:
    """Factor analysis on each fold, under one transform, and its losses on that scale."""

    def __init__(self, scaled: ScaledFolds) -> None:
        cv = scaled.cv
        self.transforms = scaled.transforms
        # Unless the rows have a time, they are shuffled, and so the last are a random sample.
        splits = [(train[-MAX_ROWS:], test[-MAX_ROWS:]) for train, test in cv.splits[: cv.n_folds]]
        folds = [scaled.prepare(train, held_out) for train, held_out in splits]
        n_rows, n_features = min(fold.train.X.shape for fold in folds)
        k = max(1, min(MAX_FACTORS, 2 * n_features // 3, n_rows // 4))

        self.goal = Structure(scaled.prepare(cv.refit_rows[-MAX_ROWS:]), scaled.dataset)
        self.losses = CrossValidationLosses(splits, cv.groups)
        self.models = []
        for repeat, fold in enumerate(folds):
            model = FactorAnalysis(k).fit(fold.train.X, preprocessing=fold.preprocessing)
            self.models.append(ScaledModel(model, fold))
            self.losses.add(MEAN_BASELINE, repeat, *self.goal.score(fold, None))
            self.losses.add(TRANSFORMED, repeat, *self.goal.losses(self.models[-1]))
        # The error over that of the mean has no unit, so scales can be compared by it.
        loss, baseline = map(self.losses.mean_loss, [TRANSFORMED, MEAN_BASELINE])
        self.unexplained_share = loss / baseline if loss < baseline else 1

    def beats_on_its_scale(self, untransformed: "LinearTrial") -> bool:
        """Whether, on the transformed scale, it predicts better than the other beyond chance."""
        for repeat, (ours, theirs) in enumerate(
            zip(self.models, untransformed.models, strict=True)
        ):
            on_our_scale = _WithinTrainingRange(theirs.model, ours.data)
            self.losses.add(UNTRANSFORMED, repeat, *self.goal.losses(on_our_scale))
        return compare_pair(self.losses, TRANSFORMED, UNTRANSFORMED).low > 0


class _WithinTrainingRange(ScaledModel):
    """A linear model can predict a negative price, which is without limit on a log scale."""

    def from_model_units(self, X: np.ndarray) -> np.ndarray:
        low = np.fmin.reduce(self.data.train.X)
        high = np.fmax.reduce(self.data.train.X)
        return np.fmax(np.fmin(super().from_model_units(X), high), low)
