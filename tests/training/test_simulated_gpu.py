"""The code that trains on a GPU, run on a simulated one. It must give the CPU's numbers."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from simulated_gpu import DEVICE, DeviceError, Graph, simulated_gpu
from sklearn.base import clone
from small_models import CAPTURABLE, OTHER_PATHS, STEADY, Epochs, fit, fit_together, small_model

import pca2vae
from pca2vae import NeuralModel
from pca2vae.support.settings import model_names

CLOSE = {"rtol": 1e-3, "atol": 1e-3}


@pytest.fixture
def gpu():
    with simulated_gpu() as gpu:
        yield gpu


@pytest.mark.parametrize(
    ("name", "settings"), [*((name, {}) for name in model_names()), *OTHER_PATHS], ids=str
)
def test_every_model_fits_transforms_saves_and_loads(name, settings, X, tmp_path):
    model = small_model(name, validation_fraction=0.2, **STEADY | settings)
    on_cpu = fit(clone(model), X)
    with simulated_gpu() as gpu:
        fit(model, X)
        assert bool(gpu.threads) == isinstance(model, NeuralModel)
        gpu.threads.clear()
        codes = model.transform(X)
        model.save(tmp_path / "model")
        assert_array_equal(pca2vae.load(tmp_path / "model").transform(X), codes)
        assert gpu.threads == [], "a fitted model is used on the CPU alone"

    assert_array_equal(model.transform(X), codes)  # it left no tensor on the device
    assert_allclose(codes, on_cpu.transform(X), **CLOSE)
    # Early stopping may have kept the untrained weights, but the losses show the training.
    assert_allclose(getattr(model, "history_", 0), getattr(on_cpu, "history_", 0), **CLOSE)


def test_compare_gives_the_cpus_results_from_one_worker(X, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    table = pd.DataFrame(np.where(rng.random(X.shape) < 0.03, np.nan, X)[:, :2]).add_prefix("x")
    table["colour"] = rng.choice(["red", "blue"], len(X))
    table["person"] = np.arange(len(X)) // 2
    settings = {"models": ["pca", "vae", "best", "masked"], "k": [1], "seeds": 2, "epochs": 1}
    settings |= {"group": "person", "precision": "float32"}

    on_cpu = pca2vae.compare(table, **settings).results
    with simulated_gpu() as gpu:
        results = pca2vae.compare(table, **settings).results
    assert set(results.model[results.device == DEVICE.type]) == {"vae", "best", "masked"}
    assert_allclose(results.mse, on_cpu.mse, rtol=1e-3)
    assert len(set(gpu.threads) - {threading.main_thread()}) == 1


def test_threads_take_turns(gpu, X):
    small_model("ae").check(*X.shape)  # the first check runs a kernel, in this thread
    gpu.threads.clear()
    both_started = threading.Barrier(2)

    def fit_with_the_other(model):
        both_started.wait()
        return model.fit(X)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fit_with_the_other, [small_model("ae", epochs=10) for _ in range(2)]))
    assert len(gpu.threads) == 2


def test_an_interrupted_stack_resumes(gpu, X, tmp_path, checkpoint_every_epoch):
    def stack():
        settings = {"epochs": 4, "batch_size": 32, "validation_fraction": 0.2}
        return [small_model("vae", n_components=k, **settings) for k in (2, 3)]

    whole, resumed, epochs = stack(), stack(), Epochs()
    fit_together(whole, X)
    with pytest.raises(CancelledError):
        fit_together(stack(), X, checkpoint=tmp_path / "state", watcher=Epochs(interrupt_at=3))
    fit_together(resumed, X, checkpoint=tmp_path / "state", watcher=epochs)
    assert epochs.seen == [3, 4]
    assert_array_equal(resumed[1].transform(X), whole[1].transform(X))


@pytest.mark.parametrize(
    ("name", "ks"), [*((name, [2]) for name in CAPTURABLE), ("vae", [2, 3])], ids=str
)
def test_a_replayed_graph_takes_the_same_steps(name, ks, gpu, X):
    def histories(cuda_graph):
        settings = {"epochs": 5, "batch_size": 40, "cuda_graph": cuda_graph}
        models = [small_model(name, n_components=k, **settings) for k in ks]
        fit_together(models, X) if len(ks) > 1 else models[0].fit(X)
        return [model.history_ for model in models]

    assert_array_equal(histories(cuda_graph=True), histories(cuda_graph=False))
    # One graph for the batch of 40 and one for that of 20, each replayed after three warm-ups.
    assert [graph.replays for graph in gpu.graphs] == [2, 2]


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [
        ("ae", {"device": "cpu"}, "the device is cpu"),
        ("ae", {"annealed": True}, "annealed=True changes the learning rate"),
        ("ae", {"dropout": 0.1}, "cannot capture dropout"),
        ("graph", {}, "cannot capture the loss of GraphAutoencoder"),
    ],
)
def test_a_graph_that_cannot_be_used_says_why(name, settings, reason, gpu, X):
    with pytest.warns(UserWarning, match=f"cuda_graph=True has no effect.*{reason}"):
        model = fit(small_model(name, cuda_graph=True, epochs=5, **settings), X)
    assert len(model.history_) == 5
    assert gpu.graphs == []


def test_a_loss_that_is_wrongly_listed_as_capturable_is_caught(gpu, X):
    class Impatient(pca2vae.Autoencoder):
        def loss(self, network, x):
            return super().loss(network, x[x[:, 0] > 0])

    with pytest.raises(DeviceError, match="waits for the host"):
        Impatient(hidden=(), precision="float32", cuda_graph=True, epochs=5).fit(X)


def captured(function):
    def run(x):
        with torch.cuda.graph(Graph()):
            function(x)

    return run


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: x + torch.ones(2), "two devices"),
        (lambda x: torch.ones(2)[x[0].long()], "two devices"),
        (lambda x: x.numpy(), "NumPy cannot read"),
        (lambda x: np.arange(2)[x[0].long()], "NumPy cannot read"),
        (lambda x: torch.rand(2, device=x.device, generator=torch.Generator()), "generator"),
        (lambda x: x.double(), "float64"),
        (lambda x: torch.cholesky_solve(x, x), "missing on MPS"),
        (captured(lambda x: x.sum().item()), "waits for the host"),
        (captured(lambda x: x[x > 0]), "waits for the host"),
        (captured(lambda x: x.cpu()), "waits for the host"),
        (captured(lambda x: torch.eye(2).to(x)), "waits for the host"),
    ],
)
def test_the_simulation_refuses_what_a_gpu_would(fault, message, gpu):
    with pytest.raises(DeviceError, match=message):
        fault(torch.eye(2, device=DEVICE))


def test_the_simulation_allows_what_a_gpu_would(gpu):
    x = torch.tensor([1.0, 2.0]).to(DEVICE)
    reversed_and_doubled = x[torch.tensor([1, 0])] * torch.tensor(2.0)
    assert reversed_and_doubled.device == DEVICE
    assert reversed_and_doubled.tolist() == [4, 2]
