"""One fit of a grid: its description, its result, and the planning of a model's fits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import signature
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError, check_count
from pca2vae.experiments import provenance, results
from pca2vae.experiments.previews import Preview
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.metrics.scores import score_splits
from pca2vae.models.common.base import Model
from pca2vae.support.files import to_json

# results.csv has a separate column for each of these, so its `settings` column leaves them out.
PARAMETERS_WITH_A_COLUMN = ("n_components", "random_state", "device", "precision")


class Goal(Protocol):
    """The part of a goal of `compare` that a fit uses.

    It is declared here, and not imported, so that editing a goal makes no DVC stage out of date.
    """

    def losses(self, scaled_model: ScaledModel) -> tuple[np.ndarray, np.ndarray]:
        """The loss of each held-out row, or NaN if it cannot be scored, and that of each column."""


class FitKey(NamedTuple):
    """What tells a fit from the others in its grid."""

    model: str
    k: int
    seed: int
    variation: str


@dataclass(frozen=True)
class Fit:
    """A model to be fitted at one K and one seed, and what to do with it afterwards."""

    model: str
    k: int
    seed: int
    variation: str  # the name of a set of changes to the model's settings
    estimator: Model  # not yet fitted
    data: Prepared
    fold: int = 0
    with_metrics: bool = True  # whether it gets a row of scores for each split
    most_train: int | None = None  # score at most this many of the training rows
    goal: Goal | None = None  # if given, it also gets a row with its score under this goal
    keep_model: bool = False  # whether its result holds the fitted model
    file: Path | None = None  # where to save the fitted model
    preview: Path | None = None  # where to save what the figures show of it

    @property
    def key(self) -> FitKey:
        """The fit's model, K, seed and variation."""
        return FitKey(self.model, self.k, self.seed, self.variation)

    @property
    def counts_for_verdict(self) -> bool:
        """Whether it is scored under a goal of `compare`."""
        return self.goal is not None

    @property
    def name(self) -> str:
        """The fit's name in messages and files, such as ``vae-k10-seed0``."""
        return results.fit_name(*self.key)

    def training_input(self) -> tuple[np.ndarray, Preprocessing, np.ndarray | None]:
        """The training rows in the units that the model needs, the map to those, and the groups."""
        train = self.data.train
        standardization = self.data.preprocessing
        preprocessing = standardization.for_model(train.X, self.estimator.data_range is not None)
        return preprocessing.convert(train.X, standardization), preprocessing, train.groups


@dataclass
class FitResult:
    """The scores of a fit, or the reason why it failed."""

    fit: Fit
    rows: list[dict[str, Any]] = field(default_factory=list)  # its rows of results.csv
    #: For each term of a network's loss, its name and its value in each epoch.
    history: list[tuple[str, list[float]]] = field(default_factory=list)
    losses: np.ndarray = field(default_factory=lambda: np.empty(0))  # under the fit's goal
    seconds_per_row: float = 0.0  # the time that it takes to encode a row
    truncated: bool = False  # whether a deadline cut its training short
    model: Model | None = None
    failure: str | None = None


def evaluate(fit: Fit, model: Model, fit_seconds: float, threads: int) -> FitResult:
    """Score ``model``, which is a fitted copy of ``fit.estimator``, and save its preview."""
    scaled_model = ScaledModel(model, fit.data)
    scores = score_splits(scaled_model, fit.most_train) if fit.with_metrics else []

    losses = np.empty(0)
    if fit.goal:
        losses, column_losses = fit.goal.losses(scaled_model)
        if np.isinf(losses).any():
            raise UserError("A held-out row overflows the model. Look for extreme values.")
        scores.append(results.verdict_row(fit.goal, losses) | {"column_losses": column_losses})

    # A network with `record_every` has recorded its error during training.
    for epoch, mse in getattr(model, "curve_", {}).items():
        scores.append({"split": "curve", "mse": mse, "epochs_run": epoch})

    if fit.preview:
        Preview.of(scaled_model).with_traversals(scaled_model).save(fit.preview)

    description = _describe(fit, model, fit_seconds, threads)
    return FitResult(
        fit,
        rows=[description | row for row in scores],
        history=scaled_model.history,
        losses=losses,
        seconds_per_row=scaled_model.seconds_per_row,
        model=model if fit.keep_model else None,
    )


def _describe(fit: Fit, model: Model, fit_seconds: float, threads: int) -> dict[str, Any]:
    """The columns of results.csv that all the rows of a fit share."""
    settings = model.get_params(deep=False)
    for name in PARAMETERS_WITH_A_COLUMN:
        settings.pop(name, None)
    return {
        **fit.key._asdict(),
        "fold": fit.fold,
        "protocol": fit.data.protocol,
        "data": fit.data.name,
        "resize": fit.data.schema.resize,
        "device": model.device_,
        "precision": model.precision_,
        "threads": threads,
        "epochs_run": len(model.history_) if hasattr(model, "history_") else None,
        "fit_seconds": round(fit_seconds, 2),
        "settings": to_json(settings),
        "versions": provenance.VERSIONS,
        "commit": provenance.commit(),
    }


def plan_fits(
    name: str,
    model: Callable[..., Model],
    settings: Mapping[str, Any],
    ks: Sequence[int],
    seeds: Sequence[int],
    data: Prepared,
    optional_settings: Mapping[str, Any] | None = None,
    variations: Mapping[str, Mapping[str, Any]] | None = None,
) -> list[Fit]:
    """One model's fits for each variation, K and seed, each checked against the data.

    Args:
        name: the model's name in the results.
        model: the estimator's class.
        settings: arguments of the estimator. It is an error if it does not take one of them.
        ks: the code sizes.
        seeds: the random states.
        data: what every fit is trained and scored on.
        optional_settings: arguments, such as the device, passed only if the estimator takes
            them and they are not None. They override ``settings``.
        variations: named sets of arguments, which override all others.
    """
    parameters = signature(model).parameters
    shape = {"image_shape": data.schema.image_shape, "channels": data.schema.channels}
    optional = {key: value for key, value in shape.items() if key not in settings}
    optional.update(optional_settings or {})
    variations = variations or {results.DEFAULT: {}}

    fits = []
    for variation, k, seed in product(variations, _distinct(ks), _distinct(seeds)):
        check_count("seed", seed, minimum=0)
        arguments = dict(settings)
        for key, value in (optional | {"random_state": seed}).items():
            if key in parameters and value is not None:
                arguments[key] = value
        arguments.update(variations[variation])

        unknown = sorted(arguments.keys() - parameters.keys())
        if unknown:
            raise UserError(f"{name} has no setting {unknown[0]}. It has: {', '.join(parameters)}.")
        estimator = model(n_components=k, **arguments)
        try:
            estimator.check(*data.train.X.shape)
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
        fits.append(Fit(name, k, seed, variation, estimator, data))
    return fits


def _distinct(values: Sequence[int]) -> list[int]:
    """The values in their order, without repeats."""
    return list(dict.fromkeys(values))
