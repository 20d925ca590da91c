"""A network that learns to predict hidden cells: the other side of the verdict."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import check_count
from pca2vae.models.common.factors import fit_factor_model, posterior
from pca2vae.models.likelihoods import Gaussian, Likelihood, Table
from pca2vae.models.neural.estimator import AnnealedModel
from pca2vae.models.neural.losses import squared_error
from pca2vae.models.neural.network import Network
from pca2vae.models.neural.residual import correction
from pca2vae.training.network import Terms

HIDDEN = (0.1, 0.4)  # each row hides a share of its columns, drawn from this range
SEEN_WEIGHT = 0.025  # of rebuilding the cells that the encoder did see
MAX_ALIKE = 8
EPOCH_ROWS = 3000  # few rows are gone over again, under other masks, to make an epoch


class MaskedNetwork(Network):
    """code = the linear model's + encoder(x), and output = the linear model's + decoder(code)."""

    mean: Tensor
    loadings: Tensor
    noise: Tensor
    encoder: nn.Sequential
    decoder: nn.Sequential
    alike = 1

    def __init__(
        self, owner: np.ndarray, k: int, hidden: Sequence[int], likelihood: Likelihood
    ) -> None:
        super().__init__(likelihood)
        features, self.owner = len(owner), owner  # each feature's column
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("loadings", torch.zeros(k, features))
        self.register_buffer("noise", torch.ones(features))
        self.encoder = correction([2 * features, *hidden, k])
        self.decoder = correction([k, *reversed(hidden), features])
        for layer in [*self.encoder, *self.decoder]:
            if isinstance(layer, nn.Linear):  # torch's start is too flat to bend in a short run
                layer.weight.data *= 2

    def encode(self, x: Tensor, alike: int = 1) -> Tensor:
        """Each run of ``alike`` rows must have the same gaps."""
        gaps, sets = x.isnan(), _in_sets(x - self.mean, alike)
        with torch.autocast(x.device.type, enabled=False):
            z = posterior(sets, self.loadings, self.noise).flatten(0, 1)[: len(x)]
            filled = torch.where(gaps, z @ self.loadings + self.mean, x)
        return z + self.encoder(torch.cat([filled, gaps.to(x.dtype)], dim=1))

    def output(self, z: Tensor) -> Tensor:
        return self.likelihood.output_for(z @ self.loadings + self.mean) + self.decoder(z)

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        uniform = torch.rand(rows, self.owner[-1] + 2, generator=generator, device=generator.device)
        hidden = uniform[:, 1:] < HIDDEN[0] + (HIDDEN[1] - HIDDEN[0]) * uniform[:, :1]
        return (hidden if hidden.shape[1] == len(self.owner) else hidden[:, self.owner],)

    def loss(self, x: Tensor, *masks: Tensor) -> Terms:
        output, mask = self._from_the_rest(x, *masks)
        hidden = mask.to(x.dtype)
        error, seen = (self.likelihood.loss(output, x, cells) for cells in (hidden, 1 - hidden))
        return Terms(error + SEEN_WEIGHT * seen, hidden=error, seen=seen)

    def score(self, x: Tensor, *masks: Tensor) -> Tensor:
        output, mask = self._from_the_rest(x, *masks)
        return squared_error(self.likelihood.mean(output), x.masked_fill(~mask, torch.nan))

    def _from_the_rest(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The output for rows with cells hidden, and which those are.

        The linear solve is most of a step's cost, so a few rows hide the same cells: those of the
        first one's mask, and any that is a gap in one of them.
        """
        hidden = mask[:: self.alike] | _in_sets(x, self.alike).isnan().any(dim=1)
        mask = hidden.repeat_interleave(self.alike, dim=0)[: len(x)]
        return self.output(self.encode(x.masked_fill(mask, torch.nan), self.alike)), mask


def _in_sets(x: Tensor, size: int) -> Tensor:
    return nn.functional.pad(x, (0, 0, 0, -len(x) % size)).unflatten(0, (-1, size))


@dataclass(repr=False, eq=False)
class MaskedAutoencoder(AnnealedModel):
    """Begins as ``ProbabilisticPCA``, and learns to predict hidden cells from the rest of a row.

    NaN is a hidden cell, in ``fit`` and in ``transform``. The untrained network is a candidate in
    early stopping, so it ends no worse than the linear model on the rows set aside.

    linear_components: how many units of the code begin as the linear model's. None is all.
    """

    hidden: Sequence[int] = (128, 128)
    batch_size: int | str | None = 128
    _: KW_ONLY
    steps: int = 1500
    linear_components: int | None = None
    learning_rate: float = 0.01
    validation_fraction: float = 0.15

    _allows_nan = True
    _starts_from_all = True  # so that it begins as the very model that it is set against

    def check(self, rows: int, features: int) -> None:
        super().check(rows, features)
        if self.linear_components is not None:
            check_count("linear_components", self.linear_components)

    def _network(self, features: int) -> Network:
        plain = Preprocessing(np.zeros(features), np.ones(features), self._schema)
        likelihood = Table(Gaussian(), self.preprocessing_ or plain)
        owner = self._schema.repeat_per_feature(np.arange(len(self._schema.levels) or features))
        return MaskedNetwork(owner, self.n_components, self.hidden, likelihood)

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        k = min(self.n_components, self.linear_components or self.n_components)
        linear, own = fit_factor_model(X, self._schema, k), cast(MaskedNetwork, network)
        own.alike = int(np.clip(0.1 / (np.isnan(X).mean() or 1e-9), 1, MAX_ALIKE))
        own.mean.copy_(linear.mean)
        own.loadings[:k] = linear.loadings
        own.noise.copy_(linear.noise)
        # A unit that the linear model does not use starts at random, so that it has a gradient.
        idle, weight = ~own.loadings.any(dim=1), cast(Tensor, own.encoder[-1].weight).data
        weight[idle] = torch.tensor(generator.normal(0, 0.1, weight[idle].shape)).float()

    def _repeats_per_epoch(self, rows: int) -> int:
        return min(50, math.ceil(EPOCH_ROWS / rows))

    def _stackable(self) -> bool:
        return type(self) is MaskedAutoencoder
