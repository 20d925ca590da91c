"""Our Adam against torch's."""

import pytest
import torch
from torch.testing import assert_close

from pca2vae.training.adam import Adam
from pca2vae.training.settings import DEFAULT_BETAS, SHORT_RUN_BETAS


@pytest.mark.parametrize("optimizer_class", [torch.optim.Adam, torch.optim.AdamW])
@pytest.mark.parametrize("betas", [DEFAULT_BETAS, SHORT_RUN_BETAS])
@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1), (1, 2, 0)], ids=str)
def test_adam_takes_torchs_steps(optimizer_class, betas, axes):
    start = torch.randn(2, 5, 3, generator=torch.Generator().manual_seed(0)).permute(axes)
    theirs = start.clone(memory_format=torch.contiguous_format).requires_grad_()
    ours = start.requires_grad_()
    optimizer = Adam([ours], 0.1, decoupled=optimizer_class is torch.optim.AdamW, betas=betas)
    optimizer.learning_rate = 0.01
    reference = optimizer_class([theirs], lr=0.01, betas=betas, weight_decay=0.1)
    for _ in range(20):
        optimizer.zero_grad()
        ours.sin().sum().backward()
        optimizer.step()
        reference.zero_grad()
        theirs.sin().sum().backward()
        reference.step()
    assert_close(ours, theirs)
