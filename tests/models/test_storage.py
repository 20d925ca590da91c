"""Saving and loading models, including files of earlier formats and damaged ones."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from project import run

import pca2vae
from pca2vae import PCA
from pca2vae.support import files
from pca2vae.support.settings import compose, model_names, split_target

FORMAT_1 = Path(__file__).parents[1] / "reference" / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")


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


@pytest.mark.parametrize("path", sorted(FORMAT_1.glob("*.safetensors")), ids=lambda p: p.stem)
def test_files_of_format_1_still_open(path):
    """These files were written once, and are never to be written again."""
    expected = json.loads((FORMAT_1 / "expected.json").read_text())
    model = pca2vae.load(path)
    codes = model.transform(model.preprocessing_.transform(np.array(expected["input"])))
    reconstructed = model.preprocessing_.inverse_transform(model.inverse_transform(codes))
    assert_allclose(reconstructed, expected[path.stem], atol=1e-3)


@pytest.mark.parametrize("path", sorted(FORMAT_2.glob("*.safetensors")), ids=lambda p: p.stem)
def test_files_of_format_2_still_open_with_their_categories(path):
    expected = json.loads((FORMAT_2 / "expected.json").read_text())
    pipeline = pca2vae.load_pipeline(path)
    reconstructed = pipeline.inverse_transform(pipeline.transform(pd.DataFrame(expected["input"])))
    assert reconstructed.to_dict("records") == [
        pytest.approx(r, abs=1e-3) for r in expected[path.stem]
    ]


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


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), files.atomic_write(path) as scratch:
        scratch.write_text("ne")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("file", "old")]
