"""The refit to all rows, and the fits of --models that follow the verdict."""

import json

import numpy as np
import pandas as pd
import pytest

from pca2vae import compare, load
from pca2vae.comparison.planning import FINAL
from pca2vae.errors import UserError
from pca2vae.experiments.runner import FitRunner

QUICK = ["--models", "ae", "--k", "2", "--seeds", "1", "--holdout", "0.3", "--transform", "none"]


@pytest.fixture
def curved(tmp_path, rng):
    position = rng.uniform(-3, 3, (400, 1))
    values = np.sin(position * np.linspace(0.5, 2, 6) + range(6)) + rng.normal(0, 0.05, (400, 6))
    pd.DataFrame(values).add_prefix("x").to_csv(tmp_path / "curved.csv", index=False)
    return tmp_path / "curved.csv"


def test_verdict_only_skips_the_fits_that_do_not_decide(curved):
    settings = {"models": "ae", "k": 2, "seeds": 1, "holdout": 0.3, "epochs": 1}
    whole = compare(curved, **settings)
    short = compare(curved, **settings, verdict_only=True)
    assert set(whole.results.model) - set(short.results.model) == {"ae"}
    assert repr(short) == repr(whole)


def test_a_verdict_is_withdrawn_if_its_model_cannot_be_refitted(cli, curved, tmp_path, monkeypatch):
    train = FitRunner._train

    def fail_on_all_rows(runner, fits, *arguments):
        if (fits[0].model, fits[0].variation) == ("masked", FINAL):
            return [UserError("It diverged.")]
        return train(runner, fits, *arguments)

    monkeypatch.setattr(FitRunner, "_train", fail_on_all_rows)
    out = tmp_path / "out"
    done = cli("compare", curved, "--out", out, "--epochs", "8", *QUICK)
    assert "Recommendation: undecided." in done.out
    assert "It diverged." in done.out
    assert json.loads((out / "verdict.json").read_text())["verdict"] == "undecided"
    assert type(load(out / "model.safetensors")).__name__ == "FactorAnalysis"
