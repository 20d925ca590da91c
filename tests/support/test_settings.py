"""The files of conf/model/ hold in `compare` as they do in a job."""

import shutil

import pytest
from project import edit

import pca2vae
from pca2vae.support.settings import CONF, compose, model_config, model_names, split_target


@pytest.mark.parametrize("name", model_names())
def test_a_models_file_reads_the_same_without_hydra(name):
    assert model_config(name) == split_target(compose([f"model={name}"]).model)


@pytest.mark.usefixtures("blank_figures")
def test_an_edit_to_a_models_file_holds_in_compare(tmp_path, table, cli, monkeypatch):
    conf = shutil.copytree(CONF, tmp_path / "conf")
    edit(conf / "model/ae.yaml", "[512, 256, 128]", "[7]")
    monkeypatch.setattr("pca2vae.support.settings.CONF", conf)
    options = ["--models", "ae,vae", "--k", "2", "--seeds", "1", "--epochs", "1"]
    options += ["--holdout", "0"]  # which spares the fits of a verdict
    assert cli("compare", table, *options, "--out", tmp_path / "out").error is None
    fits = (tmp_path / f"out/models/{name}-k2-seed0.safetensors" for name in ("ae", "vae"))
    assert [pca2vae.load(path).hidden for path in fits] == [(7,), (256,)]
