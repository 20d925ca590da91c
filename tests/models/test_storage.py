"""Saving and loading models, including files of earlier formats and damaged ones."""

import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from project import run

import pca2vae
from pca2vae import PCA
from pca2vae.support import files
from pca2vae.support.settings import compose, model_names, split_target

FORMAT_1 = Path(__file__).parents[1] / "reference" / "format-1"


def small(name):
    """The model of this name in conf/, with settings that make its fit quick."""
    _, model_class, _ = split_target(compose([f"model={name}"]).model)
    quick = {"hidden": (4,), "epochs": 2, "image_shape": (3, 4), "refine_steps": 2}
    accepted = model_class().get_params()
    return model_class(**{key: value for key, value in quick.items() if key in accepted})


@pytest.mark.parametrize("name", sorted(set(model_names()) - {"graph"}))
def test_every_model_comes_back_with_the_same_bits(name, X, tmp_path):
    model = small(name).fit(X)
    model.save(tmp_path / "model")
    loaded = pca2vae.load(str(tmp_path / "model"))
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert_array_equal(loaded.transform(X), model.transform(X))
    assert_array_equal(loaded.sample(3, 0), model.sample(3, 0))


def test_a_model_fitted_for_a_gpu_loads_in_another_process_and_folder(X, tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    model = small("vae").fit(frame).set_params(device="cuda")
    model.save(tmp_path / "a" / "model")
    code = "import pca2vae; m = pca2vae.load('model')"
    code += "; print(m.feature_names_in_[3], m.sample(1, 0)[0, 0])"
    done = run(sys.executable, "-c", code, cwd=tmp_path / "a", CUDA_VISIBLE_DEVICES="")
    assert done.stdout.split() == ["x3", str(model.sample(1, 0)[0, 0])]


def test_a_truncated_or_newer_file_gets_a_clear_error(X, tmp_path, monkeypatch):
    path = tmp_path / "model"
    PCA().fit(X).save(path)
    whole = path.read_bytes()
    for length in (0, 5, 100, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated or damaged"):
            pca2vae.load(path)
    with monkeypatch.context() as future:
        future.setattr(files, "FORMAT", files.FORMAT + 1)
        PCA().fit(X).save(path)
    with pytest.raises(ValueError, match=r"newer than this release.*Upgrade"):
        pca2vae.load(path)


@pytest.mark.parametrize("name", ["pca", "best"])
def test_a_file_with_its_tail_zeroed_is_refused(name, X, tmp_path):
    small(name).fit(X).save(tmp_path / "new")
    for path, zeros in [(tmp_path / "new", 64), (FORMAT_1 / f"{name}.safetensors", 300)]:
        (tmp_path / "model").write_bytes(path.read_bytes()[:-zeros] + bytes(zeros))
        with pytest.raises(ValueError, match="truncated or damaged"):
            pca2vae.load(tmp_path / "model")


def test_no_damage_to_the_header_goes_unnoticed(X, tmp_path):
    path = tmp_path / "model"
    small("vae").set_params(hidden=()).fit(X).save(path)
    whole = path.read_bytes()
    header = whole[: 8 + int.from_bytes(whole[:8], "little")].rstrip()
    for position in range(len(header)):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << position % 3
        path.write_bytes(damaged)
        with pytest.raises(pca2vae.UserError):
            pca2vae.load(path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), files.atomic_write(path) as scratch:
        scratch.write_text("ne")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("file", "old")]
