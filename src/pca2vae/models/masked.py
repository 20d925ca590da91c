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
from dataclasses import KW_ONLY, dataclass, replace
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from pca2vae.data.preprocessing import Preprocessing, chunks
from pca2vae.errors import check_count
from pca2vae.models.common.factor_model import FactorModel
from pca2vae.models.common.factors import column_of_each_feature, fit_factors_above_noise
from pca2vae.models.likelihoods import Gaussian, TableLikelihood
from pca2vae.models.neural.estimator import AnnealedModel
from pca2vae.models.neural.losses import batch_mean
from pca2vae.models.neural.network import Network
from pca2vae.models.neural.residual import correction
from pca2vae.training.network import Terms
from pca2vae.training.settings import SHORT_RUN_BETAS, TrainingSettings

# Each mask hides columns with a probability drawn uniformly from this range.
MIN_MASK_RATE = 0.1
MAX_MASK_RATE = 0.4
# The weight in the loss of the values that the encoder saw. It is small, as they can be copied.
SEEN_WEIGHT = 0.15
# On a table with categories, a weight that large makes small codes predict worse.
SEEN_WEIGHT_WITH_CATEGORIES = 0.025

# Each mask costs a linear system of size K, so a group of rows shares one mask. ``make_batch`` aims
# at this many groups, with a size between the two limits below.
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
    encoder: nn.Sequential
    decoder: nn.Sequential
    likelihood: TableLikelihood
    max_group_size = 1  # of the rows that share a mask

    def __init__(
        self,
        column_of_feature: np.ndarray,
        k: int,
        hidden: Sequence[int],
        likelihood: TableLikelihood,
    ) -> None:
        super().__init__(likelihood)
        self.column_of_feature = column_of_feature
        self.seen_weight = SEEN_WEIGHT_WITH_CATEGORIES if likelihood.has_categories else SEEN_WEIGHT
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
        weight = cast(Tensor, self.encoder[-1].weight).data
        initial = generator.normal(0, UNUSED_UNIT_DEVIATION, weight[unused].shape)
        weight[unused] = torch.tensor(initial).float()

    def encode(self, x: Tensor) -> Tensor:
        """The codes of rows in which NaN is a missing value: (batch, features) -> (batch, k)."""
        visible = (~x.isnan()).to(x.dtype)
        if visible.all():  # complete rows form one group
            visible = visible[:1]
        z_linear, encoder_input = self._linear_part(x.nan_to_num(), visible)
        return z_linear + self.encoder(encoder_input)

    def _linear_part(self, x: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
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

    def make_batch(self, x: Tensor, generator: torch.Generator) -> tuple[Tensor, ...]:
        """Mask some values of ``x``, and return the arguments of ``loss``."""
        is_observed = 1 - x.isnan().to(x.dtype)
        x = x.nan_to_num()
        visible = self._draw_visible(is_observed, generator)
        z_linear, encoder_input = self._linear_part(x, visible)
        is_seen = _for_each_row(len(x), visible)
        is_masked = is_observed - is_seen
        return x, z_linear, encoder_input, is_masked, is_seen

    def make_batches(
        self, x: Tensor, batch_indices: Sequence[Tensor], generator: torch.Generator
    ) -> Iterator[tuple[Tensor, ...]]:
        """Make several batches as one and split it, which takes fewer calls to torch."""
        cells_per_batch = len(batch_indices[0]) * x.shape[1]
        for chunk in chunks(len(batch_indices), cells_per_batch, cells=CELLS_MASKED_AT_ONCE):
            sizes = [len(indices) for indices in batch_indices[chunk]]
            rows = x.index_select(0, torch.cat(list(batch_indices[chunk])))
            parts = [tensor.split(sizes) for tensor in self.make_batch(rows, generator)]
            yield from zip(*parts, strict=True)

    def _draw_visible(self, is_observed: Tensor, generator: torch.Generator) -> Tensor:
        """Draw a mask for each group of rows. 1 is visible, and 0 masked: (groups, features)."""
        rows, features = is_observed.shape
        group_size = min(self.max_group_size, max(MIN_GROUP_SIZE, rows // TARGET_GROUPS))
        groups = math.ceil(rows / group_size)
        columns = self.column_of_feature[-1] + 1
        # The first random number sets a mask's rate, and each of the others decides one column.
        uniform = torch.rand(groups, 1 + columns, generator=generator, device=generator.device)
        rate = MIN_MASK_RATE + (MAX_MASK_RATE - MIN_MASK_RATE) * uniform[:, :1]
        is_kept = uniform[:, 1:] >= rate
        if columns < features:
            # The levels of a category are masked together, since each gives the others away.
            is_kept = is_kept[:, self.column_of_feature]
        is_observed_in_group = _split_into_groups(is_observed, groups, padding=1).amin(dim=1)
        return is_kept * is_observed_in_group

    def loss(
        self, x: Tensor, z_linear: Tensor, encoder_input: Tensor, is_masked: Tensor, is_seen: Tensor
    ) -> Terms:
        """The loss on the masked values, plus a little of the loss on those that were seen."""
        z = z_linear + self.encoder(encoder_input)
        errors = self.likelihood.errors(self.output(z), x)
        masked_loss = batch_mean(errors, counted=is_masked)
        seen_loss = batch_mean(errors, counted=is_seen)
        total = masked_loss + self.seen_weight * seen_loss
        # Saved models name the first term "hidden", as in hidden values.
        return Terms(total, hidden=masked_loss, seen=seen_loss)

    def score(
        self, x: Tensor, z_linear: Tensor, encoder_input: Tensor, is_masked: Tensor, is_seen: Tensor
    ) -> Tensor:
        """The squared error on the masked values, for early stopping: (batch,)."""
        z = z_linear + self.encoder(encoder_input)
        return ((self.decode(z) - x).square() * is_masked).sum(dim=-1)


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


@dataclass(repr=False, eq=False)
class MaskedAutoencoder(AnnealedModel):
    """An autoencoder that starts as ``FactorAnalysis`` and learns to predict missing values.

    NaN is a missing value, in ``fit`` and in ``transform``. Early stopping may keep the untrained
    network, so the result is no worse than the linear model on the validation rows.

    linear_components: how many units of the code start as the linear model's. None means all.
    """

    hidden: Sequence[int] = (128, 128)
    batch_size: int | str | None = 128
    _: KW_ONLY
    steps: int = 1500
    linear_components: int | None = None
    learning_rate: float = 0.01
    validation_fraction: float = 0.15

    _allows_nan = True
    # The linear model is fitted to the validation rows too, so that the network starts as exactly
    # the model with which it is compared. Early stopping thus slightly favours that start.
    _starts_from_all = True

    def check(self, rows: int, features: int) -> None:
        """Refuse bad training settings, or a ``linear_components`` that is not a count."""
        super().check(rows, features)
        if self.linear_components is not None:
            check_count("linear_components", self.linear_components)

    def _network(self, features: int) -> Network:
        no_scaling = Preprocessing(np.zeros(features), np.ones(features), self._schema)
        likelihood = TableLikelihood(Gaussian(), self.preprocessing_ or no_scaling)
        column_of_feature = column_of_each_feature(self._schema, features)
        return MaskedNetwork(column_of_feature, self.n_components, self.hidden, likelihood)

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        linear_k = self.n_components
        if self.linear_components is not None:
            linear_k = min(linear_k, self.linear_components)
        masked_network = cast(MaskedNetwork, network)
        masked_network.start_from(fit_factors_above_noise(X, self._schema, linear_k), generator)
        masked_network.max_group_size = _max_group_size(X)

    def _training_settings(self, rows: int) -> TrainingSettings:
        return replace(super()._training_settings(rows), trapezoidal=True, betas=SHORT_RUN_BETAS)

    def _repeats_per_epoch(self, rows: int) -> int:
        return min(MAX_REPEATS, math.ceil(ROWS_PER_EPOCH / rows))

    def _stackable(self) -> bool:
        return type(self) is MaskedAutoencoder  # a subclass may have another network
