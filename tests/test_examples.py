"""The models and the notebook in examples/."""

import json
import runpy

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from project import ROOT, run_here

from pca2vae.experiments.previews import Preview

EXAMPLES = ROOT / "examples"
TCVAE = runpy.run_path(EXAMPLES / "model" / "tcvae.py")["TCVAE"]
VQVAE = runpy.run_path(EXAMPLES / "model" / "vqvae.py")["VQVAE"]


def mean_terms(model, x, draws=200):
    generator = torch.Generator().manual_seed(0)
    noise = [model.draw(model.network_, x, generator) for _ in range(draws)]
    terms = [model.loss(model.network_, x, *epsilon) for epsilon in noise]
    return pd.DataFrame(terms).map(float).mean()


def test_the_three_terms_of_the_tcvae_add_up_to_the_kl(X):
    model = TCVAE(3, hidden=(16,), epochs=100, learning_rate=0.01, precision="float64").fit(X)
    terms = mean_terms(model, torch.tensor(X))
    mean, log_var = model.posterior(X)
    kl = 0.5 * (mean**2 + np.exp(log_var) - log_var - 1).sum(axis=1).mean()
    assert kl > 1
    total = terms.information + terms.total_correlation + terms.marginal_kl
    assert total == pytest.approx(kl, rel=0.02)
    assert terms.loss == pytest.approx(terms.reconstruction + total + 3 * terms.total_correlation)


@pytest.mark.parametrize(("corners", "bits_shared"), [([0, 1, 2, 3], 0), ([0, 3, 0, 3], 1)])
def test_the_total_correlation_of_two_bits_is_what_they_share(corners, bits_shared):
    x = torch.tensor([[-1.0, -1], [-1, 1], [1, -1], [1, 1]])[corners]
    model = TCVAE(2, hidden=(), epochs=1, precision="float32").fit(x.numpy())
    model.network_.posterior = lambda x: (x, torch.full_like(x, -10))  # the code is the row
    terms = mean_terms(model, x, draws=1)
    assert terms.total_correlation == pytest.approx(bits_shared * np.log(2), abs=1e-5)
    assert terms.information == pytest.approx((2 - bits_shared) * np.log(2), abs=1e-5)


def test_the_codes_of_the_vqvae_are_entries_of_its_codebook(X):
    model = VQVAE(3, hidden=(16,), entries=8, epochs=20).fit(X)
    codebook = {tuple(entry) for entry in model.network_.encoder[-1].codebook.tolist()}
    codes = {tuple(code) for code in model.transform(X).tolist()}
    assert len(codes) > 1
    assert codes <= codebook


def test_the_reconstruction_of_the_vqvae_trains_its_encoder_and_not_its_codebook(X):
    model = VQVAE(3, hidden=(16,), entries=8)
    network = model.build(X.shape[1])
    terms = model.loss(network, torch.tensor(X, dtype=torch.float32))
    first_weights, codebook = network.encoder[0].weight, network.encoder[-1].codebook
    terms["reconstruction"].backward(retain_graph=True)
    assert first_weights.grad.abs().max() > 0
    assert codebook.grad is None
    terms["loss"].backward()
    assert codebook.grad.abs().max() > 0


def test_the_examples_run_as_jobs_with_a_mig_and_traversals(tmp_path, cli):
    small = ["data=shapes", "data.rows=200", "data.side=8", "k=3", "epochs=2", "protocol=random"]
    sweep = ["-m", "model=pca,tcvae,vqvae", *small, f"hydra.sweep.dir={tmp_path}"]
    run_here("job", f"--config-dir={EXAMPLES}", *sweep)
    assert cli("collect", tmp_path).error is None
    summary = pd.read_csv(tmp_path / "summary.csv").query("split == 'test'")
    assert list(summary.model) == ["pca", "tcvae", "vqvae"]
    assert summary.mig_mean.between(0, 1).all()
    assert (tmp_path / "traversals.png").is_file()

    # Each of PCA's three numbers changes the image.
    (path,) = tmp_path.rglob("previews/pca-*")
    traversals = Preview.load(path).traversals
    assert traversals.shape == (3, 7, 8, 8, 1)
    assert (traversals[:, 0] != traversals[:, -1]).any(axis=(1, 2, 3)).all()


@pytest.mark.filterwarnings("ignore:.*posterior has collapsed")
def test_the_notebook_runs_with_few_epochs(monkeypatch):
    notebook = json.loads((EXAMPLES / "tutorial.ipynb").read_text(encoding="utf-8"))
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert not any(cell["outputs"] for cell in cells)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", plt.close)

    names = {}
    first, *others = ["".join(cell["source"]) for cell in cells]
    exec(first, names)
    names["EPOCHS"] = 3
    for source in others:
        exec(source, names)

    by_hand = np.mean((names["X_test"] - names["by_hand"]) ** 2)
    assert names["error"](names["pca"]) == pytest.approx(by_hand)
    assert [names["reconstruction"], names["kl"]] == pytest.approx(
        names["vae"].history_[-1], rel=0.05
    )
