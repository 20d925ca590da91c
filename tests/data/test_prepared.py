"""Storing prepared data, and keeping its test rows out of every fit."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from project import fitted

from pca2vae import PCA, VAE
from pca2vae.data import digits
from pca2vae.data.prepared import Prepared, prepare
from pca2vae.data.split import holdout_mask
from pca2vae.experiments.fits import plan_fits


def test_names_do_not_go_into_the_files_header_which_has_a_limit(tmp_path):
    prepare(digits.load([8, 8], "none"), "digits").save(tmp_path / "data")
    # A safetensors file starts with the size of its header.
    header_size = int.from_bytes((tmp_path / "data").read_bytes()[:8], "little")
    assert header_size < 1000


def test_prepared_data_comes_back_whole(tmp_path):
    data = prepare(digits.load([8, 8], "none", 50), "digits", "random")
    data.save(tmp_path / "data")
    loaded = Prepared.load(tmp_path / "data")
    assert (loaded.schema, list(loaded.splits)) == (data.schema, ["train", "test"])
    for name, split in data.splits.items():
        np.testing.assert_equal(asdict(loaded.splits[name]), asdict(replace(split, rows=None)))


@pytest.mark.parametrize("protocol", ["random", "photos", "people"])
def test_changing_the_test_rows_cannot_change_a_scaler_or_a_model(protocol, tmp_path):
    dataset = digits.load([8, 8], "none", 100)
    test = holdout_mask(100, dataset.labels, protocol, 0.2)
    changed = replace(dataset, values=np.where(test[:, None], 99 - dataset.values, dataset.values))
    small = {"hidden": (8,), "epochs": 3, "validation_fraction": 0.2, "likelihood": "bernoulli"}
    files = {}
    errors = {}
    for name, version in {"original": dataset, "changed": changed}.items():
        data = prepare(version, "digits", protocol)
        pca_fits = plan_fits("pca", PCA, {}, [2], [0], data)
        vae_fits = plan_fits("vae", VAE, small, [2], [0], data)
        rows, models = fitted(pca_fits + vae_fits)
        errors[name] = rows.groupby("split").mse.sum()
        for model in models:
            model.save(tmp_path / name / type(model).__name__)
        files[name] = [path.read_bytes() for path in sorted((tmp_path / name).iterdir())]
    assert files["original"] == files["changed"]  # each holds its scaler as well
    assert (errors["original"] == errors["changed"]).to_dict() == {"train": True, "test": False}


@pytest.mark.parametrize("protocol", ["none", "random", "people"])
def test_validation_rows_come_from_the_training_rows_and_shape_no_scaling(protocol):
    dataset = digits.load([8, 8], "none", 200)
    without = prepare(dataset, "digits", protocol)
    data = prepare(dataset, "digits", protocol, validation=0.25)
    train, validation = data.train, data.splits["validation"]
    assert sorted([*train.rows, *validation.rows]) == list(without.train.rows)
    assert data.preprocessing.mean == pytest.approx(dataset.values[train.rows].mean(axis=0))
    assert set(train.labels).isdisjoint(validation.labels) == (protocol == "people")
