"""The hash that tells whether a checkpoint belongs to a fit."""

import hashlib
from inspect import signature

import numpy as np
import torch

from pca2vae.models.common.base import Model
from pca2vae.support.files import to_json

# Change this when the arithmetic of training changes, so that older checkpoints are ignored.
TRAINING_VERSION = "0.1.0"
# At their defaults these settings stay out of the hash, so that checkpoints of format 1 match.
SETTINGS_AFTER_FORMAT_1 = (
    "annealed",
    "blend",
    "dropout",
    "output",
    "record_every",
    "short_run",
)


def fit_fingerprint(model: Model, X: np.ndarray, seed: int) -> str:
    """A hash of all that decides a fit's bits: the settings, the seed, the data and torch."""
    settings = model.get_params()
    parameters = signature(type(model)).parameters
    for name in SETTINGS_AFTER_FORMAT_1:
        if name in settings and settings[name] == parameters[name].default:
            del settings[name]
    settings["random_state"] = seed

    fit = [type(model).__name__, settings, model.device_, model.precision_, X.shape]
    digest = hashlib.sha256(to_json([fit, TRAINING_VERSION, torch.__version__]).encode())
    digest.update(X.data)
    if model.preprocessing_:
        digest.update(np.stack([model.preprocessing_.offset, model.preprocessing_.scale]).data)
    return digest.hexdigest()
