"""Samples of a table have its columns' distributions and its rank correlations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from project import ROOT

import pca2vae
from pca2vae.data import ranges
from pca2vae.data.prepared import prepare
from pca2vae.io import read

MODELS = [
    pca2vae.PCA(1),
    pca2vae.FactorAnalysis(1, whiten=False),
    pca2vae.MaskedAutoencoder(1, (16,), steps=30),
    pca2vae.VAE(1, (16,), 10, likelihood="bernoulli"),
]


@pytest.fixture
def patients(rng):
    """Skewed counts, a rare flag, a category, a column on its own, a constant one, and gaps."""
    illness = rng.standard_normal(600)
    frame = pd.DataFrame(
        {
            "visits": rng.poisson(np.exp(1.5 * illness)),
            "cost": np.exp(illness + rng.standard_normal(600)).round(2),
            "admitted": (illness + rng.normal(0, 0.5, 600) > 1.3).astype(int),
            "height": rng.normal(170, 9, 600).round(1),
            "site": 7,
            "health": pd.cut(illness, [-9, -1, 1.5, 9], labels=["good", "fair", "poor"]),
        }
    )
    frame.loc[::20, ["cost", "health"]] = np.nan
    return frame


@pytest.fixture
def sample_of(cli_table, tmp_path):
    def run(model, frame, n, *flags, **options):
        data = prepare(read(frame), "files", **options)
        units = data.preprocessing.for_model(data.train.X, model.data_range is not None)
        model.fit(units.convert(data.train.X, data.preprocessing), preprocessing=units)
        model.save(tmp_path / "model")
        return cli_table("sample", tmp_path / "model", "-n", n, *flags).drop(columns="name")

    return run


def mean_difference_of_rank_correlations(first, second):
    difference = pd.get_dummies(first).corr("spearman") - pd.get_dummies(second).corr("spearman")
    return np.nanmean(difference.abs())


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_spreads_shares_and_correlations_are_the_datas_whatever_the_model(
    sample_of, patients, model
):
    samples = sample_of(model, patients, 1200)
    for name in patients:
        assert set(samples[name]) <= set(patients[name].dropna())
    assert_allclose(samples.std(numeric_only=True), patients.std(numeric_only=True), rtol=0.05)
    assert samples.admitted.mean() == pytest.approx(patients.admitted.mean(), abs=0.005)
    shares = patients.health.value_counts(normalize=True).to_dict()
    assert samples.health.value_counts(normalize=True).to_dict() == pytest.approx(shares, abs=0.005)
    assert mean_difference_of_rank_correlations(samples, patients) < 0.03


def test_a_network_keeps_a_curve_that_no_correlation_shows(sample_of, rng):
    x = rng.uniform(-1, 1, 500)
    frame = pd.DataFrame({"x": x, "copy": x, "y": x**2}) + rng.normal(0, 0.02, (500, 3))
    samples = sample_of(pca2vae.MaskedAutoencoder(1, (32, 32), steps=200), frame, 500)
    assert samples.y.corr(samples.x**2) > 0.9


def test_a_wide_table_of_counts_gets_its_correlations_from_the_model_and_the_totals(
    sample_of, rng, monkeypatch
):
    monkeypatch.setattr(ranges, "MAX_CORRELATED_FEATURES", 0)
    rates = rng.lognormal(2, 0.5, (2, 20))[rng.integers(2, size=400)]
    frame = pd.DataFrame(rng.poisson(rates * rng.lognormal(0, 0.7, (400, 1)))).add_prefix("gene")
    samples = sample_of(pca2vae.FactorAnalysis(2), frame, 1000, scale="counts")
    assert mean_difference_of_rank_correlations(samples, frame) < 0.07


def test_a_few_samples_follow_the_seed(sample_of, patients):
    first, again, other = (sample_of(MODELS[0], patients, 2, "--seed", seed) for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("name", ["format-2/pca", "format-3/ppca", "format-3/masked"])
def test_a_file_without_the_distributions_is_sampled_with_a_warning(cli, name):
    done = cli("sample", ROOT / f"tests/reference/{name}.safetensors", "-n", "5")
    assert len(done.out.splitlines()) == 1 + 5
    assert "does not hold its columns' distributions" in done.err
