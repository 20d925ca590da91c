"""The ground on which the models meet: screened rows, folds, a scale and a goal."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca2vae.comparison.request import Request
from pca2vae.data import folds
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared, standardized
from pca2vae.data.screening import screened
from pca2vae.errors import UserError, listed
from pca2vae.evaluation.goals import GOALS, Goal, Outliers, Predict
from pca2vae.support.settings import read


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
        layout = self.dataset.layout
        return "images" if layout.image_shape else "sequences" if layout.channels else "table"

    @classmethod
    def of(cls, dataset: Dataset, request: Request) -> Self:
        layout, everything = dataset.layout, np.arange(len(dataset.values))
        kind = "images" if layout.image_shape else "sequences" if layout.channels else "table"
        defaults = read("compare")["data"][kind]
        scale, name = request.scale or defaults["scale"], request.goal or defaults["goal"]
        tamed, warnings = screened(dataset)
        whole = standardized(tamed, everything, everything[:0], "none", scale=scale)
        constant = layout.gather(np.fmax.reduce(whole.train.X) > np.fmin.reduce(whole.train.X)) == 0
        if constant.all():
            raise UserError("All rows are the same.")
        notes = list(dataset.notes)
        if flat := [column for column, own in zip(layout.columns, constant, strict=False) if own]:
            notes.append(f"Constant, and so of no use to a model: {listed(flat)}.")
        plan = folds.plan(tamed, whole.train.X, request.holdout, dataset.tested, defaults["folds"])
        splits = [
            standardized(tamed, *split, plan.protocol, scale=scale, groups=plan.groups)
            for split in plan.splits
        ]
        if dataset.tested:
            final = standardized(
                tamed, plan.splits[0][0], everything[:0], "none", scale=scale, groups=plan.groups
            )
        else:
            final = replace(whole, parts={"train": replace(whole.train, groups=plan.groups)})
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
