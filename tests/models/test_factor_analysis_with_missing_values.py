"""Factor analysis recovers a planted model from rows with missing values."""

import numpy as np
import pandas as pd
from known_tables import linear_table
from numpy.testing import assert_allclose

from pca2vae import FactorAnalysis
from pca2vae.data.prepared import prepare
from pca2vae.io import read


def test_probabilistic_pca_recovers_a_planted_model_through_gaps_and_predicts_as_a_gaussian(rng):
    weights = rng.standard_normal((2, 8))
    noise = np.linspace(0.05, 1, 8)
    whole = rng.standard_normal((4000, 2)) @ weights + np.sqrt(noise) * rng.standard_normal(
        (4000, 8)
    )
    model = FactorAnalysis(2).fit(np.where(rng.random(whole.shape) < 0.2, np.nan, whole))
    covariance = model.components_.T @ model.components_ + np.diag(model.noise_variance_)
    assert_allclose(covariance, weights.T @ weights + np.diag(noise), atol=0.1, rtol=0.06)
    assert_allclose(model.noise_variance_, noise, atol=0.08)
    row = np.where(np.arange(8) < 3, np.nan, whole[:1])
    expected = covariance[:3, 3:] @ np.linalg.solve(
        covariance[3:, 3:], (whole[0] - model.mean_)[3:]
    )
    assert_allclose(
        model.inverse_transform(model.transform(row))[0, :3], model.mean_[:3] + expected
    )


def test_gaps_in_a_category_with_rare_levels_leave_the_linear_model_sound(rng):
    frame = pd.DataFrame(linear_table(rng, 6000, columns=4, rank=1), columns=list("abcd"))
    frame["kind"] = [f"level {n}" for n in rng.zipf(2, 6000).clip(max=60)]
    data = prepare(read(frame.mask(rng.random(frame.shape) < 0.3)), "files")
    model = FactorAnalysis(1).fit(data.train.X, preprocessing=data.preprocessing)
    variances = np.square(model.components_[0]) + model.noise_variance_
    assert_allclose(variances[4:].sum(), 1, atol=1.0)
    assert np.abs(model.components_[0, 4:]).max() < 0.1  # the category is unrelated to the rest
