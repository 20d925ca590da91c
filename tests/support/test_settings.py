"""The files of conf/model/ hold in `compare` as they do in a job."""

import sys

import pytest
from project import copy_project, edit, leave_figures_blank, run

import pca2vae
from pca2vae.support.settings import compose, model_config, model_names, split_target


@pytest.mark.parametrize("name", model_names())
def test_a_models_file_reads_the_same_without_hydra(name):
    assert model_config(name) == split_target(compose([f"model={name}"]).model)


def test_an_edit_to_a_models_file_holds_in_compare(tmp_path, table):
    root = copy_project(tmp_path / "project")
    edit(root / "conf/model/ae.yaml", "[512, 256, 128]", "[7]")
    leave_figures_blank(root / "src/pca2vae")
    options = ["--models", "ae,vae", "--k", "2", "--seeds", "1", "--epochs", "1", "--out", "out"]
    options += ["--holdout", "0"]  # which spares the fits of a verdict
    run(sys.executable, "pipelines/stage.py", "__main__", "compare", table, *options, cwd=root)
    fits = (root / f"out/models/{name}-k2-seed0.safetensors" for name in ("ae", "vae"))
    assert [pca2vae.load(path).hidden for path in fits] == [(7,), (256,)]
