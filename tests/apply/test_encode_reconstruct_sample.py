"""The commands encode, reconstruct and sample."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from project import run

import pca2vae
from pca2vae import PCA
from pca2vae.data.prepared import prepare
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.io import read


def test_columns_are_matched_by_name_and_come_back_in_their_units(
    cli, cli_table, fit_and_save, table, tmp_path
):
    model = fit_and_save(PCA(12), table, ignore=["kind"])
    frame = pd.read_csv(table)
    shuffled = frame.iloc[:3, ::-1].rename(columns=str.upper).assign(extra=[1, "x", 2])
    shuffled.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    reconstructed = cli_table("reconstruct", model, tmp_path / "new.csv")
    assert list(reconstructed.columns) == ["name", *frame.columns[2:], "error"]
    assert set(reconstructed.name) <= {*frame.who, *frame.kind}
    assert_allclose(reconstructed.iloc[:, 1:-1], frame.iloc[:3, 2:], atol=1e-4, rtol=0)

    frame.drop(columns="x3").to_csv(tmp_path / "new.csv")
    assert 'no column "x3"' in cli("encode", model, tmp_path / "new.csv").error


def test_an_outlier_has_the_largest_error(cli_table, fit_and_save, table, tmp_path):
    model = fit_and_save(PCA(4), table, ignore=["kind"])
    frame = pd.read_csv(table)
    training_std = frame.iloc[:, 2:].std(ddof=0)
    frame.loc[17, "x5"] += 200
    frame.to_csv(tmp_path / "new.csv", index=False)
    reconstructed = cli_table("reconstruct", model, tmp_path / "new.csv")
    assert reconstructed.name[reconstructed.error.idxmax()] == "row 17"
    residuals = (reconstructed.iloc[:, 1:-1] - frame.iloc[:, 2:]) / training_std
    assert_allclose(reconstructed.error, (residuals**2).mean(axis=1), rtol=1e-3)


def test_a_model_saved_from_python_takes_its_input_as_it_is(cli_table, X, tmp_path):
    model = PCA(2).fit(X)
    model.save(tmp_path / "model")
    np.save(tmp_path / "new.npy", X[:1])
    codes = cli_table("encode", tmp_path / "model", tmp_path / "new.npy")
    assert_allclose(codes[["z1", "z2"]], model.transform(X[:1]), rtol=1e-5)
    pd.DataFrame(X[:1]).add_prefix("x").to_csv(tmp_path / "new.csv")
    assert cli_table("encode", tmp_path / "model", tmp_path / "new.csv").z1[0] == codes.z1[0]


def test_samples_are_in_the_original_units(cli_table, fit_and_save, table):
    model = fit_and_save(PCA(12), table, ignore=["kind"])
    samples = cli_table("sample", model, "-n", "4000").iloc[:, 1:]
    original = pd.read_csv(table).iloc[:, 2:]
    assert_allclose(samples.mean(), original.mean(), atol=1, rtol=0)
    assert_allclose(samples.std(), original.std(ddof=0), rtol=0.05)


def test_text_is_not_written_as_a_spreadsheet_formula(cli_table, fit_and_save, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("who,=a,error\n=1+1,1,2\n@x,2,5\n-a,4,1\n")
    reconstructed = cli_table("reconstruct", fit_and_save(PCA(1), path), path)
    assert list(reconstructed.columns) == ["name", "'=a", "error", "error_"]
    assert list(reconstructed.name) == ["'=1+1", "'@x", "'-a"]


def test_an_existing_file_is_kept_unless_forced(cli, fit_and_save, table, tmp_path):
    model = fit_and_save(PCA(2), table, ignore=["kind"])
    out = tmp_path / "codes.csv"
    out.write_text("mine")
    assert "--force" in cli("encode", model, table, "--out", out).error
    assert "input itself" in cli("encode", model, table, "--out", table, "--force").error
    assert out.read_text() == "mine"
    cli("encode", model, table, "--out", out, "--force")
    assert pd.read_csv(out).shape == (60, 3)


@pytest.mark.parametrize(("dtype", "shape"), [(np.uint8, (5, 4, 3)), (np.uint16, (5, 4))])
def test_images_come_back_under_their_names(cli, fit_and_save, tmp_path, rng, dtype, shape):
    output_names = {"a/x.png": "a/x.png.png", "a/x.tif": "a/x.tif.png", "b/x.tif": "b/x.png"}
    images = {name: rng.integers(0, np.iinfo(dtype).max, shape, dtype) for name in output_names}
    for name, pixels in images.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / "in" / name)
    model = fit_and_save(PCA(2), tmp_path / "in")
    assert cli("reconstruct", model, tmp_path / "in", "--out", tmp_path / "out").error is None
    for name, output_name in output_names.items():
        assert_array_equal(np.asarray(Image.open(tmp_path / "out" / output_name)), images[name])
    assert list(pd.read_csv(tmp_path / "out/errors.csv").name) == list(output_names)


def test_no_image_is_written_over_its_original(cli, fit_and_save, tmp_path, rng):
    for number in range(3):
        Image.fromarray(rng.integers(0, 256, (4, 4), np.uint8)).save(tmp_path / f"{number}.png")
    model = fit_and_save(PCA(1), tmp_path)
    original = (tmp_path / "0.png").read_bytes()
    result = cli("reconstruct", model, tmp_path / "0.png", "--out", tmp_path, "--force")
    assert "input itself" in result.error
    assert (tmp_path / "0.png").read_bytes() == original


def test_an_array_of_images_below_zero_is_not_clipped(cli, fit_and_save, tmp_path, rng):
    scans = rng.uniform(-940, 199_611, (3, 4, 4, 1))
    np.save(tmp_path / "scans.npy", scans)
    model = fit_and_save(PCA(2), tmp_path / "scans.npy")
    cli("reconstruct", model, tmp_path / "scans.npy", "--out", tmp_path / "out")
    assert_allclose(np.load(tmp_path / "out/images.npy"), scans, atol=0.1)


def test_output_is_utf8_whatever_the_code_page(fit_and_save, tmp_path):
    (tmp_path / "t.csv").write_text("who,a,b\n猫,1,2\n犬,2,5\n鳥,4,1\n", encoding="utf-8")
    model = fit_and_save(PCA(1), tmp_path / "t.csv")
    process = run("pca2vae", "encode", model, "t.csv", cwd=tmp_path, PYTHONIOENCODING="cp1252")
    assert "猫" in process.stdout


MODELS_FOR_MIXED_TABLES = [
    PCA(1),
    pca2vae.FactorAnalysis(1),
    pca2vae.MaskedAutoencoder(1, (16,), steps=50),
    pca2vae.VAE(1, (16,), 150, learning_rate=0.02, likelihood="matched"),
    pca2vae.BestAutoencoder(1, steps=60, refine_steps=2),
]


@pytest.mark.parametrize("model", MODELS_FOR_MIXED_TABLES, ids=lambda model: type(model).__name__)
def test_categories_and_missing_values_come_back_as_real_levels(
    cli, cli_table, fit_and_save, animals, tmp_path, rng, model
):
    animals.mask(rng.random(animals.shape) < 0.05).to_csv(tmp_path / "t.csv", index=False)
    model_path = fit_and_save(model, tmp_path / "t.csv")
    animals.to_csv(tmp_path / "complete.csv", index=False)
    reconstructed = cli_table("reconstruct", model_path, tmp_path / "complete.csv")
    assert (reconstructed.kind == animals.kind).all()
    assert (reconstructed.barks == animals.barks).all()
    assert set(cli_table("sample", model_path, "-n", "50").kind) == {"cat", "dog"}

    (tmp_path / "unknown_level.csv").write_text("length,kind,barks,weight\n100,wolf,TRUE,\n")
    result = cli("reconstruct", model_path, tmp_path / "unknown_level.csv")
    assert result.error is None
    assert '"wolf"' in result.err
    assert pd.read_csv(io.StringIO(result.out)).kind[0] == "dog"


def test_a_category_counts_as_one_column_however_many_levels_it_has(rng):
    frame = pd.DataFrame(
        {
            "many": rng.choice(list("abcdefg"), 99),
            "two": rng.choice(["x", "y"], 99),
            "n": rng.random(99),
        }
    )
    data = prepare(read(frame), "files")
    assert_allclose(data.schema.sum_per_column(data.train.X.var(axis=0)), 1, rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-3, 1e4])
def test_a_constant_columns_unit_changes_no_error(cli, cli_table, fit_and_save, tmp_path, X, unit):
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(d=5 * unit)
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = fit_and_save(PCA(2), tmp_path / "t.csv")
    frame.assign(d=5.1 * unit).to_csv(tmp_path / "new.csv", index=False)
    before = cli_table("reconstruct", model, tmp_path / "t.csv")
    after = cli_table("reconstruct", model, tmp_path / "new.csv")
    assert_array_equal(before.error, after.error)
    assert 'differs here: "d"' in cli("reconstruct", model, tmp_path / "new.csv").err


def save_pca(path, frame, k, **recipe):
    dataset = read(frame)
    preprocessing = Preprocessing.fit_standardizer(dataset.values, dataset.schema, **recipe)
    PCA(k).fit(preprocessing.transform(dataset.values), preprocessing=preprocessing).save(path)
    return path


@pytest.mark.parametrize("transforms", [{}, {0: "log"}, {0: "normal scores"}])
def test_samples_are_possible_values(cli, tmp_path, rng, transforms):
    frame = pd.DataFrame({"income": rng.lognormal(10, 1, 200), "children": rng.poisson(1, 200)})
    model = save_pca(tmp_path / "model", frame, 2, transforms=transforms)
    text = cli("sample", model, "-n", "2000").out
    samples = pd.read_csv(io.StringIO(text))
    assert samples.income.between(frame.income.min(), frame.income.max()).all()
    assert samples.children.dtype == np.int64
    assert set(samples.children) <= set(range(frame.children.max() + 1))
    if transforms:
        assert_allclose(samples.income.median(), frame.income.median(), rtol=0.2)


@pytest.mark.parametrize("recipe", [{"scale": "counts"}, {"transforms": {0: "log"}}])
def test_a_full_code_rebuilds_transformed_rows(cli_table, tmp_path, rng, recipe):
    depths = rng.integers(1, 20, (80, 1))
    frame = pd.DataFrame(1 + rng.poisson(depths * [5, 1, 9]), columns=list("abc"))
    frame["batch"] = rng.choice(["x", "y"], 80)
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = save_pca(tmp_path / "model", frame, 4, **recipe)
    reconstructed = cli_table("reconstruct", model, tmp_path / "t.csv")
    assert_allclose(reconstructed[list("abc")], frame[list("abc")], rtol=1e-4)
    assert (reconstructed.batch == frame.batch).all()
