"""The scores of a fitted model on each split."""

import numpy as np
import pytest
from project import fitted

from pca2vae import VAE, FactorAnalysis
from pca2vae.data import digits
from pca2vae.data.prepared import prepare
from pca2vae.data.preprocessing import chunks
from pca2vae.experiments.fits import plan_fits
from pca2vae.metrics import scaled_model
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.metrics.scores import score_splits
from pca2vae.models.common import neural


@pytest.fixture(scope="module")
def data():
    return prepare(digits.load([8, 8], "none", 120), "digits", "random")


def chunks_of_seven_rows(count, *_, **__):
    return chunks(count, 1, cells=7)


def test_scores_do_not_depend_on_the_evaluation_batch(data, monkeypatch):
    model = VAE(3, hidden=(16,), epochs=30).fit(data.train.X)
    in_one_batch = score_splits(ScaledModel(model, data))
    monkeypatch.setattr(neural, "EVALUATION_CELLS", 7 * neural.MIN_ROW_CELLS)
    monkeypatch.setattr(scaled_model, "chunks", chunks_of_seven_rows)
    in_small_batches = score_splits(ScaledModel(model, data))
    for scores, expected in zip(in_small_batches, in_one_batch, strict=True):
        assert scores.pop("split") == expected.pop("split")
        assert scores == pytest.approx(expected, rel=1e-5)


def test_a_bernoulli_vae_is_scored_in_standardized_units(data):
    fits = plan_fits("vae", VAE, {"likelihood": "bernoulli", "epochs": 3}, [2], [0], data)
    results, (model,) = fitted(fits)
    pixels = data.preprocessing.inverse_transform(data.train.X)
    reconstructed = 16 * model.inverse_transform(model.transform((pixels / 16).clip(0, 1)))
    scale = np.where(data.preprocessing.scale > 0, data.preprocessing.scale, np.inf)
    assert results.mse[0] == pytest.approx(np.mean(((reconstructed - pixels) / scale) ** 2))


@pytest.mark.parametrize("masks_at_once", [1, 2, 3])
def test_a_hidden_value_is_predicted_by_its_conditional_mean(data, masks_at_once, monkeypatch):
    X = data.splits["test"].X
    model = FactorAnalysis(4).fit(data.train.X)
    group_of_feature = np.arange(X.shape[1]) % 3
    masks = [np.broadcast_to(group_of_feature == group, X.shape) for group in range(3)]
    monkeypatch.setattr(scaled_model, "CELLS_ENCODED_AT_ONCE", masks_at_once * X.size)
    predicted = ScaledModel(model, data).predict_hidden(X, masks)

    covariance = model.components_.T @ model.components_ + np.diag(model.noise_variance_)
    for group in range(3):
        hidden = group_of_feature == group
        seen = ~hidden
        weights = np.linalg.solve(covariance[seen][:, seen], covariance[seen][:, hidden])
        expected = model.mean_[hidden] + (X - model.mean_)[:, seen] @ weights
        np.testing.assert_allclose(predicted[:, hidden], expected, atol=1e-4)
