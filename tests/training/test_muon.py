"""Our Muon against the SVD, and against torch's."""

import pytest
import torch
from torch.testing import assert_close

from pca2vae.training import muon


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def test_orthogonalizing_keeps_the_singular_vectors_and_levels_the_values():
    u, _, vt = torch.linalg.svd(normal(8, 30), full_matrices=False)
    matrix = u @ torch.logspace(0, -1.5, 8).diag() @ vt
    levelled = u.T @ muon.orthogonalized(matrix) @ vt.T
    assert_close(levelled, torch.eye(8), atol=0.35, rtol=0)
    assert_close(levelled, levelled.diagonal().diag(), atol=1e-3, rtol=0)


def test_a_gradient_of_zeros_gives_no_step():
    assert not muon.orthogonalized(torch.zeros(4, 9)).any()


def descend(optimizer, weights):
    for _ in range(10):
        optimizer.zero_grad()
        weights.sin().sum().backward()
        optimizer.step()
    return weights.detach()


def test_a_kernel_takes_torchs_steps(monkeypatch):
    monkeypatch.setattr(muon, "STEP_SIZE", 0.2)  # these three are torch's
    monkeypatch.setattr(muon, "NEWTON_SCHULZ_ITERATIONS", 5)
    monkeypatch.setattr(muon, "MOMENTUM_UPDATE", 0.1)
    start = normal(16, 20, 3, 3)
    kernel = start.clone().requires_grad_()
    bias = torch.zeros(16, requires_grad=True)
    matrix = start.flatten(1).clone().requires_grad_()
    ours = muon.Muon([kernel, bias], lr=0.05, weight_decay=0.1)
    theirs = torch.optim.Muon(
        [matrix], lr=0.05, weight_decay=0.1, momentum=0.9, adjust_lr_fn="match_rms_adamw"
    )
    # A weight moves by about 0.1, and torch orthogonalizes in bf16.
    expected = descend(theirs, matrix)
    assert_close(descend(ours, kernel).flatten(1), expected, atol=0.005, rtol=0)


@pytest.mark.parametrize("shape", [(32, 32), (32, 3, 3, 3), (1, 32, 6, 6)])
def test_other_parameters_take_adams_steps(shape):
    results = []
    for optimizer_class in (muon.Muon, torch.optim.Adam):
        weights = normal(*shape).requires_grad_()
        results.append(descend(optimizer_class([weights], lr=0.05, weight_decay=0.1), weights))
    assert torch.equal(*results)
