"""The DVC stage that splits and standardizes a data set, and stores the result.

Usage: ``python -m pca2vae.experiments.prepare FILE [OVERRIDE ...]``
"""

import sys
from pathlib import Path

from omegaconf import DictConfig

from pca2vae.data.prepared import Prepared, prepare
from pca2vae.errors import UserError, without_traceback
from pca2vae.support.settings import compose, split_target


def from_settings(settings: DictConfig) -> Prepared:
    """Load the prepared file that the settings name, or else prepare their data set."""
    if settings.prepared:
        data = Prepared.load(Path(settings.prepared))
        if settings.validation and "validation" not in data.splits:
            raise UserError(f"{settings.prepared} has no validation rows. Set prepared=null.")
        return data
    name, loader, arguments = split_target(settings.data)
    dataset = loader(**arguments)
    for note in dataset.notes:
        print(note)
    return prepare(
        dataset,
        name,
        settings.protocol,
        settings.holdout,
        settings.fold,
        settings.validation or 0,
        settings.scale,
    )


if __name__ == "__main__":
    with without_traceback():
        overrides = ["~model", *sys.argv[2:]]
        data = from_settings(compose(overrides))
        data.save(Path(sys.argv[1]))
