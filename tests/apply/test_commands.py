"""encode, reconstruct and sample."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from project import run

import pca2vae
from pca2vae import PCA, load, load_pipeline
from pca2vae.data.prepared import prepare
from pca2vae.io import read


def saved_pca(path, k, out):
    data = prepare(read(path, ignore=["kind"] * (path.name == "table.csv")), "files")
    PCA(k).fit(data.train.X, preprocessing=data.preprocessing).save(out / "model")
    return out / "model"


def printed(done):
    assert done.error is None
    return pd.read_csv(io.StringIO(done.out))


def test_columns_are_matched_by_name_and_come_back_in_their_units(cli, table, tmp_path):
    model, frame = saved_pca(table, 12, tmp_path), pd.read_csv(table)
    shuffled = frame.iloc[:3, ::-1].rename(columns=str.upper).assign(extra=[1, "x", 2])
    shuffled.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    rebuilt = printed(cli("reconstruct", model, tmp_path / "new.csv"))
    assert list(rebuilt.columns) == ["name", *frame.columns[2:], "error"]
    assert set(rebuilt.name) <= {*frame.who, *frame.kind}
    assert_allclose(rebuilt.iloc[:, 1:-1], frame.iloc[:3, 2:], atol=1e-4, rtol=0)
    frame.drop(columns="x3").to_csv(tmp_path / "new.csv")
    assert 'no column "x3"' in cli("encode", model, tmp_path / "new.csv").error


def test_an_outlier_has_the_largest_error(cli, table, tmp_path):
    model, frame = saved_pca(table, 4, tmp_path), pd.read_csv(table)
    frame.loc[17, "x5"] += 200
    frame.to_csv(tmp_path / "new.csv", index=False)
    rebuilt = printed(cli("reconstruct", model, tmp_path / "new.csv"))
    assert rebuilt.name[rebuilt.error.idxmax()] == "row 17"
    residual = (rebuilt.iloc[:, 1:-1] - frame.iloc[:, 2:]) / pd.read_csv(table).iloc[:, 2:].std(
        ddof=0
    )
    assert_allclose(rebuilt.error, (residual**2).mean(axis=1), rtol=1e-3)


def test_a_model_saved_from_python_takes_its_input_as_it_is(cli, X, tmp_path):
    model = PCA(2).fit(X)
    model.save(tmp_path / "model")
    np.save(tmp_path / "new.npy", X[:1])
    codes = printed(cli("encode", tmp_path / "model", tmp_path / "new.npy"))
    assert_allclose(codes[["z1", "z2"]], model.transform(X[:1]), rtol=1e-5)
    pd.DataFrame(X[:1]).add_prefix("x").to_csv(tmp_path / "new.csv")
    assert printed(cli("encode", tmp_path / "model", tmp_path / "new.csv")).z1[0] == codes.z1[0]


def test_samples_are_in_the_original_units(cli, table, tmp_path):
    drawn = printed(cli("sample", saved_pca(table, 12, tmp_path), "-n", "4000")).iloc[:, 1:]
    original = pd.read_csv(table).iloc[:, 2:]
    assert_allclose(drawn.mean(), original.mean(), atol=1, rtol=0)
    assert_allclose(drawn.std(), original.std(ddof=0), rtol=0.05)


def test_users_text_is_no_formula(cli, tmp_path):
    (tmp_path / "t.csv").write_text("who,=a,error\n=1+1,1,2\n@x,2,5\n-a,4,1\n")
    rebuilt = printed(
        cli("reconstruct", saved_pca(tmp_path / "t.csv", 1, tmp_path), tmp_path / "t.csv")
    )
    assert list(rebuilt.columns) == ["name", "'=a", "error", "error_"]
    assert list(rebuilt.name) == ["'=1+1", "'@x", "'-a"]


def test_an_existing_file_is_kept_unless_forced(cli, table, tmp_path):
    model, out = saved_pca(table, 2, tmp_path), tmp_path / "codes.csv"
    out.write_text("mine")
    assert "--force" in cli("encode", model, table, "--out", out).error
    assert "input itself" in cli("encode", model, table, "--out", table, "--force").error
    assert out.read_text() == "mine"
    cli("encode", model, table, "--out", out, "--force")
    assert pd.read_csv(out).shape == (60, 3)


@pytest.mark.parametrize(("kind", "shape"), [(np.uint8, (5, 4, 3)), (np.uint16, (5, 4))])
def test_images_come_back_under_their_names(cli, tmp_path, rng, kind, shape):
    names = {"a/x.png": "a/x.png.png", "a/x.tif": "a/x.tif.png", "b/x.tif": "b/x.png"}
    images = {name: rng.integers(0, np.iinfo(kind).max, shape, kind) for name in names}
    for name, pixels in images.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / "in" / name)
    model = saved_pca(tmp_path / "in", 2, tmp_path)
    assert cli("reconstruct", model, tmp_path / "in", "--out", tmp_path / "out").error is None
    for name, written in names.items():
        assert_array_equal(np.asarray(Image.open(tmp_path / "out" / written)), images[name])
    assert list(pd.read_csv(tmp_path / "out/errors.csv").name) == list(names)


def test_no_image_is_written_over_its_original(cli, tmp_path, rng):
    for number in range(3):
        Image.fromarray(rng.integers(0, 256, (4, 4), np.uint8)).save(tmp_path / f"{number}.png")
    model, before = saved_pca(tmp_path, 1, tmp_path), (tmp_path / "0.png").read_bytes()
    done = cli("reconstruct", model, tmp_path / "0.png", "--out", tmp_path, "--force")
    assert "input itself" in done.error
    assert (tmp_path / "0.png").read_bytes() == before


def test_an_array_of_images_below_zero_is_not_clipped(cli, tmp_path, rng):
    np.save(tmp_path / "scans.npy", scans := rng.uniform(-940, 199_611, (3, 4, 4, 1)))
    model = saved_pca(tmp_path / "scans.npy", 2, tmp_path)
    cli("reconstruct", model, tmp_path / "scans.npy", "--out", tmp_path / "out")
    assert_allclose(np.load(tmp_path / "out/images.npy"), scans, atol=0.1)


def test_a_pipeline_works_in_the_users_units_and_a_bare_model_warns(table, tmp_path):
    path, frame = saved_pca(table, 12, tmp_path), pd.read_csv(table)
    values, pipeline = frame.iloc[:, 2:], load_pipeline(path)
    scaled = ((values - values.mean()) / values.std(ddof=0)).to_numpy()
    with warnings.catch_warnings(action="error"):
        codes = load(path).transform(scaled)
        assert_allclose(pipeline.transform(frame.iloc[:, ::-1]), codes, atol=1e-5)
    assert_allclose(pipeline.transform(values.to_numpy()[:1]), codes[:1], atol=1e-5)
    pd.testing.assert_frame_equal(pipeline.inverse_transform(codes), values, atol=1e-4, rtol=0)
    with pytest.warns(UserWarning, match="load_pipeline"):
        load(path).transform(values.to_numpy()[:1])


def test_output_is_utf8_whatever_the_code_page(tmp_path):
    (tmp_path / "t.csv").write_text("who,a,b\n猫,1,2\n犬,2,5\n鳥,4,1\n", encoding="utf-8")
    model = saved_pca(tmp_path / "t.csv", 1, tmp_path)
    assert (
        "猫"
        in run("pca2vae", "encode", model, "t.csv", cwd=tmp_path, PYTHONIOENCODING="cp1252").stdout
    )


@pytest.fixture
def mixed(rng):
    """Two kinds of animal. The kind shows in the weight, the length and a flag."""
    big = rng.random(200) < 0.5
    weight = np.where(big, 50, 5) + rng.standard_normal(200)
    columns = {"kind": np.where(big, "dog", "cat"), "weight": weight.round(3), "barks": big}
    return pd.DataFrame(columns | {"length": (2 * weight + rng.standard_normal(200)).round(3)})


def saved(path, model, out):
    data = prepare(read(path), "files")
    model.fit(data.train.X, preprocessing=data.preprocessing).save(out / "model")
    return out / "model"


MIXED = [
    PCA(1),
    pca2vae.ProbabilisticPCA(1),
    pca2vae.MaskedAutoencoder(1, (16,), steps=50),
    pca2vae.VAE(1, (16,), 150, learning_rate=0.02, likelihood="matched"),
    pca2vae.BestAutoencoder(1, steps=60, refine_steps=2),
]


@pytest.mark.parametrize("model", MIXED, ids=lambda model: type(model).__name__)
def test_categories_and_gaps_come_back_as_real_levels(cli, mixed, tmp_path, rng, model):
    mixed.mask(rng.random(mixed.shape) < 0.05).to_csv(tmp_path / "t.csv", index=False)
    path = saved(tmp_path / "t.csv", model, tmp_path)
    mixed.to_csv(tmp_path / "whole.csv", index=False)
    rebuilt = printed(cli("reconstruct", path, tmp_path / "whole.csv"))
    assert (rebuilt.kind == mixed.kind).all()
    assert (rebuilt.barks == mixed.barks).all()
    assert set(printed(cli("sample", path, "-n", "50")).kind) == {"cat", "dog"}
    (tmp_path / "one.csv").write_text("length,kind,barks,weight\n100,wolf,TRUE,\n")
    done = cli("reconstruct", path, tmp_path / "one.csv")
    assert '"wolf"' in done.err
    assert printed(done).kind[0] == "dog"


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


def test_impute_fills_the_gaps_and_keeps_every_other_cell_as_written(cli, mixed, tmp_path):
    mixed.to_csv(tmp_path / "t.csv", index=False)
    model = saved(tmp_path / "t.csv", pca2vae.ProbabilisticPCA(2), tmp_path)
    lines = [
        "note;weight;kind;barks;length",
        "=x;50,10;;True;100,0",
        ";NA;cat;False;010,50",
        "z;5,0;lynx;False;10",
    ]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    head, first, second, third = cli("impute", model, tmp_path / "new.csv").out.splitlines()
    assert [head, first, third] == [lines[0], "=x;50,10;dog;True;100,0", lines[3]]
    note, weight, *rest = second.split(";")
    assert (note, rest) == ("", ["cat", "False", "010,50"])
    assert float(weight.replace(",", ".")) == pytest.approx(5.2, abs=1)


@pytest.mark.parametrize(("shape", "ratio"), [("curved", (0, 0.5)), ("noise", (0.97, 1.03))])
def test_similar_rows_mend_a_linear_models_guess_only_where_that_helps(
    cli, tmp_path, rng, shape, ratio
):
    whole = (
        np.sin(rng.uniform(-3, 3, (400, 1)) * np.arange(1, 7))
        if shape == "curved"
        else rng.random((400, 6))
    )
    gaps = rng.random(whole.shape) < 0.2
    np.save(tmp_path / "t.npy", np.where(gaps, np.nan, whole))
    command = [
        "impute",
        saved(tmp_path / "t.npy", pca2vae.ProbabilisticPCA(2), tmp_path),
        tmp_path / "t.npy",
    ]
    mended, alone = (
        np.square(printed(cli(*command, *more)).to_numpy() - whole).sum()
        for more in ([], ["--alone"])
    )
    assert ratio[0] < mended / alone < ratio[1]


@pytest.mark.parametrize("unit", [1e-3, 1e4])
def test_a_constant_columns_unit_changes_no_error(cli, tmp_path, X, unit):
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(d=5 * unit)
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = saved_pca(tmp_path / "t.csv", 2, tmp_path)
    frame.assign(d=5.1 * unit).to_csv(tmp_path / "new.csv", index=False)
    before, after = (cli("reconstruct", model, tmp_path / name) for name in ("t.csv", "new.csv"))
    assert_array_equal(printed(before).error, printed(after).error)
    assert 'differs here: "d"' in after.err


def test_outliers_scores_every_row_and_names_the_cell_and_its_expected_value(cli, mixed, tmp_path):
    cat = mixed.index[mixed.kind == "cat"][3]
    truth, mixed.loc[cat, "length"], mixed.loc[7, "weight"] = 2 * mixed.weight[cat], 100.0, 9999
    mixed.loc[9, "barks"], mixed.loc[11, "length"] = not mixed.barks[9], np.nan
    mixed.to_csv(tmp_path / "t.csv", index=False)
    found = printed(cli("outliers", tmp_path / "t.csv"))
    assert list(found.line) == list(range(2, 202))
    assert found.score.notna().all()
    assert found.nlargest(3, "score").column.to_dict() == {7: "weight", cat: "length", 9: "barks"}
    assert float(found.expected[cat]) == pytest.approx(truth, abs=3)
