"""OutlierDetector: scikit-learn's interface, what it finds, its threshold and its file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import pca2vae
from pca2vae.apply.outliers.detector import OutlierDetector
from pca2vae.errors import UserError
from pca2vae.models.common.storage import load_model

FORMAT_3 = Path(__file__).parents[1] / "reference" / "format-3" / "detectors"
LOADINGS = np.random.default_rng(1).standard_normal((2, 6))


def normal_rows(rng, n):
    return rng.standard_normal((n, 2)) @ LOADINGS + 0.3 * rng.standard_normal((n, 6))


def test_it_passes_scikit_learns_checks():
    results = check_estimator(OutlierDetector(), on_skip=None)
    assert "check_outliers_train" in {result["check_name"] for result in results}


def test_it_is_cross_validated_in_a_pipeline_on_a_frame_with_categories_and_gaps(animals):
    is_normal = np.arange(200) % 20 != 0
    animals.loc[~is_normal, "length"] += 30
    animals.loc[1::7, "kind"] = None
    pipeline = make_pipeline(FunctionTransformer(), OutlierDetector())

    def auc(fitted, X, y):
        return roc_auc_score(y, fitted.decision_function(X))

    assert cross_val_score(pipeline, animals, is_normal, scoring=auc, cv=2).min() > 0.95


@pytest.mark.parametrize("n_outliers", [20, 150])
def test_a_tight_cluster_of_outliers_does_not_hide_itself(rng, n_outliers):
    X = normal_rows(rng, 1000)
    X[:n_outliers] = [3, -3, 3, 3, -3, 3] + 0.05 * rng.standard_normal((n_outliers, 6))
    labels = OutlierDetector(contamination=n_outliers / 1000).fit_predict(X)
    assert (labels[:n_outliers] == -1).mean() > 0.95


def test_a_row_that_breaks_a_tight_relation_comes_first_and_its_cell_is_named(rng):
    X = rng.normal(size=(500, 15))
    X[:, 1] = X[:, 0] + rng.normal(0, 0.01, 500)
    X[7, 1] += 0.4
    detector = OutlierDetector().fit(X)
    assert detector.training_scores_.argmin() == 7
    assert detector.explain(X).column[7] in ("column 1", "column 2")


def test_two_common_levels_that_never_go_together_come_first(rng):
    country = rng.integers(6, size=400)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=[*"abc"])
    table["country"] = np.array([*"uvwxyz"])[country]
    country[7] = (country[7] + 1) % 6
    table["language"] = np.array([*"mnopqr"])[country]
    assert OutlierDetector().fit(table).training_scores_.argmin() == 7


@pytest.mark.parametrize("kind", ["group", "group in one column", "long tail", "rare levels"])
def test_what_a_history_holds_is_normal_and_does_not_drown_a_wrong_cell(rng, kind):
    table = pd.DataFrame(normal_rows(rng, 1500), columns=[*"abcdef"])
    if kind == "group":
        table[::7] += [9, -9, 9, 9, -9, 9]
    elif kind == "group in one column":
        table.loc[::25, "f"] += 300
    elif kind == "long tail":
        table["f"] = rng.pareto(1, 1500)
    else:
        table["street"] = np.char.add("street ", rng.zipf(2, 1500).astype(str))
    detector = OutlierDetector(false_alarms=0.01).fit(table[:1000])
    new = table[1000:]
    assert (detector.predict(new) == -1).mean() < 0.025
    assert (detector.predict(new.assign(a=new.a + 4)) == -1).mean() > 0.9


def test_placeholders_in_a_history_do_not_set_the_threshold(rng):
    history = normal_rows(rng, 500)
    history[::25, 5] = -999
    new = normal_rows(rng, 50) + np.array([4, 0, 0, 0, 0, 0])
    detector = OutlierDetector(false_alarms=0.01).fit(history)
    assert (detector.predict(new) == -1).mean() > 0.9
    assert (detector.predict(history[::25]) == -1).all()


def test_the_ones_in_a_column_that_is_mostly_zero_do_not_outrank_a_wrong_cell(rng):
    X = np.column_stack([normal_rows(rng, 500), np.arange(500) % 8 == 0])
    X[3, 0] += 4
    assert OutlierDetector().fit(X).training_scores_.argmin() == 3


@pytest.mark.parametrize(("copies", "jitter"), [(1, 0), (4, 0), (4, 0.01)])
def test_fresh_rows_are_flagged_at_the_rate_asked_for_even_if_the_history_repeats(
    rng, copies, jitter
):
    history = np.tile(normal_rows(rng, 500), (copies, 1))
    history += jitter * rng.standard_normal(history.shape)
    detector = OutlierDetector(false_alarms=0.05).fit(history)
    assert 0.025 < (detector.predict(normal_rows(rng, 4000)) == -1).mean() < 0.075


def test_a_row_that_is_common_in_the_history_is_not_flagged(rng):
    answers = (rng.random((3000, 6)) < 0.15).astype(float)
    detector = OutlierDetector(false_alarms=0.02).fit(answers[:1000])
    assert (detector.predict(answers[1000:]) == -1).mean() < 0.035
    assert list(detector.predict([np.zeros(6), np.ones(6)])) == [1, -1]


def test_a_history_of_few_distinct_rows_cannot_promise_few_false_alarms(rng):
    with pytest.raises(UserError, match=r"at least 99 rows .* this has 60"):
        OutlierDetector(false_alarms=0.01).fit(np.tile(normal_rows(rng, 60), (3, 1)))


def test_a_new_level_and_a_change_in_a_constant_are_outliers_but_a_gap_is_not(animals):
    animals["legs"] = 4
    detector = OutlierDetector().fit(animals)
    typical = animals.iloc[[detector.training_scores_.argmax()] * 4].set_axis(list("abcd"))
    typical.loc["a", "kind"] = "emu"
    typical.loc["b", "legs"] = 3
    typical.loc["c", "kind"] = None
    assert list(detector.predict(typical)) == [-1, -1, 1, 1]
    explanation = detector.explain(typical)[["column", "value", "expected"]]
    assert list(explanation.loc["a"]) == ["kind", "emu", typical.kind["d"]]
    assert list(explanation.loc["b"]) == ["legs", 3, 4]


def test_an_empty_row_is_no_outlier_though_the_mean_lies_between_two_groups(animals):
    detector = OutlierDetector().fit(animals)
    empty = pd.DataFrame(np.nan, index=[0], columns=animals.columns)
    assert list(detector.predict(empty)) == [1]


def test_the_explanation_gives_the_gaussian_prediction_and_its_z_score(rng):
    detector = OutlierDetector().fit(normal_rows(rng, 3000))
    row = normal_rows(rng, 1)
    row[0, 2] += 5
    precision = np.linalg.inv(LOADINGS.T @ LOADINGS + 0.09 * np.eye(6))
    residual = precision[2] @ row[0] / precision[2, 2]
    worst = detector.explain(row).iloc[0]
    assert (worst.column, worst.value) == ("column 3", row[0, 2])
    assert worst.expected == pytest.approx(row[0, 2] - residual, abs=0.1)
    assert worst.z_score == pytest.approx(residual * precision[2, 2] ** 0.5, rel=0.1)


def test_a_saved_detector_gives_the_same_answers_and_matches_columns_by_name(animals, tmp_path):
    animals.loc[::9, "weight"] = np.nan
    detector = OutlierDetector(false_alarms=0.1).fit(animals[:150])
    detector.save(tmp_path / "detector")
    loaded = pca2vae.load(tmp_path / "detector")
    new = animals[150:]
    assert loaded.get_params() == detector.get_params()
    assert_array_equal(loaded.decision_function(new.iloc[:, ::-1]), detector.decision_function(new))
    pd.testing.assert_frame_equal(loaded.explain(new), detector.explain(new))
    with pytest.raises(UserError, match="holds an outlier detector"):
        load_model(tmp_path / "detector")


def test_an_expected_value_is_one_that_its_column_can_take(rng):
    size = rng.uniform(4, 9, 300)
    table = pd.DataFrame({"size": size, "depth": size + rng.normal(0, 0.05, 300)})
    table = table.assign(carat=size**3 / 200, facets=(3 * size).round() - 12)
    # The straight lines through these columns are below zero at the smallest sizes.
    new = pd.DataFrame({"size": 3, "depth": 3, "carat": [3, 0.3], "facets": [0, 9]})
    worst = OutlierDetector().fit(table).explain(new)
    assert list(worst.column) == ["carat", "facets"]
    assert list(worst.expected) == [table.carat.min(), 0]


def test_no_rows_are_explained_by_an_empty_frame(animals):
    detector = OutlierDetector().fit(animals)
    explanation = detector.explain(animals[:0])
    assert explanation.empty
    assert list(explanation.columns) == list(detector.explain(animals).columns)


@pytest.mark.parametrize("name", ["table", "images"])
def test_a_detector_of_format_3_gives_the_answers_that_it_gave(name):
    then = json.loads((FORMAT_3 / "expected.json").read_text())[name]
    rows = pd.DataFrame(then["input"]) if name == "table" else np.array(then["input"], np.uint8)
    detector = pca2vae.load(FORMAT_3 / f"{name}.safetensors")
    assert list(detector.score_samples(rows)) == pytest.approx(then["scores"], abs=1e-4)
    assert list(detector.predict(rows)) == then["flags"]
    if name == "table":
        assert list(detector.explain(rows).column) == [cells["column"] for cells in then["cells"]]


def test_a_table_of_one_repeated_row_has_no_outliers():
    assert set(OutlierDetector().fit_predict(np.ones((30, 3)))) == {1}


def test_sizes_of_zero_that_agree_are_blamed_and_not_the_weight(rng):
    size = rng.uniform(4, 9, 2000)
    table = pd.DataFrame({name: size + rng.normal(0, 0.05, 2000) for name in "xyz"})
    table["weight"] = size**3 / 160
    table.loc[:1, ["x", "y", "z"]] = 0
    cells = OutlierDetector().fit(table).explain(table[:2])
    assert [sorted(row) for row in cells.filter(like="column").to_numpy()] == [list("xyz")] * 2
