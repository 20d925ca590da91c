"""The advice is a reduction, and loses nothing unsaid."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from known_tables import PCA_ONLY, linear_table
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import scale

from pca2vae import compare, load_pipeline

LINEAR = PCA_ONLY | {"verdict_only": True}
KEPT = ["z1", "plan"]  # the first has the name of a number of the code


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    """Two triples of near copies, and a number and a category that stand alone and have gaps."""
    rng = np.random.default_rng(0)
    related = np.repeat(rng.standard_normal((300, 2)), 3, axis=1) + rng.normal(0, 0.1, (300, 6))
    frame = pd.DataFrame(related).add_prefix("x")
    frame["z1"] = rng.normal(1e6, 10, 300).round(2)
    frame["plan"] = rng.choice(["basic", "family", "travel"], 300)
    frame.loc[:4, "z1"] = np.nan
    frame.loc[3:7, "plan"] = np.nan
    folder = tmp_path_factory.mktemp("customers")
    frame.to_csv(folder / "t.csv", index=False)
    result = compare(folder / "t.csv", out=folder, **LINEAR)
    return SimpleNamespace(frame=frame, result=result, folder=folder)


def apply_model(cli, command, customers, frame, tmp_path, *flags):
    frame.to_csv(tmp_path / "new.csv", index=False)
    done = cli(command, customers.folder / "model.safetensors", tmp_path / "new.csv", *flags)
    return pd.read_csv(io.StringIO(done.out))


def test_the_advice_and_the_files_name_the_kept_columns(customers):
    result = customers.result
    assert (result.k, result.kept) == (2, KEPT)
    assert 'cannot predict (2 of 8): "z1", "plan".' in repr(result)
    assert json.loads((customers.folder / "verdict.json").read_text())["kept"] == KEPT
    assert list(pd.read_csv(customers.folder / "columns.csv").query("kept").column) == KEPT


def test_encode_writes_them_as_they_are_with_gaps_and_new_levels(cli, customers, tmp_path):
    frame = customers.frame.copy()
    frame.loc[9, "plan"] = "student"
    codes = apply_model(cli, "encode", customers, frame, tmp_path)
    assert list(codes.columns) == ["name", "z1", "z2", "z1_", "plan"]
    assert_array_equal(codes.z1_, frame.z1)
    assert list(codes.plan.fillna("gap")) == list(frame.plan.fillna("gap"))
    filled = apply_model(cli, "encode", customers, frame, tmp_path, "--missing", "mean")
    assert filled.z1_[0] == pytest.approx(frame.z1.mean())


def test_a_placeholder_in_them_becomes_the_gap_that_its_warning_speaks_of(cli, customers, tmp_path):
    frame = customers.frame[10:].assign(z1=lambda rows: rows.z1.mask(rows.index == 10, -999))
    codes = apply_model(cli, "encode", customers, frame, tmp_path)
    assert_array_equal(codes.z1_, [np.nan, *frame.z1[1:]])


def test_reconstruct_returns_them_without_error_and_fills_their_gaps(cli, customers, tmp_path):
    frame = customers.frame
    rebuilt = apply_model(cli, "reconstruct", customers, frame, tmp_path)
    assert rebuilt[KEPT][8:].to_numpy().tolist() == frame[KEPT][8:].to_numpy().tolist()
    assert rebuilt[KEPT].notna().all(axis=None)
    related = frame.filter(like="x")
    squares = ((rebuilt[related.columns] - related) / related.std(ddof=0)) ** 2
    assert_allclose(rebuilt.error, squares.sum(axis=1) / frame.count(axis=1), rtol=1e-3)


@pytest.mark.parametrize("source", ["result", "file", "refitted"])
def test_the_pipeline_carries_them_there_and_back(customers, source):
    frame = customers.frame
    pipeline = load_pipeline(customers.folder / "model.safetensors")
    if source == "result":
        pipeline = customers.result.pipeline
    elif source == "refitted":
        pipeline = clone(pipeline).fit(frame[::2])
    reduced = pipeline.transform(frame)
    names = ["z1", "plan = basic", "plan = family", "plan = travel"]
    assert list(pipeline.get_feature_names_out()[2:]) == names
    assert reduced.shape == (300, 6)
    assert np.isfinite(reduced).all()
    rebuilt = pipeline.inverse_transform(reduced)
    assert_allclose(rebuilt.z1[8:], frame.z1[8:], atol=1e-3, rtol=0)
    assert list(rebuilt.plan[8:]) == list(frame.plan[8:])
    with pytest.raises(ValueError, match="this pipeline gives 6"):
        pipeline.inverse_transform(reduced[:, :2])


def test_as_a_frame_they_have_their_names(customers):
    pipeline = clone(customers.result.pipeline).set_output(transform="pandas")
    reduced = pipeline.fit_transform(customers.frame)
    assert list(reduced.columns) == list(pipeline.get_feature_names_out())
    assert reduced.z1.corr(customers.frame.z1) == pytest.approx(1)


def test_a_classifier_after_the_pipeline_finds_a_label_that_lies_in_them(customers):
    frame = customers.frame
    label = (frame.plan == "travel") | (frame.z1 > 1e6 + 5)
    pipeline = customers.result.pipeline
    assert cross_val_score(make_pipeline(pipeline, LogisticRegression()), frame, label).mean() > 0.9
    flat = clone(Pipeline([*pipeline.steps, ("classify", LogisticRegression())]))
    with pytest.warns(UserWarning, match='leaves out "z1", "plan"'):
        flat.fit(frame, label)


def test_a_short_code_that_was_asked_for_says_what_it_leaves_out(customers):
    result = compare(customers.frame, k=1, **LINEAR)
    assert result.kept == KEPT
    assert "The code leaves out 3 of the 8 columns" in repr(result)


def test_a_wide_table_keeps_none_and_counts_them(rng):
    related = rng.standard_normal((200, 1)) + rng.normal(0, 0.3, (200, 71))
    result = compare(np.hstack([related, rng.standard_normal((200, 30))]), **LINEAR)
    assert (result.k, result.kept) == (1, [])
    assert "The code leaves out 30 of the 101 columns" in repr(result)


def test_a_column_that_is_only_partly_predicted_is_named(rng):
    noise = rng.standard_normal((500, 4)) * [0.1, 0.1, 0.1, 1.7]  # a quarter of the last is shared
    result = compare(rng.standard_normal((500, 1)) + noise, **LINEAR)
    assert result.kept == []
    assert 'holds less than half of the variance of: "column 4".' in repr(result)


def test_levels_that_need_more_numbers_than_there_are_columns_are_not_to_be_reduced(rng):
    kinds = rng.choice(list("abcdefgh"), 200)
    frame = pd.DataFrame(
        {"one": kinds, "two": np.char.upper(kinds), "three": kinds, "x": rng.random(200)}
    )
    result = compare(frame, **LINEAR)
    assert result.verdict == "none"
    assert result.k < 4
    assert "Keeping all columns wins" in repr(result)


def test_a_code_that_with_its_kept_columns_is_no_shorter_is_no_reduction(customers):
    result = compare(customers.frame, k=6, **LINEAR)
    assert result.verdict == "none"
    assert "are 8 numbers for each row, which is no fewer than the 8 columns" in repr(result)


@pytest.fixture(scope="module")
def spectra():
    """Five smooth components, each with a tenth of the variance of the one before."""
    rng = np.random.default_rng(0)
    amounts = rng.standard_normal((200, 5))
    shapes = np.cos(np.outer(range(5), np.linspace(0, np.pi, 40))) * 0.3 ** np.arange(5)[:, None]
    values = amounts @ shapes + rng.normal(0, 1e-4, (200, 40))
    codes = compare(values, transform="none", **LINEAR).pipeline.transform(values)
    return SimpleNamespace(values=values, codes=codes, amounts=amounts)


def test_k_goes_on_to_a_faint_component_that_stands_above_the_noise(spectra):
    fourth = spectra.amounts[:, 3]  # which has 0.04% of the variance
    assert spectra.codes.shape[1] <= 5
    assert LinearRegression().fit(spectra.codes, fourth).score(spectra.codes, fourth) > 0.99


def test_the_linear_code_has_the_distances_of_pcas(spectra):
    of_pca = PCA(spectra.codes.shape[1]).fit_transform(scale(spectra.values))
    assert_allclose(pdist(spectra.codes), pdist(of_pca), rtol=0.05)


def test_k_is_the_rank_even_without_noise(rng):
    values = rng.standard_normal((200, 3)) @ rng.standard_normal((3, 10))
    assert compare(values, **LINEAR).k == 3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("blank_figures")
def test_each_item_of_a_questionnaire_leads_on_its_own_factor(seed, tmp_path):
    rng = np.random.default_rng(seed)
    trait = rng.permutation(25) % 5
    loadings = rng.uniform(0.55, 0.8, 25) * rng.choice([1, -1], 25)  # some items are reversed
    traits = np.sqrt(0.8) * rng.standard_normal((600, 5)) + np.sqrt(0.2) * rng.normal(size=(600, 1))
    answers = traits[:, trait] * loadings + np.sqrt(1 - loadings**2) * rng.normal(size=(600, 25))
    frame = pd.DataFrame((3 + 1.2 * answers).round().clip(1, 5)).add_prefix("q")
    assert compare(frame, out=tmp_path, **LINEAR).k == 5

    rotated = pd.read_csv(tmp_path / "rotated_loadings.csv", index_col="column").loc[frame.columns]
    assert len(set(zip(trait, rotated.leads_on, strict=True))) == rotated.leads_on.nunique() == 5
    assert_allclose(rotated.filter(like="f").abs().max(axis=1), np.abs(loadings), atol=0.15)


def test_a_linear_table_keeps_no_column(rng):
    assert compare(linear_table(rng), **LINEAR).kept == []
