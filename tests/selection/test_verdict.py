"""The verdict, on data whose right answer is known, and on losses made by hand."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import KernelPCA
from sklearn.manifold import Isomap
from sklearn.metrics import roc_auc_score

from pca2vae import PCA, ProbabilisticPCA, compare
from pca2vae.apply.explain import explain_components
from pca2vae.data.prepared import prepare
from pca2vae.io import read
from pca2vae.io.rows import assign_role
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.selection.goals import Compress, Outliers, Structure
from pca2vae.selection.losses import Evidence
from pca2vae.selection.rules import NOTHING, Judge

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ONE = {"models": ["pca", "ae"], "seeds": 1, "epochs": 8}
LINEAR = {"models": ["pca"], "seeds": 1}


def linear(rng, rows=400, columns=10, rank=3):
    axes = np.linalg.qr(rng.standard_normal((columns, rank))).Q.T
    return 2 * rng.standard_normal((rows, rank)) @ axes + 0.3 * rng.standard_normal((rows, columns))


def curved(rng, rows=400):
    values = np.sin(rng.uniform(-3, 3, (rows, 1)) * np.linspace(0.5, 2.5, 6) + np.arange(6))
    return values + 0.05 * rng.standard_normal(values.shape)


@pytest.mark.parametrize("kind", ["standard_normal", "lognormal"])
def test_noise_is_not_to_be_reduced(rng, kind):
    assert compare(getattr(rng, kind)(size=(500, 4)), **ONE).verdict == "none"


def test_linear_data_is_a_case_for_pca_at_its_rank(rng):
    result = compare(linear(rng), **ONE)
    assert (result.verdict, result.model, result.k) == ("pca", "ppca", 3)


def test_one_wild_cell_is_named_and_does_not_hide_a_curve(rng):
    frame = pd.DataFrame(curved(rng), columns=list("abcdef"))
    frame.loc[16, "c"] = -999
    result = compare(frame, **ONE)
    assert (result.verdict, result.model) == ("network", "masked")
    assert '-999 in "c" at row 17' in result.warnings[0]
    assert "code for a missing value" in result.warnings[1]


def test_no_result_depends_on_a_columns_unit(rng):
    values = np.column_stack([linear(rng, 100), np.full(100, 7.0), np.arange(100) == 5])
    one, two = (
        compare(own, **LINEAR).results for own in (values, (values + 3) * 10.0 ** np.arange(-6, 6))
    )
    assert_allclose(one[["k", "mse", "score"]], two[["k", "mse", "score"]], rtol=1e-4)


def test_near_copies_stay_on_one_side_whether_or_not_they_are_declared(rng):
    subject = rng.permutation(300) // 5
    values = rng.standard_normal((60, 8))[subject] + 0.02 * rng.standard_normal((300, 8))
    for given in ({}, {"group": subject}):
        result = compare(values, **LINEAR, **given)
        assert result.verdict in ("none", "undecided")
        for train, test in result._findings.search.ground.folds.splits:
            assert not set(subject[train]) & set(subject[test])


def test_duplicates_stay_on_one_side_unless_they_are_just_common_answers(rng):
    twice = compare(np.tile(linear(rng, 50), (2, 1)), holdout=0.2, **LINEAR)
    ((_, test),) = twice._findings.search.ground.folds.splits
    assert set(np.bincount(test % 50)) == {0, 2}
    answers = (rng.random((400, 1)) + 0.3 * rng.standard_normal((400, 3)) > 0.5).astype(float)
    assert compare(answers, **LINEAR)._findings.record()["error"] < 0.85


def test_a_series_is_warned_of_and_with_a_time_is_tested_on_later_rows(rng):
    walk = pd.DataFrame(rng.standard_normal((300, 4)).cumsum(axis=0), columns=list("abcd"))
    with pytest.warns(UserWarning, match="--time COLUMN, --group COLUMN"):
        compare(walk, **LINEAR)
    shuffled = walk.assign(when=pd.date_range("2024-01-01", periods=300)).sample(
        frac=1, random_state=0
    )
    result = compare(shuffled, time="when", **LINEAR)
    assert "drift" in result.warnings[-1]
    for train, test in result._findings.search.ground.folds.splits:
        assert shuffled.when.iloc[train].max() < shuffled.when.iloc[test].min()
    with warnings.catch_warnings(action="error"):
        compare(linear(rng), time=np.arange(400), **LINEAR)


def test_a_test_file_is_scored_and_never_fitted(rng):
    train, test = np.split(linear(rng), [300])
    result = compare(train, test=test + 0.1, **LINEAR)
    assert set(result.results.query("split != 'train'").rows) == {100}
    assert_allclose(result.pipeline[0].preprocessing.mean, train.mean(axis=0))


def test_it_says_when_k_is_at_the_edge_and_speaks_only_of_what_it_tried(rng):
    result = compare(linear(rng, columns=12, rank=5), k=[2, 3], **LINEAR)
    assert result.k == 3
    assert "K=3 is at the edge" in repr(result)
    assert "A K outside --k does better: `ppca` at K=5" in repr(result)


def test_pixels_share_one_scale_and_noise_in_them_is_not_to_be_reduced(rng):
    images = rng.random((200, 4, 4))
    assert compare(images, k=2, **ONE).verdict == "none"
    images[:, 0, 0] *= 1e-3
    deviations = [
        compare(images, k=2, **LINEAR, **own).pipeline[0].preprocessing.deviation
        for own in ({}, {"scale": "each"})
    ]
    assert (len(set(deviations[0])), len(set(deviations[1]))) == (1, 16)


def test_unscaled_errors_are_in_the_datas_own_units(rng):
    values = linear(rng, 100)
    one, two = (
        compare(f * values, scale="none", goal="compress", k=2, **ONE).results for f in (1, 1000)
    )
    assert_allclose(1e6 * one.mse, two.mse, rtol=0.01)


def test_prediction_finds_the_components_that_hold_the_label_and_never_shows_it_to_the_reducer(rng):
    values = linear(rng, 300)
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
    result = compare(frame, label="y", goal="predict", **LINEAR)
    assert result.k <= 4
    assert result._findings.record()["score"] > 0.85
    assert "no reduction" in set(result.results.model)
    assert "y" not in result.pipeline[0].preprocessing.schema.columns


def test_no_reduction_wins_where_the_label_lies_in_the_faintest_direction(rng):
    shared, faint = rng.standard_normal((2, 300))
    values = np.column_stack([shared + 0.1 * faint, shared - 0.1 * faint, rng.standard_normal(300)])
    result = compare(values, label=faint, goal="predict", **LINEAR)
    assert result.verdict == "none"
    assert "Keeping all columns wins" in repr(result)


def test_a_neighbour_distance_is_said_to_win_where_outliers_lie_along_the_main_axes(rng):
    values, odd = (
        rng.standard_normal((300, 1)) + 0.2 * rng.standard_normal((300, 4)),
        np.arange(300) % 20 == 0,
    )
    values[odd] += rng.choice([-6, 6], (15, 1))
    result = compare(values, label=odd, goal="outliers", **LINEAR)
    assert result.verdict == "none"
    assert any(
        f"{name} wins" in repr(result) for name in ("A neighbour distance", "An isolation forest")
    )


def test_another_transformer_can_win_and_is_never_called_a_network(rng):
    angle, outer = rng.uniform(0, 7, 300), rng.random(300) < 0.5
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


def judged(goal, losses, ks=None, rows=200):
    """Each contender's loss is the same on every row, and is given for each of three seeds."""
    evidence = Evidence([(np.arange(0), np.arange(rows))], np.arange(rows))
    for key, own in {NOTHING: 1.0, **losses}.items():
        by_seed = np.broadcast_to(
            np.transpose(np.atleast_2d(own)) if np.ndim(own) < 2 else own, (3, rows)
        )
        evidence.losses[key] = dict(enumerate(by_seed))
    whole = prepare(read(np.eye(50)), "files")
    return Judge(evidence, goal(whole), ks)


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        ([0.07, 0.10, 0.13], "network"),
        ([0.1, 0.25, 0.4], "undecided"),
        ([0.294, 0.295, 0.296], "pca"),
    ],
)
def test_lack_of_evidence_is_not_evidence_that_pca_is_enough(network, expected):
    assert (
        judged(Structure, {("ppca", 2): 0.3, ("masked", 2): network}).decide().verdict == expected
    )


@pytest.mark.parametrize("goal", [Structure, Compress])
def test_a_network_must_beat_pca_with_one_component_more(goal):
    verdict = judged(goal, {("pca", 2): 0.3, ("pca", 3): 0.10, ("ae", 2): 0.12}, [2]).decide()
    assert (verdict.verdict, verdict.chosen[0]) == ("pca", "pca")


def test_a_network_that_needs_far_fewer_numbers_is_worth_it():
    losses = {("ppca", 2): 0.4, ("ppca", 6): 0.004, ("masked", 2): 0.004}
    verdict = judged(Structure, losses).decide()
    assert (verdict.verdict, verdict.chosen, verdict.compact) == ("network", ("masked", 2), True)


def test_a_row_that_carries_the_error_is_set_aside():
    spike = 500 * (np.arange(200) == 17)[None]
    judge = judged(
        Structure, {NOTHING: 1 + spike, ("ppca", 2): 0.3 + spike, ("masked", 2): 0.2 + spike}
    )
    assert judge.decide().verdict == "pca"
    assert list(judge.evidence.set_aside([("ppca", 2), ("masked", 2)])[0]) == [17]
    assert judge.decide().verdict == "network"


def test_one_split_gives_the_paired_t_interval_and_folds_are_wider_for_their_overlap(rng):
    losses, rows = rng.standard_normal(30), np.arange(30)
    single = Evidence([(rows[:0], rows)], rows)
    single.losses["a", 1] = {0: losses}
    interval = stats.ttest_1samp(losses, 0).confidence_interval()
    assert single.estimate(("a", 1)).margin() == pytest.approx((interval.high - interval.low) / 2)

    same = np.tile(losses[:6], 5)
    folded = Evidence([(np.setdiff1d(rows, test), test) for test in np.split(rows, 5)], rows)
    folded.losses["a", 1] = dict(enumerate(np.split(same, 5)))
    assert folded.estimate(("a", 1)).standard_error == pytest.approx(
        stats.sem(same) * np.sqrt(1 + 5 / 4)
    )
    folded.groups = rows % 6  # five copies of six rows are six rows
    assert folded.estimate(("a", 1)).standard_error == pytest.approx(stats.sem(losses[:6]) * 1.5)


def test_the_outlier_goals_mean_loss_is_one_minus_the_auc(rng):
    dataset = read(rng.random((100, 2)))
    assign_role(dataset, "label", np.arange(100) % 4 == 0)
    data, scores = prepare(dataset, "files", "random", 0.5), rng.integers(0, 9, 50)
    losses = Outliers(prepare(dataset, "files"))._ranked(data, scores)
    assert 1 - losses.mean() == pytest.approx(
        roc_auc_score(data.splits["test"].labels == "True", scores)
    )


def test_probabilistic_pca_recovers_a_planted_model_through_gaps_and_predicts_as_a_gaussian(rng):
    weights, noise = rng.standard_normal((2, 8)), np.linspace(0.05, 1, 8)
    whole = rng.standard_normal((4000, 2)) @ weights + np.sqrt(noise) * rng.standard_normal(
        (4000, 8)
    )
    model = ProbabilisticPCA(2).fit(np.where(rng.random(whole.shape) < 0.2, np.nan, whole))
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


def test_the_meaning_of_pca_is_its_loadings_and_explained_variance(X):
    data = prepare(read(X), "files")
    model = PCA(3).fit(data.train.X)
    found = explain_components(ScaledModel(model, data))
    correlations = np.corrcoef(X.T, model.transform(data.train.X).T)[:12, 12:]
    assert_allclose(found.loadings, correlations, atol=1e-4)
    assert_allclose(found.variance.variance_explained, model.explained_variance_ratio_, atol=1e-5)
    assert_allclose(
        found.columns.variance_explained, np.square(correlations).sum(axis=1), atol=1e-4
    )


def test_every_contender_is_judged_on_every_fold(rng):
    values = linear(rng, 100, columns=20)
    trials = compare(values, label=values[:, 0] > 0, goal="predict", **LINEAR).results
    assert set(trials.query("split == 'verdict'").groupby(["model", "k"]).fold.nunique()) == {5}


def test_gaps_in_a_category_with_rare_levels_leave_the_linear_model_sound(rng):
    frame = pd.DataFrame(linear(rng, 6000, columns=4, rank=1), columns=list("abcd"))
    frame["kind"] = [f"level {n}" for n in rng.zipf(2, 6000).clip(max=60)]
    data = prepare(read(frame.mask(rng.random(frame.shape) < 0.3)), "files")
    model = ProbabilisticPCA(1).fit(data.train.X, preprocessing=data.preprocessing)
    variances = np.square(model.components_[0]) + model.noise_variance_
    assert_allclose(variances[4:].sum(), 1, atol=1.0)
    assert np.abs(model.components_[0, 4:]).max() < 0.1  # the category is unrelated to the rest


def test_a_code_no_shorter_than_the_columns_is_called_so(rng):
    kinds = rng.choice(list("abcdefgh"), 200)
    said = repr(compare(pd.DataFrame({"one": kinds, "two": np.char.upper(kinds)}), **LINEAR))
    assert "no fewer numbers than the 2 columns, whose categories make 16 features" in said
