"""The models of a comparison, with settings for data of its size, from conf/."""

import math
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from pca2vae.comparison.request import Request
from pca2vae.data.prepared import Prepared
from pca2vae.errors import UserError
from pca2vae.experiments import results
from pca2vae.experiments.fits import Fit, plan_fits
from pca2vae.models.common.base import Model
from pca2vae.selection.rules import LINEAR
from pca2vae.selection.setup import Ground
from pca2vae.selection.sklearn_adapter import SklearnAdapter
from pca2vae.support.files import to_json
from pca2vae.support.settings import model_config, model_names, read_config


class Contenders:
    def __init__(self, request: Request, ground: Ground) -> None:
        self.request, self.ground, self.rules = request, ground, read_config("compare")
        rows, features = min(data.train.X.shape for data in ground.splits)
        self.ks = sorted(set(request.ks or _default_ks(rows, ground.dataset.values.shape[1])))
        if self.ks[-1] > min(rows, features):
            raise UserError(
                f"K={self.ks[-1]} is too large for {rows:,} training rows of {features:,} "
                "features. "
                f"Pass --k with values from 1 to {min(rows, features)}."
            )
        self.files: dict[str, tuple[Any, dict[str, Any]]] = {}
        self.foreign: dict[str, Any] = {}
        quoted_list = request.models or self.rules["data"][ground.kind]["models"]
        self.names = list(dict.fromkeys(map(self._named, quoted_list)))
        self.linear_components: int | None = None  # that the masked network begins with

    @property
    def networks(self) -> list[str]:
        return [name for name in self.names if name not in (*LINEAR, *self.foreign)]

    def table(self, out: Path | None) -> list[Fit]:
        """Each model that was asked for, at each K and with each seed."""
        goal = self.ground.goal
        judged = goal.name != "structure" and self.ground.folds.protocol != "none"
        most = self.rules["data"][self.ground.kind]["scored_training_rows"]
        fits = []
        for name in self.names:
            own = self.foreign.get(name)
            decodes = own is None or hasattr(own, "inverse_transform")
            if not decodes and goal.name != "predict":
                raise UserError(
                    f'{name} has no inverse_transform, so it serves goal="predict" alone.'
                )
            for k in self._ks_of(own):
                for seed in range(self.request.seeds):
                    fit = self.fit(name, k, seed)
                    file = results.model_path(out, *fit.key) if out and own is None else None
                    about = {
                        "with_metrics": decodes,
                        "most_train": most,
                        "goal": goal if judged else None,
                    }
                    fits.append(
                        replace(fit, **about, keep_model=decodes and not (out and seed), file=file)
                    )
        return fits

    def fit(
        self, name: str, k: int, seed: int, data: Prepared | None = None, final: bool = False
    ) -> Fit:
        fold = seed % len(self.ground.splits)
        data = data or self.ground.splits[fold]
        if name in self.foreign:
            kind, settings = SklearnAdapter, {"transformer": self.foreign[name]}
        else:
            kind, settings = self.files.get(name) or self.files.setdefault(name, self._suited(name))
        given = self.request.settings
        if name == "masked":
            settings = {"linear_components": self.linear_components} | settings
            settings["steps"] *= 2 if final else 1  # one fit, where the trials were many
        return replace(plan_fits(name, kind, settings, [k], [seed], data, given)[0], fold=fold)

    def _named(self, model: Any) -> str:
        if isinstance(model, str):
            return model
        name = type(model).__name__
        if isinstance(model, Model):  # one of ours, with the caller's own settings
            name = next((n for n in model_names() if model_config(n)[1] is type(model)), name)
        taken = (
            self.files.keys()
            | self.foreign.keys()
            | set(filter(lambda m: isinstance(m, str), self.request.models or []))
        )
        while name in taken and name not in LINEAR:
            name += "_"
        if isinstance(model, Model):
            settings = {
                n: v for n, v in model.get_params().items() if n != "n_components" and v is not None
            }
            self.files[name] = type(model), settings
        else:
            self.foreign[name] = model
        return name

    def _ks_of(self, transformer: Any) -> list[int]:
        if transformer is None or SklearnAdapter.sizes(transformer):
            return self.ks
        rows = np.nan_to_num(self.ground.splits[0].train.X[:500])
        return [clone(transformer).fit_transform(rows).shape[1]]  # it has a width of its own

    def _suited(self, name: str) -> tuple[Any, dict[str, Any]]:
        _, kind, settings = model_config(name)
        rows, features = self.ground.splits[0].train.X.shape
        pixels = math.prod((self.ground.dataset.schema.image_shape or [0])[:2])
        sizes = {"rows": rows, "features": features, "pixels": pixels, "cells": rows * features}

        def chosen(rule: Any) -> Any:
            if not isinstance(rule, dict):
                return rule
            ((size, cases),) = rule.items()
            if size == "steps":
                batch = settings["batch_size"] if isinstance(settings["batch_size"], int) else rows
                return max(2, math.ceil(chosen(cases) / math.ceil(rows / batch)))
            return chosen(cases[max(start for start in cases if start <= sizes[size])])

        for setting, rule in self.rules["models"].get(name, {}).items():
            default = signature(kind).parameters[setting].default
            edited = to_json(settings.get(setting, default)) != to_json(default)
            if not edited and (value := chosen(rule)) != "keep":
                widened = setting == "hidden" and value and name != "conv"
                settings[setting] = [max(w, 2 * self.ks[-1]) for w in value] if widened else value
        return kind, settings


def _default_ks(rows: int, columns: int) -> list[int]:
    ks = [2, 10, 50] if columns >= 200 else [2, 5, 10] if columns >= 20 else [2, 3, columns // 2]
    return [max(1, min(k, columns - 1, rows - 1)) for k in ks]
