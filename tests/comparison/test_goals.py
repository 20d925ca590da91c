"""The goals predict and outliers."""

import numpy as np
import pandas as pd
import pytest
from known_tables import PCA_ONLY, linear_table
from sklearn.decomposition import KernelPCA
from sklearn.manifold import Isomap
from sklearn.metrics import roc_auc_score

from pca2vae import PCA, compare
from pca2vae.comparison.other_goals import auc_losses
from pca2vae.comparison.reporting import verdict_record

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_prediction_finds_the_components_that_hold_the_label_and_never_shows_it_to_the_reducer(rng):
    values = linear_table(rng, 300)
    frame = (
        pd.DataFrame(values)
        .add_prefix("x")
        .assign(
            y=np.where(
                PCA(3).fit_transform(values).sum(axis=1) + 0.3 * rng.standard_normal(300) > 0,
                "up",
                "down",
            )
        )
    )
    result = compare(frame, label="y", goal="predict", **PCA_ONLY)
    assert result.k <= 4
    assert verdict_record(result._findings)["score"] > 0.85
    assert "no reduction" in set(result.results.model)
    assert "y" not in result.pipeline[0].preprocessing.schema.columns


def test_no_reduction_wins_where_the_label_lies_in_the_faintest_direction(rng):
    shared, faint = rng.standard_normal((2, 300))
    values = np.column_stack([shared + 0.1 * faint, shared - 0.1 * faint, rng.standard_normal(300)])
    result = compare(values, label=faint, goal="predict", **PCA_ONLY)
    assert result.verdict == "none"
    assert "Keeping all columns wins" in repr(result)


def test_a_neighbour_distance_is_said_to_win_where_outliers_lie_along_the_main_axes(rng):
    values = rng.standard_normal((300, 1)) + 0.2 * rng.standard_normal((300, 4))
    odd = np.arange(300) % 20 == 0
    values[odd] += rng.choice([-6, 6], (15, 1))
    result = compare(values, label=odd, goal="outliers", **PCA_ONLY)
    assert result.verdict == "none"
    assert any(
        f"{name} wins" in repr(result) for name in ("A neighbour distance", "An isolation forest")
    )


def test_another_transformer_can_win_and_is_never_called_a_network(rng):
    angle = rng.uniform(0, 7, 300)
    outer = rng.random(300) < 0.5
    rings = (
        np.column_stack([np.cos(angle), np.sin(angle), rng.normal(0, 0.01, 300)])
        * np.where(outer, 3, 0.5)[:, None]
    )
    kernel = KernelPCA(kernel="rbf", gamma=1)
    result = compare(
        rings, label=outer, goal="predict", scale="shared", k=2, models=["pca", kernel]
    )
    assert (result.model, result.verdict) == ("KernelPCA", "undecided")
    assert "network" not in repr(result)
    assert result.pipeline.transform(rings).shape == (300, 2)
    with pytest.raises(ValueError, match='serves goal="predict" alone'):
        compare(rings, models=[Isomap()])


def test_the_outlier_goals_mean_loss_is_one_minus_the_auc(rng):
    is_outlier = np.arange(100) % 4 == 0
    scores = rng.integers(0, 9, 100) + is_outlier  # with ties
    assert 1 - auc_losses(is_outlier, scores).mean() == pytest.approx(
        roc_auc_score(is_outlier, scores)
    )


def test_the_outlier_goals_standard_error_is_that_of_the_auc_over_fresh_samples(rng):
    is_outlier = np.arange(200) < 30
    samples = [auc_losses(is_outlier, rng.normal(is_outlier)) for _ in range(1000)]
    standard_errors = np.std(samples, axis=1, ddof=1) / np.sqrt(200)
    assert standard_errors.mean() == pytest.approx(np.mean(samples, axis=1).std(), rel=0.1)


def test_an_array_can_be_the_label_where_a_column_is_declared_categorical(rng):
    frame = pd.DataFrame({"x": rng.standard_normal(90), "shop": rng.integers(3, size=90)})
    label = np.where(frame.shop == 1, "open", "shut")
    result = compare(frame, label=label, categorical="shop", goal="predict", **PCA_ONLY)
    assert [len(levels) for levels in result.pipeline[0].preprocessing.schema.levels] == [0, 3]
    assert set(result.results.query("model == 'no reduction'").score) == {1}
