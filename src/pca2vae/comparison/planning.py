"""Turning candidates into fits: each with its estimator, its settings and its fold."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import signature
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from pca2vae.comparison import results_folder, sizing
from pca2vae.comparison.evaluation_setup import EvaluationSetup, defaults_for
from pca2vae.comparison.losses import ALL_COLUMNS, LINEAR_MODELS, Candidate
from pca2vae.comparison.settings import CompareSettings
from pca2vae.data.prepared import Prepared
from pca2vae.errors import UserError, check_choice
from pca2vae.experiments import results
from pca2vae.experiments.fingerprint import fields_of, fingerprint
from pca2vae.experiments.fits import Fit, plan_fits
from pca2vae.models.common.base import Model
from pca2vae.models.common.sklearn_adapter import SklearnAdapter
from pca2vae.support.files import to_json
from pca2vae.support.flags import words
from pca2vae.support.settings import model_config, model_names, read_config

# The `variation` of a fit that is made for the verdict alone, and of the fit to all rows.
TRIAL = "trial"
FINAL = "final"

MAX_FACTORS = 128  # of factor analysis
MIN_WIDTH_PER_K = 2  # no hidden layer is narrower than so many times the largest K
FINAL_STEPS_FACTOR = 2  # the masked network's refit is one fit where the trials were many
PROBE_ROWS = 500  # on which a transformer without `n_components` shows the width of its output

Spec = tuple[Callable[..., Model], Mapping[str, Any]]  # a class, and its settings but K and seed


class FitPlanner:
    """Plans the fits of one comparison.

    ks: the sizes of the code at which the models of ``--models`` are fitted.
    requested: each of those models at each K, for each seed.
    network_names, external: those that are our networks, and other libraries' transformers.
    masked_linear_components: how many of the masked network's units start as the linear model's.
    fingerprint: the hash by which a run knows that a folder of results is its own.
    """

    def __init__(self, settings: CompareSettings, setup: EvaluationSetup) -> None:
        self.settings = settings
        self.setup = setup
        self.largest_k = min(setup.smallest_training_shape)
        self.external: dict[str, Any] = {}
        self.masked_linear_components: int | None = None
        self._defaults = defaults_for(setup.dataset.schema)
        self._specs: dict[str, Spec] = {}
        self._own_ks: dict[str, list[int]] = {}  # of estimators that came with `n_components`

        models: Any = self._defaults["models"] if settings.models is None else settings.models
        if isinstance(models, str):
            models = words(models)
        elif hasattr(models, "transform"):
            models = [models]
        names = list(dict.fromkeys(self._register(model, models) for model in models or [""]))
        self.network_names = [n for n in names if n not in (*LINEAR_MODELS, *self.external)]
        self.ks = self._checked_ks()
        self.requested_candidates = [
            Candidate(name, k) for name in names for k in self._own_ks.get(name, self.ks)
        ]
        self.requested = {
            (candidate, seed): self._requested_fit(candidate, seed)
            for candidate in self.requested_candidates
            for seed in range(settings.seeds)
        }
        self.fingerprint = self._fingerprint()

    def trial(self, candidate: Candidate, repeat: int) -> Fit:
        """A fit that is scored under the goal: one of ``--models``, or one that is then dropped."""
        requested = self.requested.get((candidate, repeat))
        if requested and requested.counts_for_verdict:
            return requested
        goal = self.setup.goal
        fitted = candidate
        if candidate == ALL_COLUMNS:  # the linear model, with all the numbers that it can use
            fitted = Candidate(goal.linear_model, min(MAX_FACTORS, self.largest_k - 1))
        fold = repeat % len(self.setup.cv.splits)
        fit = self._fit(fitted, repeat, self.setup.for_verdict.fold(fold))
        model, k = candidate
        return replace(
            fit, model=model, k=k, variation=TRIAL, fold=fold, goal=goal, with_metrics=False
        )

    def final_fit(self, candidate: Candidate, kept: tuple[int, ...]) -> Fit:
        """The fit to all rows, which the user gets."""
        data = self.setup.for_verdict.refit_rows
        data = replace(data, preprocessing=replace(data.preprocessing, kept=kept))
        fit = self._fit(candidate, 0, data)
        if candidate.model == "masked":
            fit.estimator.set_params(steps=FINAL_STEPS_FACTOR * fit.estimator.steps)
        out = self.settings.folder
        is_ours = candidate.model not in self.external
        file = out / results_folder.MODEL if out and is_ours else None
        return replace(fit, variation=FINAL, with_metrics=False, keep_model=True, file=file)

    def _requested_fit(self, candidate: Candidate, seed: int) -> Fit:
        goal = self.setup.goal
        out = self.settings.folder
        transformer = self.external.get(candidate.model)
        has_decoder = transformer is None or hasattr(transformer, "inverse_transform")
        if not has_decoder and goal.name != "predict":
            raise UserError(
                f'{candidate.model} has no inverse_transform, so it serves goal="predict" alone.'
            )
        fold = seed % len(self.setup.cv.splits)
        return replace(
            self._fit(candidate, seed, self.setup.standardized.fold(fold)),
            fold=fold,
            with_metrics=has_decoder,
            most_train=self._defaults["scored_training_rows"],
            goal=goal if goal.network_model is None and self.setup.has_held_out_rows else None,
            # The figures need the first seed. Without a folder, memory is the only place for all.
            keep_model=has_decoder and (seed == 0 or out is None),
            file=results.model_path(out, *candidate, seed) if out and transformer is None else None,
        )

    def _fit(self, candidate: Candidate, seed: int, data: Prepared) -> Fit:
        name, k = candidate
        if name not in self._specs:
            self._specs[name] = self._sized_spec(name)
        model, settings = self._specs[name]
        if name == "masked":
            settings = {"linear_components": self.masked_linear_components, **settings}
        (fit,) = plan_fits(name, model, settings, [k], [seed], data, self.settings.training)
        return fit

    def _sized_spec(self, name: str) -> Spec:
        """A file of conf/model/, sized to the data wherever it still has the class's defaults."""
        _, model, settings = model_config(name)
        fold = self.setup.for_verdict.fold(0)
        n_rows, n_features = fold.train.X.shape
        preset = sizing.preset(name, sizing.DataSize.of(n_rows, n_features, fold.schema))
        preset |= read_config("compare")["models"].get(name) or {}
        if preset.get("hidden") and name != "conv":  # whose `hidden` counts channels
            min_width = MIN_WIDTH_PER_K * max(self.ks)
            preset["hidden"] = [max(width, min_width) for width in preset["hidden"]]
        for key, value in preset.items():
            default = signature(model).parameters[key].default
            if to_json(settings.get(key, default)) == to_json(default):  # a list equals a tuple
                settings[key] = value
        return model, settings

    def _register(self, model: Any, all_models: list[Any]) -> str:
        """The name of an entry of ``models``. An estimator's own settings are noted under it."""
        if not hasattr(model, "transform"):
            check_choice("model", model, model_names())
            return model
        names = (name for name in model_names() if model_config(name).factory is type(model))
        name = next(names, None) if isinstance(model, Model) else None
        name = name or type(model).__name__
        while name not in LINEAR_MODELS and (name in self._specs or name in all_models):
            name += "_"  # but the verdict knows the linear models by name
        if isinstance(model, Model):
            settings = {key: each for key, each in model.get_params().items() if each is not None}
            del settings["n_components"]
            self._specs[name] = (type(model), settings)
        else:
            self.external[name] = model
            self._specs[name] = (SklearnAdapter, {"transformer": model})
        if k := self._own_k(model):
            can_change = bool(SklearnAdapter.k_parameter_names(model))
            self._own_ks[name] = sorted({k, *self.settings.ks}) if can_change else [k]
        return name

    def _own_k(self, estimator: Any) -> int | None:
        """The size of a supplied estimator's code. None if its ``n_components`` is the default."""
        for name in SklearnAdapter.k_parameter_names(estimator):
            parameters = estimator.get_params()
            step_name, _, _ = name.rpartition("__")
            owner = parameters[step_name] if step_name else estimator
            if parameters[name] == signature(type(owner)).parameters["n_components"].default:
                return None
            if isinstance(parameters[name], Integral):
                return int(parameters[name])
        # It has no such setting, or one such as a share of the variance.
        X = np.nan_to_num(self.setup.for_verdict.fold(0).train.X[:PROBE_ROWS])
        return clone(estimator).fit_transform(X).shape[1]

    def _checked_ks(self) -> list[int]:
        """Those of ``--k`` or three defaults, and those at which PCA meets a supplied estimator."""
        n_rows, n_features = self.setup.smallest_training_shape
        n_columns = self.setup.dataset.values.shape[1]
        # A K to plot, a small one and a larger one.
        defaults = sizing.by_size(
            n_columns, {0: [2, 3, n_columns // 2], 20: [2, 5, 10], 200: [2, 10, 50]}
        )
        ks = self.settings.ks or [max(1, min(k, n_columns - 1, n_rows - 1)) for k in defaults]
        if max(ks) > self.largest_k:
            raise UserError(
                f"K={max(ks)} is too large for {n_rows:,} training rows of {n_features:,} "
                f"features. Pass --k with values from 1 to {self.largest_k}."
            )
        own_ks = [k for each in self._own_ks.values() for k in each if k <= self.largest_k]
        return sorted({*ks, *own_ks})

    def _fingerprint(self) -> str:
        """The hash of the data, the settings, and the source of the models and of this folder."""
        dataset = self.setup.dataset
        searched = ["pca", "ppca", *(["masked"] if self.network_names else [])]
        return fingerprint(
            self.settings,
            fields_of(dataset, without=("files", "source", "notes")),  # a file may be moved
            self.setup.cv.splits,
            [(fit.name, fit.estimator) for fit in self.requested.values()],
            [model_config(name) for name in searched],
            read_config("compare"),
            [path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("[!.]*.py"))],
        )
