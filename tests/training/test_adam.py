"""Our Adam against torch's."""

import pytest
import torch
from torch.testing import assert_close

from pca2vae.training.adam import Adam


@pytest.mark.parametrize("optimizer_class", [torch.optim.Adam, torch.optim.AdamW])
def test_adam_takes_torchs_steps(optimizer_class):
    ours = torch.randn(5, 3, generator=torch.Generator().manual_seed(0)).requires_grad_()
    theirs = ours.detach().clone().requires_grad_()
    optimizer = Adam([ours], weight_decay=0.1, decoupled=optimizer_class is torch.optim.AdamW)
    optimizer.learning_rate = 0.01
    reference = optimizer_class([theirs], lr=0.01, weight_decay=0.1)
    for _ in range(20):
        optimizer.zero_grad()
        ours.sin().sum().backward()
        optimizer.step()
        reference.zero_grad()
        theirs.sin().sum().backward()
        reference.step()
    assert_close(ours, theirs)
