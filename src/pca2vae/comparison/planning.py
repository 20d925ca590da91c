"""Turning candidates into fits: each with its estimator, its settings and its fold."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from inspect import signature
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from pca2vae.comparison import sizing
from pca2vae.comparison.candidates import LINEAR_MODELS, UNTRANSFORMED, Candidate
from pca2vae.comparison.evaluation_setup import EvaluationSetup, defaults_for
from pca2vae.comparison.scaled_folds import ScaledFolds
from pca2vae.comparison.settings import CompareSettings
from pca2vae.comparison.transform_search import OnOtherScale
from pca2vae.data.prepared import Prepared
from pca2vae.errors import UserError
from pca2vae.experiments import results
from pca2vae.experiments.fits import Fit, plan_fits
from pca2vae.models.common.base import Model
from pca2vae.models.common.sklearn_adapter import SklearnAdapter
from pca2vae.support.files import to_json
from pca2vae.support.settings import model_config, model_names, read_config

# The `variation` of a fit that is made for the verdict alone, and of the fit to all rows.
TRIAL = "trial"
FINAL = "final"

MIN_WIDTH_PER_K = 2  # no hidden layer is narrower than so many times the largest K
FINAL_STEPS_FACTOR = 2  # the masked network's refit is one fit where the trials were many
PROBE_ROWS = 500  # on which a transformer without `n_components` shows the width of its output


@dataclass(frozen=True)
class ModelSpec:
    """An estimator's class, and its settings other than K and the seed."""

    estimator_class: Callable[..., Model]
    settings: Mapping[str, Any]


class FitPlanner:
    """Plans the fits of one comparison.

    ks: the sizes of the code at which the models of ``--models`` are fitted.
    model_names: the names of those models.
    external: those among them that are other libraries' transformers, by name.
    masked_linear_components: how many of the masked network's units start as the linear model's.
    """

    def __init__(self, settings: CompareSettings, setup: EvaluationSetup) -> None:
        self.settings = settings
        self.setup = setup
        self.external: dict[str, Any] = {}
        self.masked_linear_components: int | None = None
        self._defaults = defaults_for(setup.dataset.schema)
        self._specs: dict[str, ModelSpec] = {}
        self._supplied_ks: dict[str, int] = {}  # the `n_components` that estimators came with
        names = [self._register(model) for model in settings.models or self._defaults["models"]]
        self.model_names = list(dict.fromkeys(names))
        self.ks = _checked_ks(settings, setup, list(self._supplied_ks.values()))

    @property
    def network_names(self) -> list[str]:
        """The models of ``--models`` that are this package's networks."""
        others = {*LINEAR_MODELS, *self.external}
        return [name for name in self.model_names if name not in others]

    def requested_fits(self, out: Path | None) -> list[Fit]:
        """Each model of ``--models`` at each K and seed. Their files go into the folder ``out``."""
        return [
            self._requested_fit(Candidate(name, k), seed, out)
            for name in self.model_names
            for k in self._ks_of(name)
            for seed in range(self.settings.seeds)
        ]

    def trial(self, candidate: Candidate, repeat: int) -> Fit:
        """A fit that is scored under the goal, and then dropped."""
        setup = self.setup
        if candidate.model == UNTRANSFORMED:
            fit = self._fit_on_fold(candidate, repeat, setup.untransformed)
            fit = replace(fit, goal=OnOtherScale(setup.goal, setup.for_verdict.fold(fit.fold)))
        else:
            fit = replace(self._fit_on_fold(candidate, repeat, setup.for_verdict), goal=setup.goal)
        return replace(fit, variation=TRIAL, with_metrics=False)

    def final_fit(self, candidate: Candidate, file: Path | None) -> Fit:
        """The fit to all rows, which the user gets."""
        spec = self._spec(candidate.model)
        if candidate.model == "masked":
            steps = FINAL_STEPS_FACTOR * spec.settings["steps"]
            spec = replace(spec, settings={**spec.settings, "steps": steps})
        fit = self._fit(candidate, spec, 0, self.setup.for_verdict.refit_rows)
        return replace(fit, variation=FINAL, with_metrics=False, keep_model=True, file=file)

    def _requested_fit(self, candidate: Candidate, seed: int, out: Path | None) -> Fit:
        goal = self.setup.goal
        transformer = self.external.get(candidate.model)
        has_decoder = transformer is None or hasattr(transformer, "inverse_transform")
        if goal.needs_decoder and not has_decoder:
            raise UserError(
                f'{candidate.model} has no inverse_transform, so it serves goal="predict" alone.'
            )
        takes_the_test = goal.network_model is None and self.setup.has_held_out_rows
        file = None
        if out and transformer is None:
            file = results.model_path(out, candidate.model, candidate.k, seed)
        return replace(
            self._fit_on_fold(candidate, seed, self.setup.standardized),
            with_metrics=has_decoder,
            most_train=self._defaults["scored_training_rows"],
            goal=goal if takes_the_test else None,
            # The figures need the first seed. Without a folder, memory is the only place for all.
            keep_model=has_decoder and (seed == 0 or out is None),
            file=file,
        )

    def _fit_on_fold(self, candidate: Candidate, seed: int, scaled: ScaledFolds) -> Fit:
        fold = seed % len(scaled.cv.splits)
        fit = self._fit(candidate, self._spec(candidate.model), seed, scaled.fold(fold))
        return replace(fit, fold=fold)

    def _fit(self, candidate: Candidate, spec: ModelSpec, seed: int, data: Prepared) -> Fit:
        settings = spec.settings
        if candidate.model == "masked":
            settings = {"linear_components": self.masked_linear_components, **settings}
        (fit,) = plan_fits(
            candidate.model,
            spec.estimator_class,
            settings,
            [candidate.k],
            [seed],
            data,
            self.settings.model_settings,
        )
        return fit

    def _register(self, model: Any) -> str:
        """The name of an entry of ``models``. An estimator's own settings are noted under it."""
        if isinstance(model, str):
            return model
        if isinstance(model, Model):
            name = self._unused_name(_config_name(model))
            settings = {
                key: value for key, value in model.get_params().items() if value is not None
            }
            del settings["n_components"]
            self._specs[name] = ModelSpec(type(model), settings)
        else:
            name = self._unused_name(type(model).__name__)
            self.external[name] = model
            self._specs[name] = ModelSpec(SklearnAdapter, {"transformer": model})
        if k := self._chosen_k(model):
            self._supplied_ks[name] = k
        return name

    def _unused_name(self, name: str) -> str:
        """``name``, with underscores added until no other model has it."""
        if name in LINEAR_MODELS:  # the verdict knows these by name
            return name
        given_names = [model for model in self.settings.models or [] if isinstance(model, str)]
        while name in self._specs or name in given_names:
            name += "_"
        return name

    def _ks_of(self, name: str) -> list[int]:
        """An estimator that came with a K of its own is fitted at that, and at those of ``--k``."""
        if name not in self._supplied_ks:
            return self.ks
        transformer = self.external.get(name)
        if transformer is not None and not SklearnAdapter.k_parameter_names(transformer):
            return [self._supplied_ks[name]]  # its width cannot be changed
        return sorted({self._supplied_ks[name], *(self.settings.ks or [])})

    def _chosen_k(self, estimator: Any) -> int | None:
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

    def _spec(self, name: str) -> ModelSpec:
        if name == UNTRANSFORMED:
            name = self.setup.goal.linear_model
        if name not in self._specs:
            self._specs[name] = self._sized_spec(name)
        return self._specs[name]

    def _sized_spec(self, name: str) -> ModelSpec:
        """A file of conf/model/, sized to the data wherever it still has the class's defaults."""
        _, estimator_class, from_file = model_config(name)
        size = self._data_size()
        overrides = read_config("compare")["models"].get(name) or {}

        def with_preset(preset: sizing.Settings) -> sizing.Settings:
            preset = preset | overrides
            if preset.get("hidden") and name != "conv":  # whose `hidden` counts channels
                min_width = MIN_WIDTH_PER_K * max(self.ks)
                preset["hidden"] = [max(width, min_width) for width in preset["hidden"]]
            return from_file | _without_edited(preset, from_file, estimator_class)

        batch_preset = sizing.batch_preset(name, size)
        batch_size = with_preset(batch_preset).get("batch_size")
        settings = with_preset(batch_preset | sizing.preset(name, size, batch_size))
        return ModelSpec(estimator_class, settings)

    def _data_size(self) -> sizing.DataSize:
        n_rows, n_features = self.setup.for_verdict.fold(0).train.X.shape
        image_shape = self.setup.dataset.schema.image_shape
        n_pixels = math.prod(image_shape[:2]) if image_shape else 0
        return sizing.DataSize(n_rows, n_features, n_pixels)


def _without_edited(
    preset: sizing.Settings, from_file: sizing.Settings, estimator_class: Callable[..., Model]
) -> sizing.Settings:
    """The preset without the settings that the user has changed in the model's file."""
    parameters = signature(estimator_class).parameters
    unedited = {}
    for name, value in preset.items():
        default = parameters[name].default
        if to_json(from_file.get(name, default)) == to_json(default):  # a list equals a tuple
            unedited[name] = value
    return unedited


def _config_name(model: Model) -> str:
    """The name of the file of conf/model/ that makes this class, or else the class's name."""
    for name in model_names():
        _, estimator_class, _ = model_config(name)
        if estimator_class is type(model):
            return name
    return type(model).__name__


def _checked_ks(
    settings: CompareSettings, setup: EvaluationSetup, supplied_ks: list[int]
) -> list[int]:
    """Those of ``--k`` or the defaults, and those at which PCA must meet a supplied estimator."""
    n_rows, n_features = setup.smallest_training_shape
    n_columns = setup.dataset.values.shape[1]
    ks = sorted(set(settings.ks or _default_ks(n_rows, n_columns)))
    max_k = min(n_rows, n_features)
    if max(ks) > max_k:
        raise UserError(
            f"K={max(ks)} is too large for {n_rows:,} training rows of {n_features:,} features. "
            f"Pass --k with values from 1 to {max_k}."
        )
    return sorted({*ks, *(k for k in supplied_ks if k <= max_k)})


def _default_ks(n_rows: int, n_columns: int) -> list[int]:
    """A K to plot, a small one and a larger one."""
    if n_columns >= 200:
        ks = [2, 10, 50]
    elif n_columns >= 20:
        ks = [2, 5, 10]
    else:
        ks = [2, 3, n_columns // 2]
    return [max(1, min(k, n_columns - 1, n_rows - 1)) for k in ks]
