"""``experiments.prepare FILE [OVERRIDE ...]``: the stage that stores standardized data."""

import sys
from pathlib import Path

from omegaconf import DictConfig

from pca2vae.data.prepared import Prepared, prepare
from pca2vae.errors import without_traceback
from pca2vae.support.settings import compose, split_target


def from_settings(settings: DictConfig) -> Prepared:
    if settings.prepared:
        return Prepared.load(Path(settings.prepared))
    name, loader, arguments = split_target(settings.data)
    return prepare(
        loader(**arguments), name, settings.protocol, settings.holdout, settings.get("fold", 0)
    )


if __name__ == "__main__":
    with without_traceback():
        from_settings(compose(["~model", *sys.argv[2:]])).save(Path(sys.argv[1]))
