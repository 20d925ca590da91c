"""Programs and files from earlier releases still work."""

import json
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from project import ROOT, copy_project, edit, run

import pca2vae
from pca2vae.data.prepared import Prepared
from pca2vae.models.neural.dense import DenseModel
from pca2vae.models.neural.losses import mean_squared_error
from pca2vae.models.neural.network import DenseNetwork, normal
from pca2vae.support.settings import compose, model_config, model_names, split_target

STORED = ROOT / "tests/reference/format-1/stored"
ROWS = np.random.default_rng(0).integers(0, 9, (20, 4)) / 4


class OldStyleNetwork(DenseNetwork):
    """Its loss is a pair from ``forward``, and its noise comes from ``draw``."""

    weight = 0.5

    def draw(self, rows, generator):
        return (normal(generator, rows, self.features),)

    def forward(self, x, *noise):
        z = self.encode(x + 0.1 * noise[0])
        return mean_squared_error(self.decode(z), x), z.square().mean()


class OldStyle(DenseModel):
    def _network(self, features):
        return OldStyleNetwork(**self._layers(features))


def test_a_network_that_returns_its_terms_from_forward_still_trains(X, tmp_path):
    model = OldStyle(hidden=(8,), epochs=100, learning_rate=0.01).fit(X)
    assert (model.history_[-1] < 0.7 * model.history_[0]).all()
    model.save(tmp_path / "model")
    assert pca2vae.load(tmp_path / "model").score(X) == model.score(X)


def test_a_checkpoint_of_format_1_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.13.0+cpu")  # as when it was written
    (tmp_path / "state").write_bytes((STORED / "vae.checkpoint").read_bytes())
    settings = {"validation_fraction": 0.2, "likelihood": "gaussian", "precision": "float32"}
    model = pca2vae.VAE(2, hidden=(3,), epochs=4, batch_size=8, device="cpu", **settings)
    steps = []
    backward = torch.Tensor.backward
    monkeypatch.setattr(torch.Tensor, "backward", lambda loss: steps.append(backward(loss)))
    model.fit(ROWS, checkpoint=tmp_path / "state")
    assert len(steps) == 2 * 2  # the last two epochs
    expected = json.loads((STORED / "expected.json").read_text())["history"]
    assert_allclose(model.history_, expected, rtol=1e-4)


def test_a_vae_is_stored_under_the_released_names_and_in_the_released_order(X):
    network = pca2vae.VAE(hidden=(8,), epochs=1, code_activation="relu").fit(X).network_
    names = [network.stored_name(name) for name, _ in network.named_parameters()]
    layers = ["encoder.0", "encoder.1", "encoder.3", "decoder.0", "decoder.1", "decoder.3"]
    expected = [f"{layer}.{part}" for layer in [*layers, "log_var"] for part in ("weight", "bias")]
    assert names == expected


def test_prepared_data_of_format_1_opens():
    data = Prepared.load(STORED / "prepared.data")
    rows = data.train.names.astype(int) - 1
    assert_allclose(data.preprocessing.inverse_transform(data.train.X), ROWS[rows], atol=1e-6)
    assert list(data.train.labels) == ["xy"[row % 2] for row in rows]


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


@pytest.mark.parametrize("name", model_names())
def test_a_models_file_reads_the_same_without_hydra(name):
    assert model_config(name) == split_target(compose([f"model={name}"]).model)


def test_an_edit_to_a_models_file_holds_in_compare(tmp_path, table):
    root = copy_project(tmp_path / "project")
    edit(root / "conf/model/ae.yaml", "[512, 256, 128]", "[7]")
    options = ["--models", "ae,vae", "--k", "2", "--seeds", "1", "--epochs", "1", "--out", "out"]
    run(sys.executable, "pipelines/stage.py", "__main__", "compare", table, *options, cwd=root)
    fits = (root / f"out/models/{name}-k2-seed0.safetensors" for name in ("ae", "vae"))
    assert [pca2vae.load(path).hidden for path in fits] == [(7,), (256,)]
