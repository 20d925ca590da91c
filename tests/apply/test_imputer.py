"""Imputer: its interface, the values that it gives, and its error against known answers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from pca2vae import UserError
from pca2vae.apply.imputer.estimator import Imputer
from pca2vae.io import read
from pca2vae.models.common import factors


@pytest.fixture(autouse=True)
def short_em(monkeypatch):
    """EM repeats a small table to 3,000 rows, which would take most of these tests' time."""
    monkeypatch.setattr(factors, "EM_ROWS", 300)


def hide(table, rng, share=0.2):
    return table.mask(rng.random(table.shape) < share)


def rmse(filled, truth, incomplete):
    return np.sqrt(np.square(filled - truth).where(incomplete.isna()).mean())


def noisy_copies(rng, rows):
    """Four columns that are one factor plus noise of standard deviation 0.5."""
    values = rng.normal(size=(rows, 1)) + rng.normal(0, 0.5, (rows, 4))
    return pd.DataFrame(values, columns=list("abcd"))


def test_it_passes_scikit_learns_estimator_checks(monkeypatch):
    monkeypatch.setattr(factors, "EM_ITERATIONS", 1)
    results = check_estimator(Imputer(), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []


def test_it_works_in_a_pipeline_under_cross_validation(rng):
    table = noisy_copies(rng, 200)
    pipeline = make_pipeline(Imputer(), LinearRegression())
    assert cross_val_score(pipeline, hide(table, rng), table.sum(axis=1), cv=2).min() > 0.9


def test_a_frame_keeps_its_index_its_dtypes_and_its_known_cells(rng):
    size = rng.normal(size=120)
    kind = np.where(size > 0, "large", "small")
    columns = {
        "weight": (size + 5).astype("float32"),
        "children": pd.array((size + 3).round().astype(int), dtype="Int64"),
        "share": pd.array(size / 10, dtype="Float64"),
        "kind": pd.Categorical(kind, ["small", "unused", "large"], ordered=True),
        "word": pd.array(kind, dtype="string"),
        "cells": pd.Series(kind, dtype=object),
        "is_large": pd.array(size > 0, dtype="boolean"),
        "name": [f"person {row}" for row in range(120)],
        "day": pd.date_range("2024-01-01", periods=120),
    }
    complete = pd.DataFrame(columns).set_axis(np.arange(120) // 2)
    incomplete = hide(complete, rng, 0.1)
    before = incomplete.copy()
    filled = Imputer().fit_transform(incomplete)

    pd.testing.assert_frame_equal(incomplete, before)
    pd.testing.assert_series_equal(filled.dtypes, complete.dtypes)
    is_kept = incomplete.notna().to_numpy()
    assert (filled.to_numpy()[is_kept] == complete.to_numpy()[is_kept]).all()
    pd.testing.assert_frame_equal(filled[["name", "day"]], incomplete[["name", "day"]])
    assert filled.drop(columns=["name", "day"]).notna().all(axis=None)
    assert (filled.kind == complete.kind).all()


def test_a_new_row_gets_the_same_fills_alone_and_an_unseen_level_is_kept(rng):
    table = hide(noisy_copies(rng, 220).assign(kind=rng.choice(["x", "y"], 220)), rng)
    imputer = Imputer().fit(table[:200])
    new = table[200:].copy()
    new.loc[200, "kind"] = "z"
    together = imputer.transform(new)
    alone = pd.concat([imputer.transform(new.iloc[[row]]) for row in range(len(new))])
    pd.testing.assert_frame_equal(alone, together)
    assert together.kind[200] == "z"


def test_the_error_is_that_of_the_true_model_and_the_report_foretells_it(rng):
    table = noisy_copies(rng, 3000)
    incomplete = table.assign(a=hide(table.a, rng))
    values, report = impute_dataset(read(incomplete))
    # Var(a | b, c, d) = 0.25 + 1 / (1 + 3 / 0.25)
    least_error = np.sqrt(0.25 + 1 / 13)
    filled = pd.DataFrame(values, columns=table.columns)
    assert rmse(filled, table, incomplete).a == pytest.approx(least_error, rel=0.08)
    (line,) = report.itertuples()
    assert (line.column, line.filled) == ("a", incomplete.a.isna().sum())
    assert line.expected_error == pytest.approx(least_error, rel=0.2)
    assert line.error_of_mean == pytest.approx(np.sqrt(1.25), rel=0.2)


def test_the_report_does_not_count_on_a_column_that_goes_missing_at_the_same_time(rng):
    table = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "noise"])
    table["twin"] = table.a + rng.normal(0, 0.01, 1000)
    table.loc[:200, ["a", "twin"]] = np.nan
    assert (impute_dataset(read(table)).report.expected_error > 0.7).all()


def test_the_report_counts_on_a_column_that_is_always_known(rng):
    table = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "noise"])
    table["twin"] = table.a + rng.normal(0, 0.05, 400)
    table.loc[:80, "a"] = np.nan
    assert Imputer().fit(table).report_.expected_error[0] == pytest.approx(0.05, rel=0.4)


def test_a_curve_is_followed(rng):
    x = rng.uniform(-3, 3, 400)
    table = pd.DataFrame({"x": x, "y": np.cos(x)})
    incomplete = table.assign(y=hide(table.y, rng))
    assert rmse(Imputer().fit_transform(incomplete), table, incomplete).y < 0.05


def test_fills_are_possible_and_typical(rng):
    is_cash = rng.random(600) < 0.4
    columns = {
        "income": rng.lognormal(0, 2, 600),
        "children": rng.poisson(0.7, 600).astype(float),
        "tip": np.where(is_cash, 0, rng.uniform(1, 5, 600)),
    }
    incomplete = hide(pd.DataFrame(columns), rng)
    filled = Imputer().fit_transform(incomplete.assign(is_cash=is_cash))[list(columns)]
    assert (filled.min() == incomplete.min()).all()
    assert (filled.max() == incomplete.max()).all()
    assert (filled.children % 1 == 0).all()
    assert 0.5 < filled.income[incomplete.income.isna()].median() < 2  # the mean is 7.4
    assert (filled.tip[is_cash] == 0).mean() > 0.97


def test_a_code_for_missing_is_kept_but_does_not_spread(rng):
    table = noisy_copies(rng, 200)
    table.loc[0] = [-999, np.nan, 1, 1]
    filled = Imputer().fit_transform(table)
    assert filled.a[0] == -999
    assert filled.b[0] == pytest.approx(0.9, abs=0.4)


def test_shuffled_series_are_filled_from_their_own_neighbours_in_time(rng):
    walks = rng.normal(size=(2, 300, 2)).cumsum(axis=1) + np.array([0, 100])[:, None, None]
    table = pd.DataFrame(walks.reshape(-1, 2), columns=["a", "b"])
    days = np.tile(pd.date_range("2024-01-01", periods=300), 2)
    incomplete = hide(table, rng)
    shuffled = incomplete.assign(day=days, site=np.repeat(["north", "south"], 300)).sample(
        frac=1, random_state=0
    )
    filled = Imputer(time="day", group="site").fit_transform(shuffled).sort_index()
    # Between two known steps of a random walk the error is sqrt(1/2), and a little more in a run.
    assert (rmse(filled[["a", "b"]], table, incomplete) < 1).all()


def test_interpolation_follows_the_times_and_stays_within_a_series():
    timeline = Timeline.of(np.array([4, 0, 1, 0, 1, 0]), np.array([*"aaabbc"]))
    values = np.array([[8], [0], [np.nan], [np.nan], [5], [np.nan]])
    interpolated = timeline.interpolate(values).linear[:, 0]
    np.testing.assert_array_equal(interpolated[[2, 3, 5]], [2, 5, np.nan])


def test_independent_guesses_are_weighted_by_their_precision():
    np.testing.assert_allclose(best_weights(np.diag([1.0, 3.0])), [0.75, 0.25], atol=1e-4)


def test_a_column_without_any_value_stays_empty_with_a_warning(rng):
    table = hide(noisy_copies(rng, 30), rng).assign(empty=np.nan, constant=[np.nan, *[7] * 29])
    with pytest.warns(UserWarning, match=r'Left out \(empty\): "empty"'):
        filled = Imputer().fit_transform(table)
    assert filled.columns[filled.isna().any()].tolist() == ["empty"]
    assert filled.constant[0] == 7


def test_bad_input_is_named(rng):
    table = noisy_copies(rng, 30)
    with pytest.raises(UserError, match='no column "day"'):
        Imputer(time="day").fit(table)
    table.loc[4, "b"] = np.inf
    with pytest.raises(UserError, match=r'"b" is infinite.* at row 5'):
        Imputer().fit(table)


def test_identifiers_and_dates_as_numbers_are_not_filled(rng):
    table = noisy_copies(rng, 60).assign(
        patient_id=range(500, 560), visit=20240101 + np.arange(60) % 28
    )
    incomplete = hide(table, rng, 0.1)
    with pytest.warns(UserWarning, match="Left out"):
        filled = Imputer().fit_transform(incomplete)
    pd.testing.assert_frame_equal(filled.iloc[:, 4:], incomplete.iloc[:, 4:])
    assert filled[list("abcd")].notna().all(axis=None)


def test_an_empty_row_is_filled_only_in_a_table_of_nothing_but_features(rng):
    table = noisy_copies(rng, 40).reindex(range(41))
    assert Imputer().fit(table[:40]).transform(table).notna().all(axis=None)
    named = table.assign(name=[*(f"S{row}" for row in range(40)), None])
    with pytest.warns(UserWarning, match=r"Skipped 1 row \(empty\)|Left out"):
        assert Imputer().fit_transform(named).iloc[40].isna().all()
