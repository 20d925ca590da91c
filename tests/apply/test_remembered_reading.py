"""A saved model reads the next file as its own was read, and an older model's columns stay."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pca2vae
from pca2vae.data.prepared import prepare
from pca2vae.data.schema import Schema
from pca2vae.io import read, read_table


@pytest.fixture
def survey(rng):
    answers = pd.DataFrame(rng.integers(1, 6, (40, 3)), columns=["größe", "b", "c"])
    return answers.mask(rng.random(answers.shape) < 0.2, 9).assign(share=rng.random(40).round(3))


def test_the_code_for_missing_and_the_layout_carry_over(cli, cli_table, survey, tmp_path):
    old, clean, model = (tmp_path / name for name in ("old.csv", "clean.csv", "model"))
    survey.to_csv(old, index=False, sep=";", decimal=",", encoding="cp1252")
    survey.replace(9, np.nan).to_csv(clean, index=False)
    data = prepare(read(old, na_values=9, sep=";", decimal=",", encoding="cp1252"), "files")
    pca2vae.PCA(2).fit(data.train.X, preprocessing=data.preprocessing).save(model)

    expected = cli_table("encode", model, clean)  # in another layout, which needs no flag either
    pd.testing.assert_frame_equal(cli_table("encode", model, old), expected)
    assert "--encoding cp1252 --na-values 9" in cli("encode", model, old).err
    codes = pca2vae.load_pipeline(model).transform(survey)
    assert_allclose(codes, expected[["z1", "z2"]], atol=1e-5)
    assert not cli_table("encode", model, old, "--na-values", "").equals(expected)


@pytest.mark.parametrize("has_header", [True, False])
def test_an_older_model_keeps_a_column_that_is_now_an_identifier_or_a_date(tmp_path, has_header):
    rows = np.arange(20)
    frame = pd.DataFrame({"code": 37 * rows + 3, "when": 20240101 + rows, "a": rows % 7 / 2})
    path = tmp_path / "t.csv"
    frame.assign(code=frame.code.map("{:05}".format)).to_csv(path, index=False, header=has_header)
    names = tuple(frame) if has_header else ("column 1", "column 2", "column 3")
    assert len(read(path).schema.columns) < 3
    assert_array_equal(read(path, Schema(names)).values, frame)


def test_an_older_model_has_ticks_as_one_level_whose_blanks_are_not_filled():
    frame = pd.DataFrame({"a": [1.5, 2, 4, 3], "done": ["x", None, "x", None]})
    table = read_table(frame, Schema(("a", "done"), levels=((), ("x",))))
    assert_array_equal(table.dataset.values[:, 1], [0, np.nan, 0, np.nan])
    assert not table.is_gap.any()
