"""Files of earlier formats still open. Each was written once, by the release of its format."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from project import ROOT
from sklearn.base import clone
from small_models import Epochs

import pca2vae
from pca2vae.data.prepared import Prepared

FORMAT_1, FORMAT_2, FORMAT_3 = (ROOT / f"tests/reference/format-{number}" for number in (1, 2, 3))
NETWORKS = FORMAT_3 / "networks"
ROWS = np.random.default_rng(0).integers(0, 9, (20, 4)) / 4


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


def for_each(folder, pattern="*.safetensors"):
    return pytest.mark.parametrize("path", sorted(folder.glob(pattern)), ids=lambda path: path.stem)


@for_each(FORMAT_1)
def test_models_of_format_1_reconstruct_as_they_did(path):
    expected = expected_in(FORMAT_1)
    model = pca2vae.load(path)
    codes = model.transform(model.preprocessing_.transform(np.array(expected["input"])))
    reconstructed = model.preprocessing_.inverse_transform(model.inverse_transform(codes))
    assert_allclose(reconstructed, expected[path.stem], atol=1e-3)


@for_each(FORMAT_2)
def test_models_of_format_2_keep_their_categories(path):
    expected = expected_in(FORMAT_2)
    pipeline = pca2vae.load_pipeline(path)
    reconstructed = pipeline.inverse_transform(pipeline.transform(pd.DataFrame(expected["input"])))
    assert reconstructed.to_dict("records") == [
        pytest.approx(row, abs=1e-3) for row in expected[path.stem]
    ]


@for_each(FORMAT_3)
def test_models_of_format_3_keep_their_transforms(path):
    expected = expected_in(FORMAT_3)[path.stem]
    pipeline = pca2vae.load_pipeline(path)
    transforms = pipeline[0].preprocessing.transforms.values()
    assert [transform.name for transform in transforms] == expected["transforms"]
    codes = pipeline.transform(pd.DataFrame(expected["input"]))
    assert codes.tolist() == [pytest.approx(code, abs=1e-3) for code in expected["codes"]]
    assert pipeline.inverse_transform(codes).to_dict("records") == [
        pytest.approx(row, abs=1e-3) for row in expected["reconstructed"]
    ]


@pytest.mark.parametrize("name", ["ppca", "masked"])
def test_models_of_format_3_keep_the_ranges_of_their_columns(name):
    pipeline = pca2vae.load_pipeline(FORMAT_3 / f"{name}.safetensors")
    rows = pd.DataFrame(expected_in(FORMAT_3)[name]["input"])
    with pytest.warns(UserWarning, match='"height"'):
        pipeline.transform(rows.eval("height = 1000 * height"))


@for_each(NETWORKS)
def test_networks_of_format_3_give_their_codes_and_can_be_saved_again(path, tmp_path):
    expected = expected_in(NETWORKS)[path.stem]
    pca2vae.load(path).save(tmp_path / "again")
    for model in (pca2vae.load(path), pca2vae.load(tmp_path / "again")):
        assert_allclose(model.transform(ROWS)[:4], expected["codes"], atol=1e-6)
        assert_allclose(model.history_, expected["history"], atol=1e-6)


def test_a_stored_probabilistic_pca_opens_as_factor_analysis():
    assert type(pca2vae.load(FORMAT_2 / "ppca.safetensors")) is pca2vae.FactorAnalysis


def resumed_history(model, checkpoint, tmp_path, monkeypatch):
    """The history of a fit of four epochs, whose checkpoint holds the first two."""
    monkeypatch.setattr(torch, "__version__", "2.13.0+cpu")  # as when it was written
    epochs = Epochs()
    model.fit(ROWS, checkpoint=shutil.copy(checkpoint, tmp_path), watcher=epochs)
    assert epochs.seen == [3, 4]
    return model.history_


def test_a_checkpoint_of_format_1_resumes(tmp_path, monkeypatch):
    settings = {"validation_fraction": 0.2, "likelihood": "gaussian", "precision": "float32"}
    model = pca2vae.VAE(2, hidden=(3,), epochs=4, batch_size=8, device="cpu", **settings)
    history = resumed_history(model, FORMAT_1 / "stored/vae.checkpoint", tmp_path, monkeypatch)
    assert_allclose(history, expected_in(FORMAT_1 / "stored")["history"], rtol=1e-4)


@for_each(NETWORKS, "*.checkpoint")
def test_a_checkpoint_of_format_3_resumes(path, tmp_path, monkeypatch):
    model = clone(pca2vae.load(path.with_suffix(".safetensors")))
    history = resumed_history(model, path, tmp_path, monkeypatch)
    assert_allclose(history, expected_in(NETWORKS)[path.stem]["history"], rtol=1e-4)


def test_prepared_data_of_format_1_opens():
    data = Prepared.load(FORMAT_1 / "stored/prepared.data")
    rows = data.train.names.astype(int) - 1
    assert_allclose(data.preprocessing.inverse_transform(data.train.X), ROWS[rows], atol=1e-6)
    assert list(data.train.labels) == ["xy"[row % 2] for row in rows]


@pytest.mark.usefixtures("blank_figures")
def test_a_folder_with_the_first_manifest_is_replaced_only_by_force(cli, table, tmp_path):
    out = tmp_path / "out"
    (out / "models").mkdir(parents=True)
    (out / "pca2vae.json").write_text('{"format": 1, "fingerprint": "0", "fits": ["ae-k9-seed0"]}')
    for name in ("results.csv", "models/ae-k9-seed0.safetensors", "models/mine.safetensors"):
        (out / name).write_text("old")
    command = ["compare", table, "--out", out, "--models", "pca", "--k", "2"]
    assert "--force" in cli(*command).error
    assert cli(*command, "--force").error is None
    files = [path for path in out.rglob("*.*") if path.is_file()]
    assert [path.name for path in files if path.read_bytes() == b"old"] == ["mine.safetensors"]
