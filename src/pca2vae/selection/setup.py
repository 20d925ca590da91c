"""The ground on which the models meet: screened rows, folds, a scale and a goal."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca2vae.comparison.request import Request
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared, standardize
from pca2vae.errors import UserError, quoted_list
from pca2vae.selection import folds
from pca2vae.selection.goals import GOALS, Goal, Outliers, Predict
from pca2vae.selection.screening import screened
from pca2vae.support.settings import read_config


@dataclass(frozen=True)
class Ground:
    dataset: Dataset  # as it was read
    whole: Prepared  # every row, with gaps for extreme cells
    final: Prepared  # the rows that the recommended model is refitted to: all but a test file's
    folds: folds.Folds
    splits: list[Prepared]
    goal: Goal
    scale: str
    notes: list[str]
    warnings: list[str]

    @property
    def kind(self) -> str:
        schema = self.dataset.schema
        return "images" if schema.image_shape else "sequences" if schema.channels else "table"

    @classmethod
    def of(cls, dataset: Dataset, request: Request) -> Self:
        schema, everything = dataset.schema, np.arange(len(dataset.values))
        kind = "images" if schema.image_shape else "sequences" if schema.channels else "table"
        defaults = read_config("compare")["data"][kind]
        scale, name = request.scale or defaults["scale"], request.goal or defaults["goal"]
        tamed, warnings = screened(dataset)
        whole = standardize(tamed, everything, everything[:0], "none", scale=scale)
        constant = (
            schema.sum_per_column(np.fmax.reduce(whole.train.X) > np.fmin.reduce(whole.train.X))
            == 0
        )
        if constant.all():
            raise UserError("All rows are the same.")
        notes = list(dataset.notes)
        if flat := [column for column, own in zip(schema.columns, constant, strict=False) if own]:
            notes.append(f"Constant, and so of no use to a model: {quoted_list(flat)}.")
        plan = folds.plan(
            tamed, whole.train.X, request.holdout, dataset.n_test_rows, defaults["folds"]
        )
        splits = [
            standardize(tamed, *split, plan.protocol, scale=scale, groups=plan.groups)
            for split in plan.splits
        ]
        if dataset.n_test_rows:
            final = standardize(
                tamed, plan.splits[0][0], everything[:0], "none", scale=scale, groups=plan.groups
            )
        else:
            final = replace(whole, splits={"train": replace(whole.train, groups=plan.groups)})
        goal: Goal
        if name == "predict":
            goal = Predict(
                whole, request.options.get("label") in request.options.get("categorical", ())
            )
        else:
            goal = Outliers(whole, dataset.values) if name == "outliers" else GOALS[name](whole)
        return cls(
            dataset,
            whole,
            final,
            plan,
            splits,
            goal,
            scale,
            notes + plan.notes,
            warnings + plan.warnings,
        )
