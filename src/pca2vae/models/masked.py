"""The masked autoencoder: a network that predicts missing values from the rest of their row.

Each training step masks some of the observed values, encodes the rest, and scores the prediction
of the masked ones. The network is factor analysis (``common/factor_model.py``) with a learned
correction on each side:

    z_linear = E[z | the observed values]                   the factor model's posterior mean
    x_filled = x, with W z_linear + mean where it is missing
    z        = z_linear + encoder(x_filled, which values are missing)
    output   = W z + mean + decoder(z)

W, the mean and the noise are fitted first and then stay fixed. The output starts as the linear
model's, so any gain over it is due to the corrections.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pca2vae.data.preprocessing import chunks
from pca2vae.errors import check_count
from pca2vae.models.common.factor_model import FactorModel
from pca2vae.models.common.factors import column_of_each_feature, fit_factors_above_noise
from pca2vae.models.common.layers import Network
from pca2vae.models.common.likelihoods import batch_mean
from pca2vae.models.common.neural import NeuralModel
from pca2vae.models.common.residual import correction
from pca2vae.training import schedules
from pca2vae.training.run import Run, Terms

# Each mask hides columns with a probability drawn uniformly from this range.
MIN_MASK_RATE = 0.1
MAX_MASK_RATE = 0.4
# The weight in the loss of the values that the encoder saw. It is small, as they can be copied.
SEEN_WEIGHT = 0.15
# On a table with categories, a weight that large makes small codes predict worse.
SEEN_WEIGHT_WITH_CATEGORIES = 0.025

# Each mask costs a linear system of size K, so a group of rows shares one mask. ``draw_visible``
# aims at this many groups, with a size between the two limits below.
TARGET_GROUPS = 64
MIN_GROUP_SIZE = 8
MAX_GROUP_SIZE = 32
# A feature that is missing in one row of a group is masked in all of them. So with missing values
# the groups are made smaller still, until this masks at most about this share of the values.
MAX_EXTRA_MASKED_SHARE = 0.1
# Batches are masked together up to this many values, which still fit in a CPU's cache.
CELLS_MASKED_AT_ONCE = 2**17

# A small table is repeated, with new masks, to make an epoch of about this many rows.
ROWS_PER_EPOCH = 3000
MAX_REPEATS = 50

# With torch's initial weights the layers are nearly linear, and stay so in a short run.
INITIAL_WEIGHT_GAIN = 2
# The standard deviation of the initial weights into a code unit that has no loadings.
UNUSED_UNIT_DEVIATION = 0.1


class MaskedNetwork(Network):
    """A fixed factor model, with an encoder and a decoder that learn corrections to it."""

    mean: Tensor  # (features,)
    loadings: Tensor  # (k, features): W transposed
    noise: Tensor  # (features,) variances
    likelihood: Any  # a Gaussian, or that of a table
    max_group_size = 1  # of the rows that share a mask

    def __init__(self, column_of_feature: np.ndarray, k: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.column_of_feature = column_of_feature
        features = len(column_of_feature)
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("loadings", torch.zeros(k, features))
        self.register_buffer("noise", torch.ones(features))
        # The encoder gets each feature's value, and whether it is missing.
        self.encoder = correction([2 * features, *hidden, k])
        self.decoder = correction([k, *reversed(hidden), features])
        for layer in [*self.encoder, *self.decoder]:
            if isinstance(layer, nn.Linear):
                layer.weight.data *= INITIAL_WEIGHT_GAIN

    def start_from(self, linear: FactorModel, generator: np.random.Generator) -> None:
        """Copy in a fitted factor model, which may have fewer factors than the code has units."""
        self.mean.copy_(torch.as_tensor(linear.mean))
        self.loadings[: len(linear.loadings)] = torch.as_tensor(linear.loadings)
        self.noise.copy_(torch.as_tensor(linear.noise_variance))
        # A unit without loadings would stay at zero for lack of a gradient, so it starts at random.
        unused = ~self.loadings.any(dim=1)
        weight = self.encoder[-1].weight.data
        initial = generator.normal(0, UNUSED_UNIT_DEVIATION, weight[unused].shape)
        weight[unused] = torch.tensor(initial).to(weight)

    def encode(self, x: Tensor) -> Tensor:
        """The codes of rows in which NaN is a missing value: (batch, features) -> (batch, k)."""
        visible = (~x.isnan()).to(x.dtype)
        if visible.all():  # complete rows form one group
            visible = visible[:1]
        z_linear, encoder_input = self.linear_part(x.nan_to_num(), visible)
        return z_linear + self.encoder(encoder_input)

    def linear_part(self, x: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """The factor model's codes, and the encoder's input. No trained weight enters them.

        ``visible`` has 1 where the rows of a group may be seen: (groups, features). Row i belongs
        to group i % groups.
        """
        groups = _split_into_groups(x - self.mean, len(visible))
        k, features = self.loadings.shape
        z_in_groups = [
            grouped_posterior_mean(groups[chunk], visible[chunk], self.loadings, self.noise)
            for chunk in chunks(max(1, len(groups)), k * max(k, features))
        ]
        z_linear = torch.cat(z_in_groups).transpose(0, 1).flatten(0, 1)[: len(x)]
        is_unseen = _for_each_row(len(x), 1 - visible)
        x_filled = torch.lerp(x, torch.addmm(self.mean, z_linear, self.loadings), is_unseen)
        return z_linear, torch.cat([x_filled, is_unseen], dim=1)

    def output(self, z: Tensor) -> Tensor:
        """The parameters of p(x|z): (batch, k) -> (batch, features)."""
        linear_reconstruction = z @ self.loadings + self.mean
        return self.likelihood.link(linear_reconstruction) + self.decoder(z)

    def draw_visible(self, is_observed: Tensor, generator: torch.Generator) -> Tensor:
        """Draw a mask for each group of rows. 1 is visible, and 0 masked: (groups, features)."""
        rows, features = is_observed.shape
        group_size = min(self.max_group_size, max(MIN_GROUP_SIZE, rows // TARGET_GROUPS))
        groups = math.ceil(rows / group_size)
        columns = self.column_of_feature[-1] + 1
        # The first random number sets a mask's rate, and each of the others decides one column.
        uniform = torch.rand(groups, 1 + columns, generator=generator, dtype=is_observed.dtype)
        rate = MIN_MASK_RATE + (MAX_MASK_RATE - MIN_MASK_RATE) * uniform[:, :1]
        is_kept = uniform[:, 1:] >= rate
        if columns < features:
            # The levels of a category are masked together, since each gives the others away.
            is_kept = is_kept[:, self.column_of_feature]
        is_observed_in_group = _split_into_groups(is_observed, groups, padding=1).amin(dim=1)
        return is_kept.to(is_observed) * is_observed_in_group


def grouped_posterior_mean(
    centred: Tensor, observed: Tensor, loadings: Tensor, noise: Tensor
) -> Tensor:
    """E[z | x] for groups of rows: (groups, rows, features) -> (groups, rows, k).

    ``centred`` is x - mean. ``observed``, (groups, features), has 1 for the features that count
    in a group. ``common/factor_model.py`` derives the formula, and has it in NumPy.
    """
    # E[z | x] = A^-1 W^T P (x - mean), where A = I + W^T P W = L L^T
    weights = observed / noise  # the diagonal of P
    precision = _posterior_precision(weights, loadings)
    projected = (centred * weights[:, None]) @ loadings.mT
    # Unlike cholesky, cholesky_ex does not make a GPU wait while it checks for failure.
    cholesky = torch.linalg.cholesky_ex(precision).L
    # Two triangular solves stand in for cholesky_solve, which torch 2.11 lacks on Apple's GPUs.
    whitened = torch.linalg.solve_triangular(cholesky, projected.mT, upper=False)
    return torch.linalg.solve_triangular(cholesky.mT, whitened, upper=True).mT


def _posterior_precision(weights: Tensor, loadings: Tensor) -> Tensor:
    """A = I + W^T P W for each group: (groups, features) -> (groups, k, k)."""
    k = len(loadings)
    if len(weights) < k:
        weighted_sums = (weights[:, None] * loadings) @ loadings.mT
    else:
        # (W^T P W)_ab = sum_j P_j W_ja W_jb. Many groups can share the products W_ja W_jb.
        products = (loadings[:, None] * loadings).flatten(0, 1)  # (k * k, features)
        weighted_sums = (weights @ products.mT).unflatten(-1, (k, k))
    return weighted_sums + torch.eye(k, dtype=weights.dtype, device=weights.device)


def _split_into_groups(x: Tensor, groups: int, padding: float = 0) -> Tensor:
    """Put row i into group i % groups: (rows, features) -> (groups, size, features).

    That spreads the rows of each batch over many groups.
    """
    rows, features = x.shape
    size = math.ceil(rows / groups) if rows else 1
    padded = nn.functional.pad(x, (0, 0, 0, groups * size - rows), value=padding)
    return padded.reshape(size, groups, features).transpose(0, 1)


def _for_each_row(rows: int, by_group: Tensor) -> Tensor:
    """Give each row the values of its group: (groups, features) -> (rows, features)."""
    repeats = math.ceil(rows / len(by_group)) if rows else 1
    return by_group.repeat(repeats, 1)[:rows]


def _max_group_size(X: np.ndarray) -> int:
    """How many rows may share a mask. The more values are missing, the fewer may."""
    missing_share = np.isnan(X).mean()
    if missing_share == 0:
        return MAX_GROUP_SIZE
    return int(np.clip(MAX_EXTRA_MASKED_SHARE / missing_share, 1, MAX_GROUP_SIZE))


class MaskedRun(Run):
    """A run that masks several batches as one and splits them, which takes fewer calls to torch."""

    def batches(self, sizes: list[int]) -> Iterator[tuple[Tensor, ...]]:
        """Yield the batches of one epoch."""
        batch_rows = self.shuffled_rows(sizes).split(sizes)
        for chunk in chunks(len(sizes), sizes[0] * self.x.shape[1], cells=CELLS_MASKED_AT_ONCE):
            tensors = self.batch(torch.cat(batch_rows[chunk]), self.generator)
            yield from zip(*(tensor.split(sizes[chunk]) for tensor in tensors), strict=True)


class MaskedAutoencoder(NeuralModel):
    """An autoencoder that starts as ``FactorAnalysis`` and learns to predict missing values.

    NaN is a missing value, in ``fit`` and in ``transform``. Early stopping may keep the untrained
    network, so the result is no worse than the linear model on the validation rows.

    linear_components: how many units of the code start as the linear model's. None means all.
    """

    hidden: Sequence[int] = (128, 128)
    epochs: int | None = None
    batch_size: int | str | None = 128
    learning_rate: float = 0.01
    weight_decay: float = 0.05
    steps: int = 1500
    validation_fraction: float = 0.15
    annealed: bool = True
    linear_components: int | None = None

    _allows_nan = True

    def build(self, features: int) -> MaskedNetwork:
        """The two corrections. ``initialize`` adds the factor model."""
        column_of_feature = column_of_each_feature(self._schema, features)
        return MaskedNetwork(column_of_feature, self.n_components, self.hidden)

    def initialize(
        self,
        network: MaskedNetwork,
        X: np.ndarray,
        rows: np.ndarray,
        generator: np.random.Generator,
    ) -> None:
        """Start as the factor model of all rows, with which the network will be compared.

        That model has seen the validation rows, so early stopping slightly favours the start.
        """
        linear_k = min(self.n_components, self.linear_components or self.n_components)
        network.start_from(fit_factors_above_noise(X, self._schema, linear_k), generator)
        network.max_group_size = _max_group_size(X)

    def draw(
        self, network: MaskedNetwork, x: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, ...]:
        """Mask some values of ``x``, and compute all that follows without a trained weight."""
        is_observed = 1 - x.isnan().to(x.dtype)
        visible = network.draw_visible(is_observed, generator)
        z_linear, encoder_input = network.linear_part(x.nan_to_num(), visible)
        is_seen = _for_each_row(len(x), visible)
        is_masked = is_observed - is_seen
        return z_linear, encoder_input, is_masked, is_seen

    def loss(self, network: MaskedNetwork, x: Tensor, *drawn: Tensor) -> Terms:
        """The loss on the values that were hidden, plus a little of the loss on the others."""
        z_linear, encoder_input, is_masked, is_seen = drawn
        z = z_linear + network.encoder(encoder_input)
        errors = network.likelihood.errors(network.output(z), x.nan_to_num())
        hidden = batch_mean(errors, counted=is_masked)
        seen = batch_mean(errors, counted=is_seen)
        seen_weight = SEEN_WEIGHT_WITH_CATEGORIES if self._schema.levels else SEEN_WEIGHT
        return {"loss": hidden + seen_weight * seen, "hidden": hidden, "seen": seen}

    def validation_errors(self, network: MaskedNetwork, x: Tensor, *drawn: Tensor) -> Tensor:
        """Each row's squared error on the values that were hidden."""
        z_linear, encoder_input, is_masked, _ = drawn
        z = z_linear + network.encoder(encoder_input)
        return ((network.decode(z) - x.nan_to_num()).square() * is_masked).sum(dim=-1)

    def optimizer(self, network: nn.Module) -> torch.optim.Optimizer:
        """Adam with the short memory that suits a short run."""
        betas = schedules.SHORT_RUN_BETAS
        return torch.optim.Adam(network.parameters(), betas=betas, **self._adam_settings())

    def learning_rate_at(self, progress: float) -> float:
        """The rate stays at its peak for half of the run."""
        if self.annealed:
            return self.learning_rate * schedules.trapezoid(progress)
        return self.learning_rate

    def check(self, rows: int, features: int) -> None:
        """Refuse bad training settings, or a ``linear_components`` that is not a count."""
        super().check(rows, features)
        if self.linear_components is not None:
            check_count("linear_components", self.linear_components)

    def _new_run(
        self, network: Network, x: Tensor, rows: Tensor, validation_rows: Tensor, generator: Any
    ) -> Run:
        """An epoch passes over a small table several times, with new masks each time."""
        repeats = min(MAX_REPEATS, math.ceil(ROWS_PER_EPOCH / len(x)))
        rows = rows.repeat(repeats)
        return MaskedRun(self, network, x, rows, validation_rows.repeat(repeats), generator)
