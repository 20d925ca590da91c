"""PCA's error on unseen people, against the number of people that it is fitted to.

Fewer people are also fewer photos, so each training set has a control: as many photos, drawn from
all the training people. Within a fold, every fit has the same test photos and the same scaling.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.data.prepared import Prepared, prepare
from pca2vae.errors import without_traceback
from pca2vae.experiments import provenance, results
from pca2vae.models.pca import PCA
from pca2vae.support.cache import caching
from pca2vae.support.settings import compose, split_target

OUT = Path("outputs/studies/fits/learning_curve/results.csv")

# The kinds of training set.
FEWER_PEOPLE = "fewer people"
FEWER_PHOTOS = "fewer photos"
WITH_TEST_PHOTOS = "with the test photos"


class TrainingSet(NamedTuple):
    """Standardized photos, and how they were chosen."""

    kind: str
    people: int  # for a control, those of the training set that it is the control of
    X: np.ndarray


def training_sets(
    data: Prepared, shares: Sequence[float], draws: int, generator: np.random.Generator
) -> Iterator[TrainingSet]:
    """Random shares of the training people with their controls, all of them, and then everyone."""
    train = data.train
    people = np.unique(np.asarray(train.labels))
    for share in shares:
        count = max(1, round(share * len(people)))
        for _ in range(draws):
            chosen_people = generator.choice(people, count, replace=False)
            photos = train.X[np.isin(np.asarray(train.labels), chosen_people)]
            yield TrainingSet(FEWER_PEOPLE, count, photos)
            control_rows = generator.choice(len(train.X), len(photos), replace=False)
            yield TrainingSet(FEWER_PHOTOS, count, train.X[control_rows])
    yield TrainingSet(FEWER_PEOPLE, len(people), train.X)
    yield TrainingSet(FEWER_PHOTOS, len(people), train.X)

    test = data.splits["test"]
    everyone = len(people) + len(np.unique(np.asarray(test.labels)))
    yield TrainingSet(WITH_TEST_PHOTOS, everyone, np.concatenate([train.X, test.X]))


def pca_errors(train: np.ndarray, test: np.ndarray, ks: Sequence[int]) -> dict[int, float]:
    """PCA's MSE on ``test``, at each K that the training rows are enough for."""
    with caching([train]):  # every K shares one decomposition
        return {k: -PCA(k).fit(train).score(test) for k in ks if k < len(train)}


def main(overrides: Sequence[str]) -> None:
    """Write the error of each fit."""
    settings = compose(["~model", "experiment=people", "study=learning_curve", *overrides])
    name, load, arguments = split_target(settings.data)
    dataset = load(**arguments)
    generator = np.random.default_rng(settings.seed)

    rows = []
    for fold in range(round(1 / settings.holdout)):
        data = prepare(dataset, name, settings.protocol, settings.holdout, fold)
        for kind, people, X in training_sets(data, settings.shares, settings.draws, generator):
            for k, mse in pca_errors(X, data.splits["test"].X, settings.k).items():
                rows.append({"k": k, "training": kind, "people": people, "fold": fold, "mse": mse})
    origin = {
        "precision": "float64",
        "versions": provenance.VERSIONS,
        "commit": provenance.commit(),
    }
    results.write_csv(OUT, pd.DataFrame(rows).assign(**origin))


if __name__ == "__main__":
    with without_traceback():
        main(sys.argv[1:])
