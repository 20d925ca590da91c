"""New rows are checked against the values that a model was fitted to."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pca2vae import PCA, load_pipeline
from pca2vae.apply.new_data import check_new_data
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.io import read


def make_people(rng, n_rows):
    return pd.DataFrame(
        {
            "height": rng.normal(170, 10, n_rows),
            "grams": rng.normal(70_000, 9000, n_rows),
            "income": rng.lognormal(10, 1.5, n_rows),
            "change": rng.normal(0, 5, n_rows),
            "town": rng.choice(["Oslo", "Bergen"], n_rows),
        }
    )


@pytest.fixture(params=["ranges", "log", "shared scale", "no ranges"])
def check(request, rng):
    """Check a DataFrame against 500 people. Gives the values that remain, and the warnings."""
    train = read(make_people(rng, 500))
    preprocessing = Preprocessing.fit_standardizer(
        train.values,
        train.schema,
        scale="shared" if request.param == "shared scale" else "each",
        transforms={2: "log"} if request.param == "log" else None,
    )
    if request.param == "no ranges":
        preprocessing = replace(preprocessing, ranges=None)

    def run(frame):
        dataset, warnings = check_new_data(read(frame, train.schema), preprocessing)
        return dataset.values, " ".join(warnings)

    return run


def test_fresh_rows_raise_no_alarm_even_in_a_long_tail(check, rng):
    values, warnings = check(make_people(rng, 5000))
    assert warnings == ""
    assert not np.isnan(values).any()


@pytest.mark.parametrize("n_rows", [1, 3, 100])
@pytest.mark.parametrize(("column", "value"), [("height", -999), ("grams", -999), ("change", 4e4)])
def test_an_extreme_cell_becomes_missing_and_is_named(check, rng, n_rows, column, value):
    new = make_people(rng, n_rows)
    new.loc[0, column] = value
    values, warnings = check(new)
    assert np.argwhere(np.isnan(values)).tolist() == [[0, new.columns.get_loc(column)]]
    assert f'{value:g} in "{column}" at row 1' in warnings


@pytest.mark.parametrize("n_rows", [2, 100])
@pytest.mark.parametrize(("column", "factor"), [("grams", 1e-3), ("height", 10), ("height", 0.39)])
def test_a_column_in_other_units_is_named_and_kept(check, rng, n_rows, column, factor):
    new = make_people(rng, n_rows)
    new[column] *= factor
    values, warnings = check(new)
    assert warnings.count("Column") == 1
    assert f'Column "{column}"' in warnings
    assert not np.isnan(values).any()


def test_one_row_in_other_units_is_named(check, rng):
    _, warnings = check(make_people(rng, 1).assign(grams=70.0))
    assert 'Column "grams"' in warnings


def test_swapped_columns_without_a_header_are_both_named(check, rng):
    _, warnings = check(make_people(rng, 20).to_numpy()[:, [1, 0, 2, 3, 4]])
    assert 'Column "height"' in warnings
    assert 'Column "grams"' in warnings


def test_a_centred_column_in_a_larger_unit_is_named(rng):
    train = read(make_people(rng, 500))
    preprocessing = Preprocessing.fit_standardizer(train.values, train.schema)
    new = make_people(rng, 50)
    new["change"] /= 1000
    _, [warning] = check_new_data(read(new, train.schema), preprocessing)
    assert 'Column "change"' in warning


def test_the_commands_and_the_pipeline_take_a_code_as_a_gap(cli, fit_and_save, tmp_path, rng):
    make_people(rng, 200).to_csv(tmp_path / "train.csv", index=False)
    model = fit_and_save(PCA(2), tmp_path / "train.csv")
    with_gap = make_people(rng, 4)
    with_gap.loc[2, "height"] = np.nan
    with_gap.to_csv(tmp_path / "gap.csv", index=False)
    with_gap.fillna(-999).to_csv(tmp_path / "code.csv", index=False)
    for command in ("encode", "reconstruct"):
        result = cli(command, model, tmp_path / "code.csv")
        assert result.out == cli(command, model, tmp_path / "gap.csv").out
        assert '-999 in "height" at line 4' in result.err

    pipeline = load_pipeline(model)
    with pytest.warns(UserWarning, match='-999 in "height"'):
        codes = pipeline.transform(with_gap.fillna(-999))
    assert_array_equal(codes, pipeline.transform(with_gap))


@pytest.mark.parametrize("name", ["planets", "titanic", "taxis", "horse-colic", "sonar"])
def test_fresh_rows_of_real_tables_raise_no_alarm(name, rng):
    path = Path(os.environ.get("PCA2VAE_REAL", "")) / "tables" / f"{name}.csv"
    if not path.exists():
        pytest.skip("PCA2VAE_REAL does not name the folder of real data")
    dataset = read(path)
    for _ in range(10):
        is_new = rng.random(len(dataset.values)) < 0.3
        preprocessing = Preprocessing.fit_standardizer(dataset.values[~is_new], dataset.schema)
        _, warnings = check_new_data(dataset.take(is_new), preprocessing)
        assert warnings == []
