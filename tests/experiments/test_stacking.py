"""Networks that are trained as one stack end as they would have alone."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from small_models import fit_together
from torch.utils._python_dispatch import TorchDispatchMode

from pca2vae import VAE, Autoencoder, BestAutoencoder, DenoisingAutoencoder, MaskedAutoencoder, io
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.experiments.stacking import fit_stack, plan_stacks
from pca2vae.training import hardware
from pca2vae.training.watcher import Watcher

# The weight decay gives a real gradient to the biases that BatchNorm cancels. Without one,
# Adam would blow their rounding noise up into full steps.
SETTINGS = {"hidden": (16, 8), "epochs": 4, "weight_decay": 0.1, "device": "cpu"}


class NoOuterProducts(TorchDispatchMode):
    """Refuses the product that torch 2.13 cannot compute on CUDA without a C compiler."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation.overloadpacket is not torch.ops.aten.bmm or args[0].shape[2] > 1
        return operation(*args, **kwargs or {})


def four_models(model_class, **settings):
    cases = [(2, 0), (2, 1), (5, 0), (1, 3)]
    return [model_class(k, random_state=seed, **SETTINGS | settings) for k, seed in cases]


@pytest.mark.parametrize("batch_size", [None, 25])
@pytest.mark.parametrize(
    ("model_class", "settings"),
    [(Autoencoder, {}), (VAE, {}), (VAE, {"likelihood": "gaussian", "batch_norm": "after"})],
)
def test_a_stack_equals_the_same_fits_made_singly(model_class, settings, batch_size, X):
    members = four_models(model_class, batch_size=batch_size, precision="float32", **settings)
    assert fit_together(members, X) == [None] * 4
    for member in members:
        alone = clone(member).fit(X)
        assert_allclose(member.history_, alone.history_, rtol=1e-4)
        weights = member.network_.state_dict(), alone.network_.state_dict()
        torch.testing.assert_close(*weights, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model_class", [Autoencoder, VAE])
def test_a_stack_in_bf16_follows_the_single_fits(model_class, X):
    members = four_models(model_class, precision="bf16")
    fit_together(members, X)
    for member in members:
        assert_allclose(member.history_, clone(member).fit(X).history_, rtol=0.03)


def test_a_diverging_member_does_not_spoil_the_others(X, monkeypatch):
    healthy = four_models(VAE)
    members = four_models(VAE)
    fit_together(healthy, X)
    monkeypatch.setattr(members[1], "initialize", lambda net, *_: net.log_var.bias.data.fill_(1e4))
    outcomes = fit_together(members, X)
    assert "epoch 1" in str(outcomes.pop(1))
    assert outcomes == [None] * 3
    for index in (0, 2, 3):
        assert_array_equal(members[index].transform(X), healthy[index].transform(X))


def test_members_with_their_own_rows_stop_as_they_would_alone(rng):
    settings = {"epochs": 60, "validation_fraction": 0.3, "patience": 3, "learning_rate": 0.01}
    members = four_models(Autoencoder, batch_size=16, precision="float32", **settings)
    tables = rng.standard_normal((4, 60, 12))
    fit_stack(members, [(X, None, None) for X in tables], [Watcher()] * 4)
    assert len({len(member.history_) for member in members}) > 1
    for member, X in zip(members, tables, strict=True):
        alone = clone(member).fit(X)
        assert_allclose(member.history_, alone.history_, rtol=1e-3)
        assert_allclose(member.transform(X), alone.transform(X), atol=1e-2)


@pytest.mark.parametrize(
    ("model_class", "settings"),
    [
        (Autoencoder, {}),
        (VAE, {"likelihood": "matched"}),
        (VAE, {"likelihood": "gaussian"}),
        (BestAutoencoder, {"refine_steps": 0}),
        (MaskedAutoencoder, {}),
    ],
)
def test_a_stack_equals_single_fits_with_a_category_and_missing_values(model_class, settings, rng):
    table = pd.DataFrame(rng.standard_normal((80, 2)) @ rng.standard_normal((2, 5))).add_prefix("x")
    table["kind"] = pd.cut(table.x0, 3, labels=["low", "middle", "high"]).astype(str)
    table.loc[::9, "x1"] = np.nan
    dataset = io.read(table)
    scaling = Preprocessing.fit_standardizer(dataset.values, dataset.schema, impute_mean=False)
    X = scaling.transform(dataset.values)
    members = four_models(model_class, precision="float32", epochs=2, **settings)
    with NoOuterProducts():
        fit_together(members, X, scaling)
    for member in members:
        alone = clone(member).fit(X, preprocessing=scaling)
        assert_allclose(member.history_, alone.history_, rtol=1e-3)
        assert_allclose(member.transform(X), alone.transform(X), atol=1e-2)


def test_stacks_are_sized_from_free_memory(monkeypatch):
    def sizes(members, free):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, free))
        return [len(stack) for stack in plan_stacks(members, 400, 2500)]

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(hardware, "_kernel_error", lambda _: None)
    monkeypatch.delenv("PCA2VAE_DEVICE")
    members = [Autoencoder(k, random_state=seed) for k in (2, 10) for seed in range(3)]
    assert sizes(members, 80 * 2**30) == [6]
    assert sizes(members, 2**30) == [3, 3]
    assert sizes(members, 0) == [1] * 6
    assert sizes([*members, Autoencoder(epochs=5)], 80 * 2**30) == [6, 1]
    assert sizes([Autoencoder(device="cpu"), Autoencoder(device="cpu")], 2**40) == [1, 1]
    assert sizes([DenoisingAutoencoder(), DenoisingAutoencoder()], 2**40) == [1, 1]
    assert sizes([Autoencoder(1), Autoencoder(1)], 2**40) == [1, 1]  # an outer product

    # Each member may hold a copy of the rows, here of 4 GB.
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (20 * 2**30,) * 2)
    assert [len(stack) for stack in plan_stacks(members, 400_000, 2500)] == [2, 2, 2]


def test_a_subclass_is_trained_alone():
    class Mine(VAE):
        pass

    assert plan_stacks([Mine(hidden=[4])] * 4, 100, 10, stack_on_cpu=True) == [[0], [1], [2], [3]]


def test_masked_networks_of_different_k_share_their_stacks():
    members = [MaskedAutoencoder(k, hidden=[8]) for k in (2, 4, 9) for _ in range(5)]
    stacks = plan_stacks(members, 100, 10, stack_on_cpu=True)
    assert [len(stack) for stack in stacks] == [8, 7]


def test_of_an_odd_number_of_stacks_on_the_cpu_the_quickest_is_halved():
    def sizes(*all_epochs):
        members = [
            Autoencoder(hidden=[8], epochs=epochs) for epochs in all_epochs for _ in range(5)
        ]
        stacks = plan_stacks(members, 100, 10, stack_on_cpu=True)
        assert sorted(index for stack in stacks for index in stack) == list(range(len(members)))
        return [(members[stack[0]].epochs, len(stack)) for stack in stacks]

    assert sizes(10) == [(10, 3), (10, 2)]
    assert sizes(10, 20) == [(10, 5), (20, 5)]
    assert sizes(30, 10, 20) == [(30, 5), (20, 5), (10, 3), (10, 2)]
