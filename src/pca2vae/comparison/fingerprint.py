"""A hash of all that a comparison's results depend on, by which a run knows its own folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.experiments.fits import VERSIONS, Fit
from pca2vae.selection.settings import CompareSettings
from pca2vae.support.files import to_json
from pca2vae.support.settings import read_config


def fingerprint_of(dataset: Dataset, settings: CompareSettings, fits: Sequence[Fit]) -> str:
    """The hash of the data, the settings, the configuration and the libraries' versions."""
    description = {
        "versions": VERSIONS,
        "fits": [(fit.name, fit.estimator.get_params()) for fit in fits],
        "goal": settings.goal,
        "scale": settings.scale,
        "ks": settings.ks,
        "holdout": settings.holdout,
        "budget": settings.budget,
        "model_settings": settings.model_settings,
        "configuration": repr([read_config("compare"), read_config("model/masked")]),
        "schema": asdict(dataset.schema),
        "labels": dataset.labels,
        "groups": dataset.groups,
        "times": dataset.times,
        "n_test_rows": dataset.n_test_rows,
        "impute_mean": dataset.impute_mean,
    }
    digest = hashlib.sha256(to_json(description).encode())
    digest.update(np.ascontiguousarray(dataset.values).data)
    return digest.hexdigest()
