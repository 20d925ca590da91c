"""Training on a real CUDA card. Without one, these tests are skipped."""

from concurrent.futures import CancelledError

import numpy as np
import pytest
import torch
from known_tables import curved_table, linear_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from small_models import CAPTURABLE, EVERY_NETWORK, STEADY, Epochs, fit, fit_together, small_model

import pca2vae

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


@pytest.mark.parametrize(("name", "settings"), EVERY_NETWORK, ids=str)
def test_every_network_gives_the_cpus_numbers_in_float64(name, settings, X):
    on_cpu = fit(small_model(name, epochs=10, device="cpu", precision="float64", **settings), X)
    on_cuda = fit(clone(on_cpu).set_params(device="cuda"), X)
    assert_allclose(on_cuda.history_, on_cpu.history_, rtol=1e-8)


@pytest.mark.parametrize("precision", ["float32", "bf16"])
@pytest.mark.parametrize(("name", "settings"), EVERY_NETWORK, ids=str)
def test_every_network_learns_as_much_as_on_the_cpu(name, settings, precision, X, tmp_path):
    if name == "graph" and precision == "bf16":
        pytest.skip("a graph is not trained in bf16")
    on_cpu = small_model(name, epochs=30, device="cpu", **STEADY | settings)
    on_cuda = clone(on_cpu).set_params(device="cuda", precision=precision)
    for model in (on_cpu, on_cuda):
        fit(model, X)

    def last_losses(model):
        return np.mean(np.asarray(model.history_)[-10:, 0])

    assert on_cuda.device_ == "cuda"
    assert last_losses(on_cuda) == pytest.approx(last_losses(on_cpu), rel=0.2)
    on_cuda.save(tmp_path / "model")
    assert_array_equal(pca2vae.load(tmp_path / "model").transform(X), on_cuda.transform(X))


@pytest.mark.parametrize("name", ["ae", "vae", "masked"])
def test_a_stack_equals_the_same_fits_made_singly(name, X):
    settings = {"epochs": 5, "batch_size": 25, "device": "cuda", **STEADY}
    members = [small_model(name, random_state=seed, **settings) for seed in range(3)]
    fit_together(members, X)
    for member in members:
        assert_allclose(member.history_, clone(member).fit(X).history_, rtol=1e-3)


@pytest.mark.parametrize("batch_size", [None, 25])
@pytest.mark.parametrize(
    ("name", "ks"), [*((name, [2]) for name in CAPTURABLE), ("vae", [2, 3])], ids=str
)
def test_a_replayed_graph_takes_the_same_steps(name, ks, batch_size, X):
    def histories(cuda_graph):
        settings = {"epochs": 10, "batch_size": batch_size, "device": "cuda", **STEADY}
        models = [small_model(name, n_components=k, cuda_graph=cuda_graph, **settings) for k in ks]
        fit_together(models, X) if len(ks) > 1 else models[0].fit(X)
        return [model.history_ for model in models]

    assert_allclose(histories(cuda_graph=True), histories(cuda_graph=False), rtol=1e-3)


def test_an_interrupted_fit_resumes(X, tmp_path, checkpoint_every_epoch):
    whole = small_model("vae", epochs=6, batch_size=32, device="cuda", **STEADY).fit(X)
    with pytest.raises(CancelledError):
        clone(whole).fit(X, checkpoint=tmp_path / "state", watcher=Epochs(interrupt_at=4))
    epochs = Epochs()
    resumed = clone(whole).fit(X, checkpoint=tmp_path / "state", watcher=epochs)
    assert epochs.seen == [4, 5, 6]
    assert_allclose(resumed.transform(X), whole.transform(X), atol=1e-5)


@pytest.mark.parametrize(
    ("make_table", "verdict"),
    [
        (curved_table, "network"),
        (linear_table, "pca"),
        (lambda rng: rng.standard_normal((1000, 6)), "none"),
    ],
)
def test_compare_gives_the_known_verdict(make_table, verdict, rng):
    result = pca2vae.compare(make_table(rng), device="cuda", verdict_only=True)
    assert result.verdict == verdict
