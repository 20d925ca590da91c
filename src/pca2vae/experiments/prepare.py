"""The DVC stage that splits and standardizes a data set, and stores the result.

Usage: ``python -m pca2vae.experiments.prepare FILE [OVERRIDE ...]``
"""

import sys
from pathlib import Path

from omegaconf import DictConfig

from pca2vae.data.prepared import Prepared, prepare
from pca2vae.errors import without_traceback
from pca2vae.support.settings import compose, split_target


def from_settings(settings: DictConfig) -> Prepared:
    """Load the prepared file that the settings name, or else prepare their data set."""
    if settings.prepared:
        return Prepared.load(Path(settings.prepared))
    name, loader, arguments = split_target(settings.data)
    dataset = loader(**arguments)
    return prepare(dataset, name, settings.protocol, settings.holdout, settings.get("fold", 0))


if __name__ == "__main__":
    with without_traceback():
        overrides = ["~model", *sys.argv[2:]]
        data = from_settings(compose(overrides))
        data.save(Path(sys.argv[1]))
