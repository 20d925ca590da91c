"""One fit of a grid: what is to be fitted, and what came of it."""

import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import signature
from itertools import product
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import sklearn
import torch

from pca2vae import __version__
from pca2vae.data.prepared import Prepared
from pca2vae.errors import UserError, check_count
from pca2vae.experiments import results
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.metrics.scores import score
from pca2vae.models.common.base import Model
from pca2vae.support.files import to_json

VERSIONS = (
    f"pca2vae {__version__}, torch {torch.__version__}, scikit-learn {sklearn.__version__}, "
    f"numpy {np.__version__}, python {platform.python_version()}"
)


class Goal(Protocol):
    """What a fit needs of `compare`'s goals. An edit to those then reruns no study."""

    def losses(self, scaled_model: ScaledModel) -> np.ndarray: ...


@dataclass(frozen=True)
class Fit:
    model: str
    k: int
    seed: int
    variation: str
    estimator: Model  # unfitted
    data: Prepared
    fold: int = 0
    with_metrics: bool = True  # it gets a row of scores for each split,
    most_train: int | None = None  # from so many of the training rows
    goal: Goal | None = None  # it is judged by this, and gets a row for that
    keep_model: bool = False  # the fitted model is wanted afterwards,
    file: Path | None = None  # and is saved here

    @property
    def key(self) -> tuple[str, int, int, str]:
        return self.model, self.k, self.seed, self.variation

    @property
    def name(self) -> str:
        return results.fit_name(*self.key)

    def outcome(self, model: Model, seconds: float) -> "FitResult":
        scaled_model, losses = ScaledModel(model, self.data), np.empty(0)
        scores = score(scaled_model, self.most_train) if self.with_metrics else []
        if self.goal:
            losses = self.goal.losses(scaled_model)
            if np.isinf(losses).any():
                raise UserError("A held-out row overflows the model. Look for extreme values.")
            scores.append(results.verdict_row(self.goal, losses))
        settings = model.get_params(deep=False)
        for own_column in ("n_components", "random_state", "device", "precision"):
            settings.pop(own_column, None)
        shared = {
            **dict(zip(("model", "k", "seed", "variation"), self.key, strict=True)),
            "fold": self.fold,
            "protocol": self.data.protocol,
            "data": self.data.name,
            "resize": self.data.schema.resize,
            "device": model.device_,
            "precision": model.precision_,
            "threads": torch.get_num_threads(),
            "epochs_run": len(model.history_) if hasattr(model, "history_") else None,
            "fit_seconds": round(seconds, 2),
            "settings": to_json(settings),
            "versions": VERSIONS,
        }
        curve = getattr(model, "curve_", {}).items()
        scores += [{"split": "curve", "mse": mse, "epochs_run": epoch} for epoch, mse in curve]
        rows = [shared | row for row in scores]
        return FitResult(
            self,
            rows,
            losses,
            scaled_model.seconds_per_row,
            model=model if self.keep_model else None,
        )


@dataclass
class FitResult:
    fit: Fit
    rows: list[dict[str, Any]] = field(default_factory=list)
    losses: np.ndarray = field(default_factory=lambda: np.empty(0))  # under the fit's goal
    seconds_per_row: float = 0.0  # to encode
    truncated: bool = False  # a deadline cut its training short
    model: Model | None = None
    failure: str | None = None


def plan_fits(
    name: str,
    model: Callable[..., Model],
    settings: Mapping[str, Any],
    ks: Sequence[int],
    seeds: Sequence[int],
    data: Prepared,
    where_known: Mapping[str, Any] | None = None,
    variations: Mapping[str, Mapping[str, Any]] | None = None,
) -> list[Fit]:
    """One model's fits, checked against the data.

    ``where_known`` holds settings, such as the device, that only some models take.
    """
    known = signature(model).parameters
    shape = {"image_shape": data.schema.image_shape, "channels": data.schema.channels}
    offered = {n: v for n, v in shape.items() if n not in settings} | dict(where_known or {})
    variations = variations or {results.DEFAULT: {}}
    fits = []
    for variation, k, seed in product(variations, dict.fromkeys(ks), dict.fromkeys(seeds)):
        check_count("seed", seed, minimum=0)
        extra = {**offered, "random_state": seed}.items()
        arguments = {**settings, **{n: v for n, v in extra if n in known and v is not None}}
        arguments |= variations[variation]
        if unknown := sorted(arguments.keys() - known.keys()):
            raise UserError(f"{name} has no setting {unknown[0]}. It has: {', '.join(known)}.")
        estimator = model(n_components=k, **arguments)
        try:
            estimator.check(*data.train.X.shape)
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
        fits.append(Fit(name, k, seed, variation, estimator, data))
    return fits
