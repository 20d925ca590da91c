"""What all candidates are scored on: screened rows, their folds, a scale and a goal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pca2vae.apply.screening import looks_like_counts, mask_extreme_values
from pca2vae.comparison.budget import subsample_for_budget
from pca2vae.comparison.folds import Folds, SplitSettings, plan_folds
from pca2vae.comparison.goals import GOALS, GOALS_OVER_TIME, Goal
from pca2vae.comparison.scaled_folds import NO_ROWS, ScaledFolds
from pca2vae.comparison.settings import CompareSettings
from pca2vae.comparison.transform_search import choose_transforms
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared, standardize
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted_list
from pca2vae.support.settings import read_config

COUNTS_SUGGESTION = (
    "The columns look like counts. If a row's total says only how much was counted, pass "
    "--scale counts. Otherwise the first number of the code may just follow that total."
)


@dataclass(frozen=True)
class EvaluationSetup:
    """The data of one comparison, ready for fitting.

    dataset: the rows as they were read.
    cv: which rows each fold holds out.
    standardized: the folds as the models of ``--models`` get them, with extreme cells made missing.
    for_verdict: the folds as the goal scores them. Columns may be transformed in these.
    untransformed: the same without that transform.
    notes, warnings: what to tell the user about the data.
    """

    dataset: Dataset
    cv: Folds
    standardized: ScaledFolds
    for_verdict: ScaledFolds
    untransformed: ScaledFolds
    goal: Goal
    notes: list[str]
    warnings: list[str]

    @property
    def all_rows(self) -> Prepared:
        """Every row, standardized, in the order of the file."""
        return self.standardized.all_rows

    @property
    def scale(self) -> str:
        """As given to ``--scale``."""
        return self.standardized.scale

    @property
    def transforms(self) -> dict[int, str]:
        """The name of the transform, for each column that has one."""
        return self.for_verdict.transforms or {}

    @property
    def has_held_out_rows(self) -> bool:
        """False with ``--holdout 0``, where there can be no verdict."""
        return self.cv.protocol != "none"

    @property
    def smallest_training_shape(self) -> tuple[int, int]:
        """The rows and features of the fold that has the fewest training rows."""
        n_rows = min(len(train) for train, _ in self.cv.splits)
        _, n_features = self.for_verdict.fold(0).train.X.shape
        return n_rows, n_features


def defaults_for(schema: Schema) -> dict[str, Any]:
    """The section of conf/compare.yaml for this kind of data."""
    sections = read_config("compare")["data"]
    if schema.image_shape:
        return sections["images"]
    if schema.channels:
        return sections["sequences"]
    return sections["table"]


def set_up_evaluation(dataset: Dataset, settings: CompareSettings) -> EvaluationSetup:
    """Screen, split and scale the rows."""
    defaults = defaults_for(dataset.schema)
    scale = settings.scale or defaults["scale"]
    goals = GOALS if dataset.times is None else GOALS_OVER_TIME
    goal_class = goals[settings.goal or defaults["goal"]]
    goal_fixes_models = goal_class.network_model is not None and settings.holdout != 0
    if settings.label_is_categorical:
        dataset = replace(dataset, label_is_categorical=True)

    clean, warnings = _screen(dataset, scale)
    all_rows = standardize(clean, np.arange(len(clean.values)), NO_ROWS, "none", scale=scale)
    constant_notes = _note_constant_columns(all_rows)
    split_settings = SplitSettings(
        n_folds=defaults["folds"],
        holdout=settings.holdout,
        stratify=goal_class.needs_labels,
        repeat=goal_fixes_models,
        seed=settings.split_seed,
    )
    cv = plan_folds(clean, all_rows.train.X, split_settings)
    if settings.budget and cv.protocol != "none":
        cv = subsample_for_budget(cv, settings.budget, all_rows.train.X.shape[1], dataset.times)

    is_exact = settings.model_settings.get("precision") == "float64"
    standardized = ScaledFolds(clean, cv, scale, dtype=np.float64 if is_exact else np.float32)
    untransformed = standardized
    if goal_fixes_models:
        untransformed = replace(standardized, damp_nearly_constant=True)
    for_verdict = untransformed
    # A transform changes a column's unit, so it is only for columns that each have their own.
    may_transform = goal_fixes_models and settings.transform == "auto" and scale == "each"
    if may_transform and (transforms := choose_transforms(untransformed)):
        for_verdict = replace(untransformed, transforms=transforms)

    return EvaluationSetup(
        dataset=dataset,
        cv=cv,
        standardized=standardized,
        for_verdict=for_verdict,
        untransformed=untransformed,
        goal=goal_class(for_verdict.all_rows, dataset),
        notes=[*dataset.notes, *constant_notes, *cv.notes],
        warnings=[*warnings, *cv.warnings],
    )


def _screen(dataset: Dataset, scale: str) -> tuple[Dataset, list[str]]:
    """The rows with extreme cells made missing, and the warnings about them."""
    if scale == "counts":  # among which a 99, or a count far above the rest, is nothing odd
        return dataset, []
    clean, warnings = mask_extreme_values(dataset)
    if looks_like_counts(dataset):
        warnings = [COUNTS_SUGGESTION, *warnings]
    return clean, warnings


def _note_constant_columns(data: Prepared) -> list[str]:
    """Name the columns that never vary. It is an error if none does."""
    X = data.train.X
    feature_varies = np.fmax.reduce(X) > np.fmin.reduce(X)
    is_constant = data.schema.sum_per_column(feature_varies) == 0
    if is_constant.all():
        raise UserError("All rows are the same.")
    if not data.schema.columns or not is_constant.any():
        return []
    names = [data.schema.columns[column] for column in np.flatnonzero(is_constant)]
    return [f"Constant, and so of no use to a model: {quoted_list(names)}."]
