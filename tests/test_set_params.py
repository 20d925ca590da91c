"""`dvc exp run -S KEY=VALUE` writes to params.yaml, and the first stage moves that into conf/."""

import runpy
import shutil
import sys
from pathlib import Path

import pytest
from dvc.utils.hydra import apply_overrides
from omegaconf import OmegaConf
from project import ROOT


@pytest.fixture(autouse=True)
def work_on_a_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    shutil.copy(ROOT / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["set_params.py", "data/params.done"])


def set_params(*overrides):
    """Do what `-S` does and run the stage. Returns the files of conf/ that changed, by name."""
    apply_overrides("params.yaml", overrides)
    runpy.run_path(ROOT / "pipelines/set_params.py", run_name="__main__")
    assert Path("params.yaml").read_bytes() == (ROOT / "params.yaml").read_bytes()
    return {
        path.stem: OmegaConf.load(path)
        for path in Path("conf").rglob("*.yaml")
        if path.read_bytes() != (ROOT / path).read_bytes()
    }


def test_the_committed_params_change_nothing():
    assert set_params() == {}


def test_a_setting_reaches_only_the_models_that_have_it():
    expected = OmegaConf.load(ROOT / "conf/model/vae.yaml")
    expected.beta = 4
    assert set_params("model.beta=4") == {"vae": expected}


def test_null_and_lists_are_values():
    changed = set_params("model.batch_size=null", "model.hidden=[8,4]")
    assert set(changed) == {"ae", "vae"}
    assert all(model.batch_size is None and model.hidden == [8, 4] for model in changed.values())


def test_a_setting_also_reaches_the_experiments_that_would_hide_it():
    changed = set_params("epochs=5")
    epochs = {name: settings.epochs for name, settings in changed.items()}
    assert epochs == {"config": 5, "demo1": 5, "demo2": 5}


def test_params_yaml_offers_every_setting_of_the_papers_models():
    files = [OmegaConf.load(f"conf/model/{name}.yaml") for name in ("pca", "ae", "vae")]
    settings = set(OmegaConf.merge(*files)) - {"_target_", "name"}
    assert set(OmegaConf.load("params.yaml").model) == settings


@pytest.mark.parametrize("override", ["+model.annealed=true", "+data.rows=9", "model=ae"])
def test_what_cannot_be_moved_names_the_way_that_works(override):
    with pytest.raises(SystemExit, match=r"dvc exp run -S '?conf/"):
        set_params(override)
