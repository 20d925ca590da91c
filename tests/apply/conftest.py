import io

import numpy as np
import pandas as pd
import pytest

from pca2vae.data.prepared import prepare
from pca2vae.io import read


@pytest.fixture
def fit_and_save(tmp_path):
    """Fit a model to all rows of a file, with its preprocessing, and give the saved file's path."""

    def run(model, path, ignore=()):
        data = prepare(read(path, ignore=list(ignore)), "files")
        model.fit(data.train.X, preprocessing=data.preprocessing).save(tmp_path / "model")
        return tmp_path / "model"

    return run


@pytest.fixture
def cli_table(cli):
    """Run a command that must succeed, and give the table that it prints."""

    def run(*arguments):
        result = cli(*arguments)
        assert result.error is None
        return pd.read_csv(io.StringIO(result.out))

    return run


@pytest.fixture
def animals(rng):
    """Cats and dogs. The kind shows in the weight, the length and a flag."""
    is_dog = rng.random(200) < 0.5
    weight = np.where(is_dog, 50, 5) + rng.standard_normal(200)
    length = 2 * weight + rng.standard_normal(200)
    return pd.DataFrame(
        {
            "kind": np.where(is_dog, "dog", "cat"),
            "weight": weight.round(3),
            "barks": is_dog,
            "length": length.round(3),
        }
    )
