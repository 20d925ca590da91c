"""Imputer: its interface, the values that it gives, and its error against known answers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import pca2vae
from pca2vae import Imputer, UserError
from pca2vae.apply.imputer import forest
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
    monkeypatch.setattr(forest, "N_TREES", forest.N_PARTS)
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
    with pytest.warns(UserWarning, match="Left out"):
        filled = Imputer().fit_transform(incomplete)

    pd.testing.assert_frame_equal(incomplete, before)
    pd.testing.assert_series_equal(filled.dtypes, complete.dtypes)
    is_kept = incomplete.notna().to_numpy()
    assert (filled.to_numpy()[is_kept] == complete.to_numpy()[is_kept]).all()
    pd.testing.assert_frame_equal(filled[["name", "day"]], incomplete[["name", "day"]])
    assert filled.drop(columns=["name", "day"]).notna().all(axis=None)
    assert (filled.kind == complete.kind).all()


def mixed_rows(rng, rows):
    """Numbers, a count and a category, with gaps in each."""
    table = noisy_copies(rng, rows).assign(n=rng.poisson(2, rows), kind=rng.choice([*"xy"], rows))
    return hide(table, rng)


def test_a_new_row_gets_the_same_fills_alone_and_in_any_order(rng):
    imputer = Imputer().fit(mixed_rows(rng, 200))
    new = mixed_rows(rng, 10).loc[[*range(10)] * 2].reset_index(drop=True)
    together = imputer.transform(new)
    alone = [imputer.transform(new.iloc[[row]].set_axis([0])) for row in range(len(new))]
    pd.testing.assert_frame_equal(pd.concat(alone, ignore_index=True), together)
    pd.testing.assert_frame_equal(imputer.transform(new[::-1])[::-1], together)


def test_a_saved_imputer_gives_the_same_fills_and_matches_columns_by_name(rng, tmp_path):
    imputer = Imputer(random_state=3).fit(mixed_rows(rng, 200))
    imputer.save(tmp_path / "imputer")
    loaded = pca2vae.load(tmp_path / "imputer")
    assert loaded.get_params() == imputer.get_params()
    pd.testing.assert_frame_equal(loaded.report_, imputer.report_)
    new = mixed_rows(rng, 30)
    filled = loaded.transform(new.iloc[:, ::-1])
    pd.testing.assert_frame_equal(filled, imputer.transform(new).iloc[:, ::-1], check_exact=True)


def test_new_rows_are_checked_as_by_a_saved_model(rng):
    imputer = Imputer().fit(mixed_rows(rng, 200))
    new = mixed_rows(rng, 30)
    with pytest.warns(UserWarning, match='Column "b" does not look as it did in training'):
        imputer.transform(new.assign(b=1000 * new.b))
    with pytest.warns(UserWarning, match='"z" in "kind"'):
        assert (imputer.transform(new.assign(kind="z")).kind == "z").all()
    with pytest.raises(UserError, match='"c"'):
        imputer.transform(new.drop(columns="c"))


def test_the_error_is_that_of_the_true_model_and_the_report_foretells_it(rng):
    table = noisy_copies(rng, 3000)
    incomplete = table.assign(a=hide(table.a, rng))
    imputer = Imputer().fit(incomplete)
    # Var(a | b, c, d) = 0.25 + 1 / (1 + 3 / 0.25)
    least_error = np.sqrt(0.25 + 1 / 13)
    error = rmse(imputer.transform(incomplete), table, incomplete).a
    assert error == pytest.approx(least_error, rel=0.08)
    line = imputer.report_.iloc[0]
    assert (line.column, line.filled) == ("a", incomplete.a.isna().sum())
    assert line.expected_error == pytest.approx(least_error, rel=0.05)
    assert line.error_of_mean == pytest.approx(np.sqrt(1.25), rel=0.05)


def test_the_reported_error_is_not_measured_on_cells_that_were_fitted(rng):
    # Nothing predicts noise better than its mean, but trees and factors can memorize it.
    report = Imputer().fit(rng.normal(size=(60, 20))).report_
    assert (report.expected_error / report.error_of_mean).mean() > 0.99


def test_the_report_does_not_count_on_a_column_that_goes_missing_at_the_same_time(rng):
    table = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "noise"])
    table["twin"] = table.a + rng.normal(0, 0.01, 1000)
    table.loc[:200, ["a", "twin"]] = np.nan
    assert (Imputer().fit(table).report_.expected_error > 0.7).all()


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


def test_fills_are_possible_and_keep_sums_and_shares(rng):
    size = rng.normal(size=4000)
    columns = {
        "income": np.exp(size / 2 + rng.normal(size=4000)),  # its median is half its mean
        "accidents": rng.poisson(0.2 * np.exp(size / 4)).astype(float),  # the nearest is always 0
        "plan": rng.choice(["usual", "rare"], 4000, p=[0.93, 0.07]),
    }
    table = pd.DataFrame(columns)
    incomplete = hide(table, rng, 0.5)
    filled = Imputer().fit_transform(incomplete.assign(size=size))
    assert (filled.accidents % 1 == 0).all()
    assert filled.income.between(incomplete.income.min(), incomplete.income.max()).all()
    for column in ("income", "accidents"):
        is_gap = incomplete[column].isna()
        assert 0.8 < filled[column][is_gap].sum() / table[column][is_gap].sum() < 1.25
    assert 0.05 < (filled.plan[incomplete.plan.isna()] == "rare").mean() < 0.09


def test_a_small_group_far_from_the_rest_is_filled_with_its_own_values(rng):
    is_firm = np.arange(600) % 30 == 0
    table = pd.DataFrame({"kind": np.where(is_firm, "firm", "home"), "age": rng.random(600)})
    table["use"] = np.where(is_firm, 900, 30) * rng.normal(1, 0.05, 600)
    table.loc[[0, 1, 30], "use"] = np.nan
    filled = Imputer().fit_transform(table)
    assert list(filled.use[[0, 1, 30]]) == pytest.approx([900, 30, 900], rel=0.1)


def test_a_placeholder_is_kept_and_predicts_nothing_in_any_column(rng):
    table = noisy_copies(rng, 300)
    table["b"] = 300 * np.exp(table.b)  # -200 is not far from so wide a column
    table.loc[:19, "a"] = -200
    table.loc[20:59, "b"] = -200
    table.loc[[10, 30], "c"] = np.nan
    table.loc[60:89, "b"] = np.nan
    with pytest.warns(UserWarning, match='-200 in "a"') as caught:
        filled = Imputer().fit_transform(table)
    assert str(caught[-1].message) == '-200 in "a", "b" looks like a code for a missing value.'
    is_code = table == -200
    expected = Imputer().fit_transform(table.mask(is_code)).mask(is_code, -200)
    pd.testing.assert_frame_equal(filled, expected)


def test_a_short_gap_is_interpolated_though_the_history_had_only_a_long_one(rng):
    days = np.arange(300)
    table = pd.DataFrame({"day": days, "level": 100 * np.sin(days / 5), "x": rng.normal(size=300)})
    history, new = table.copy(), table.copy()
    history.loc[100:150, "level"] = np.nan
    new.loc[8, "level"] = np.nan  # at a crest, far from the mean
    filled = Imputer(time="day").fit(history).transform(new)
    assert filled.level[8] == pytest.approx(table.level[8], abs=3)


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
