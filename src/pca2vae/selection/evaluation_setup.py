"""What all candidates are scored on: screened rows, their folds, a scale and a goal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared, standardize
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted_list
from pca2vae.selection import folds
from pca2vae.selection.goals import GOALS, Goal
from pca2vae.selection.screening import mask_extreme_values
from pca2vae.selection.settings import CompareSettings
from pca2vae.support.settings import read_config

NO_ROWS = np.empty(0, dtype=int)


@dataclass(frozen=True)
class EvaluationSetup:
    """The data of one comparison, ready for fitting.

    dataset: the rows as they were read.
    all_rows: every row, standardized, with extreme cells made missing.
    refit_rows: those that the recommended model is refitted to: all but a test file's.
    cv: which rows each fold holds out.
    folds: the rows of each fold, standardized by its training rows alone.
    notes, warnings: what to tell the user about the data.
    """

    dataset: Dataset
    all_rows: Prepared
    refit_rows: Prepared
    cv: folds.Folds
    folds: list[Prepared]
    goal: Goal
    scale: str
    notes: list[str]
    warnings: list[str]

    @property
    def has_held_out_rows(self) -> bool:
        """False with ``--holdout 0``, where there can be no verdict."""
        return self.cv.protocol != "none"

    @property
    def smallest_training_shape(self) -> tuple[int, int]:
        """The rows and features of the fold that has the fewest training rows."""
        n_rows, n_features = min(fold.train.X.shape for fold in self.folds)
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
    clean, screening_warnings = mask_extreme_values(dataset)
    all_rows = standardize(clean, np.arange(len(clean.values)), NO_ROWS, "none", scale=scale)
    constant_notes = _note_constant_columns(all_rows)

    X = all_rows.train.X
    cv = folds.plan_folds(clean, X, settings.holdout, dataset.n_test_rows, defaults["folds"])
    prepared_folds = [
        standardize(clean, train, held_out, cv.protocol, scale=scale, groups=cv.groups)
        for train, held_out in cv.splits
    ]
    if dataset.n_test_rows:
        train, _ = cv.splits[0]
        refit_rows = standardize(clean, train, NO_ROWS, "none", scale=scale, groups=cv.groups)
    else:
        refit_rows = replace(all_rows, splits={"train": replace(all_rows.train, groups=cv.groups)})

    goal_class = GOALS[settings.goal or defaults["goal"]]
    return EvaluationSetup(
        dataset=dataset,
        all_rows=all_rows,
        refit_rows=refit_rows,
        cv=cv,
        folds=prepared_folds,
        goal=goal_class(all_rows, dataset.values, settings.label_is_categorical),
        scale=scale,
        notes=[*dataset.notes, *constant_notes, *cv.notes],
        warnings=[*screening_warnings, *cv.warnings],
    )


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
