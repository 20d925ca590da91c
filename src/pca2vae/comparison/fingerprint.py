"""A hash of all that a comparison's results depend on, by which a run knows its own folder."""

import math
from collections.abc import Sequence
from typing import Any

from pca2vae.comparison import sizing
from pca2vae.comparison.candidates import LINEAR_MODELS
from pca2vae.comparison.settings import CompareSettings
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared
from pca2vae.experiments.fingerprint import fields_of, fingerprint
from pca2vae.experiments.fits import Fit
from pca2vae.support.settings import model_settings, read_config

# The fields of a dataset that say where it was read from. A file that has moved is the same data.
FIELDS_ON_ORIGIN = ("files", "source", "notes")
# The search for a verdict may fit these models even if they were not asked for.
SEARCHED_MODELS = (*LINEAR_MODELS, "masked")


def fingerprint_of(dataset: Dataset, settings: CompareSettings, fits: Sequence[Fit]) -> str:
    """The hash of the data, the settings, the configuration and the libraries' versions.

    Every field of ``settings`` counts, unless it is declared with ``field(compare=False)``.
    """
    folds = {fit.fold: fit.data for fit in fits}
    description = {
        "settings": settings,
        "dataset": fields_of(dataset, without=FIELDS_ON_ORIGIN),
        "folds": folds,
        "fits": {fit.name: fit.estimator for fit in fits},
        "searched": {name: _configuration(name, fits[0].data) for name in SEARCHED_MODELS},
        "defaults": read_config("compare"),
    }
    return fingerprint(description)


def _configuration(model: str, data: Prepared) -> list[Any]:
    """A model's file of settings, and its presets for data of this size."""
    n_rows, n_features = data.train.X.shape
    image_shape = data.schema.image_shape
    size = sizing.DataSize(n_rows, n_features, math.prod(image_shape[:2]) if image_shape else 0)
    batch_preset = sizing.batch_preset(model, size)
    preset = sizing.preset(model, size, batch_preset.get("batch_size"))
    return [model_settings(model), batch_preset, preset]
