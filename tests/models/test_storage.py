import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from project import run
from sklearn.base import clone

import pca2vae
from pca2vae import PCA, VAE
from pca2vae.models.neural import fitting
from pca2vae.support import files
from pca2vae.support.settings import compose, model_names, split_target
from pca2vae.training import checkpoint

FORMAT_1 = Path(__file__).parents[1] / "reference" / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")


def small(name):
    _, kind, _ = split_target(compose([f"model={name}"]).model)
    wanted = {"hidden": (4,), "epochs": 2, "image_shape": (3, 4), "refine_steps": 2}
    return kind(**{key: value for key, value in wanted.items() if key in kind().get_params()})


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
    rebuilt = model.preprocessing_.inverse_transform(model.inverse_transform(codes))
    assert_allclose(rebuilt, expected[path.stem], atol=1e-3)


@pytest.mark.parametrize("path", sorted(FORMAT_2.glob("*.safetensors")), ids=lambda p: p.stem)
def test_files_of_format_2_still_open_with_their_categories(path):
    expected = json.loads((FORMAT_2 / "expected.json").read_text())
    pipeline = pca2vae.load_pipeline(path)
    rebuilt = pipeline.inverse_transform(pipeline.transform(pd.DataFrame(expected["input"])))
    assert rebuilt.to_dict("records") == [pytest.approx(r, abs=1e-3) for r in expected[path.stem]]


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


@pytest.fixture
def epochs_run(monkeypatch):
    """Checkpoints every epoch, counts them, and interrupts the fourth of all."""
    counted, save = [], checkpoint.Checkpoint.save_if_due

    def always(self, state, history):
        counted.append(len(history))
        if len(counted) == 4:
            raise KeyboardInterrupt
        self.due = 0
        save(self, state, history)

    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", always)
    return counted


@pytest.mark.parametrize("name", ["vae", "best"])
def test_a_resumed_fit_has_the_same_bits(name, X, tmp_path, epochs_run):
    model = small(name).set_params(epochs=6, batch_size=16, validation_fraction=0.2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, checkpoint=tmp_path / "state")
    model.fit(X, checkpoint=tmp_path / "state")
    assert epochs_run == [1, 2, 3, 4, 4, 5, 6]
    assert_array_equal(model.transform(X), clone(model).fit(X).transform(X))
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize(("factor", "beta"), [(2, 1.0), (1, 2.0)], ids=["data", "settings"])
def test_another_fits_checkpoint_is_not_used(factor, beta, X, tmp_path, epochs_run):
    with pytest.raises(KeyboardInterrupt):
        VAE(epochs=5).fit(X, checkpoint=tmp_path / "state")
    VAE(epochs=5, beta=beta).fit(factor * X, checkpoint=tmp_path / "state")
    assert epochs_run[4:] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(terminal, X, capsys, monkeypatch):
    bar = fitting.tqdm
    monkeypatch.setattr(fitting, "tqdm", lambda **options: bar(**options | {"delay": 0}))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    small("ae").fit(X)
    assert ("Autoencoder K=2" in capsys.readouterr().err) == terminal
