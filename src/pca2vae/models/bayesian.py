"""The Bayesian autoencoder (section 4.6.2): a distribution over the weights."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from pca2vae.errors import UserError, check_amount, check_choice, check_count
from pca2vae.models.common.base import Seed, as_generator
from pca2vae.models.likelihoods import LearnedGaussian, Likelihood
from pca2vae.models.neural.estimator import AnnealedModel
from pca2vae.models.neural.losses import squared_error
from pca2vae.models.neural.network import Network, normal
from pca2vae.training.network import Terms

# A full covariance has inputs^2 entries, so a layer with more inputs gets a diagonal one.
MAX_CORRELATED_INPUTS = 512
# The posterior starts at exp(-2) of the prior's width, so that early steps are not all noise.
INITIAL_LOG_STD = -2.0
# The many entries below the diagonal are scaled down, so that they learn more slowly.
OFF_DIAGONAL_SCALE = 0.1
# Keeps the gradient of a square root finite where a layer's input is all zero.
VARIANCE_FLOOR = 1e-12


class BayesianLinear(nn.Linear):
    """A linear layer with a Gaussian posterior over the weights of each output unit.

    prior:      p(w) = N(0, s^2 I), where s = prior / sqrt(inputs)
    posterior:  q(w) = N(m, s^2 L L^T), where m is the unit's row of ``weight``

    The units share the lower-triangular L. With independent weights the output would be uncertain
    for any large input. With correlated ones it can be certain in the directions that the
    training rows cover, and uncertain in the others.
    """

    def __init__(self, inputs: int, outputs: int, prior: float) -> None:
        super().__init__(inputs, outputs)
        self.prior_std = prior / inputs**0.5
        # L is kept as the logarithm of its diagonal, and the entries below the diagonal.
        self.log_diagonal = nn.Parameter(torch.full((inputs,), INITIAL_LOG_STD))
        self.below: nn.Parameter | None = None
        if inputs <= MAX_CORRELATED_INPUTS:
            self.below = nn.Parameter(torch.zeros(inputs, inputs))

    def cholesky_factor(self) -> Tensor:
        """L, as (inputs, inputs), or as its diagonal (inputs,) if the weights are independent."""
        diagonal = self.log_diagonal.exp()
        if self.below is None:
            return diagonal
        return diagonal.diag() + OFF_DIAGONAL_SCALE * self.below.tril(-1)

    def sample_output(self, x: Tensor, epsilon: Tensor) -> Tensor:
        """The output under weights sampled anew for each row: (batch, inputs) -> (batch, outputs).

        A sum of Gaussians is Gaussian, so the output is sampled in place of the weights. This is
        the local reparameterization trick of Kingma, Salimans and Welling (2015).
        """
        # x w + b ~ N(x m + b, s^2 ||x L||^2)
        factor = self.cholesky_factor()
        x_factor = x * factor if self.below is None else x @ factor
        mean = self(x)
        squared_norm = x_factor.square().sum(dim=1, keepdim=True)
        std = self.prior_std * (squared_norm + VARIANCE_FLOOR).sqrt()
        return mean + std * epsilon

    def kl(self) -> Tensor:
        """KL(q(w) || p(w)) in nats, summed over the output units."""
        # 1/2 (||m||^2 / s^2 + trace(L L^T) - inputs - log det(L L^T)) for each unit
        trace = self.cholesky_factor().square().sum()
        covariance_term = trace - self.in_features - 2 * self.log_diagonal.sum()
        mean_term = self.weight.square().sum() / self.prior_std**2
        return 0.5 * (mean_term + self.out_features * covariance_term)


def _bayesian_stack(widths: Sequence[int], prior: float) -> nn.Sequential:
    """Bayesian layers from each width to the next, with a ReLU between them."""
    layers = nn.Sequential()
    for inputs, outputs in pairwise(widths[:-1]):
        layers.extend([BayesianLinear(inputs, outputs, prior), nn.ReLU()])
    return layers.append(BayesianLinear(widths[-2], widths[-1], prior))


class BayesianNetwork(Network):
    """An autoencoder of Bayesian layers. ``encode`` and ``decode`` use the mean of each weight."""

    encoder: nn.Sequential
    decoder: nn.Sequential

    def __init__(self, widths: Sequence[int], prior: float, likelihood: Likelihood) -> None:
        super().__init__(likelihood)
        self.encoder = _bayesian_stack(widths, prior)
        self.decoder = _bayesian_stack(widths[::-1], prior)

    @property
    def bayesian_layers(self) -> list[BayesianLinear]:
        """The layers that have weights, from the input to the output."""
        return [layer for layer in self.modules() if isinstance(layer, BayesianLinear)]

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """One epsilon ~ N(0, I) for each Bayesian layer, of shape (rows, its outputs)."""
        return tuple(normal(generator, rows, layer.out_features) for layer in self.bayesian_layers)

    def loss(self, x: Tensor, *epsilons: Tensor) -> Terms:
        """The negative evidence lower bound per row, given an epsilon for each Bayesian layer."""
        # L = E_q(w)[-log p(x|w)] + KL(q(w) || p(w)) / N
        # The KL is divided by the N training rows, so that it counts once for the whole data set.
        features = x.shape[1]
        reconstruction = features * self.likelihood.loss(self.sample_output(x, epsilons), x)
        kl = torch.stack([layer.kl() for layer in self.bayesian_layers]).sum() / self.rows
        return Terms(reconstruction + kl, reconstruction=reconstruction, kl=kl)

    def sample_output(self, x: Tensor, epsilons: Sequence[Tensor]) -> Tensor:
        """The decoder's output for ``x`` under one sample of all the weights."""
        remaining_epsilons = iter(epsilons)
        hidden = self.visible(x)
        for layer in [*self.encoder, *self.decoder]:
            if isinstance(layer, BayesianLinear):
                hidden = layer.sample_output(hidden, next(remaining_epsilons))
            else:
                hidden = layer(hidden)
        return hidden

    def posterior_std(self, x: Tensor, of: str, n_samples: int, seed: int) -> Tensor:
        """``BayesianAutoencoder.uncertainty`` for one batch: (batch, features) -> (batch,)."""
        generator = torch.Generator().manual_seed(seed)
        total = x.new_zeros(())
        total_of_squares = x.new_zeros(())
        for _ in range(n_samples):
            # All rows share one draw, so that a row's result does not depend on the other rows.
            epsilons = self.draw(1, generator)
            value = self.likelihood.mean(self.sample_output(x, epsilons))
            if of == "error":
                value = squared_error(value, x)[:, None] / x.shape[1]
            value = value.double()
            total = total + value
            total_of_squares = total_of_squares + value.square()
        variance = (total_of_squares - total**2 / n_samples) / (n_samples - 1)
        return variance.mean(dim=1).clamp(min=0).sqrt()


@dataclass(repr=False, eq=False)
class BayesianAutoencoder(AnnealedModel):
    """A dense autoencoder with a Gaussian for each weight, fitted by variational inference.

    prior: a weight's prior standard deviation is ``prior / sqrt(inputs of its layer)``.
    """

    hidden: Sequence[int] = (256,)
    batch_size: int | str | None = 128
    _: KW_ONLY
    steps: int = 2000
    prior: float = 1.0
    learning_rate: float = 0.01
    weight_decay: float = 0.0  # the prior already pulls the weights towards zero

    def uncertainty(
        self, X: ArrayLike, n_samples: int = 200, random_state: Seed = 0, *, of: str = "error"
    ) -> np.ndarray:
        """The standard deviation over samples of the weights: (rows, features) -> (rows,).

        With ``of="error"`` it is that of the row's mean squared error, which determines its
        log-likelihood. With ``of="output"`` it is that of the row's reconstruction. Both would be
        0 if the weights were certain.
        """
        check_count("n_samples", n_samples, minimum=2)
        check_choice("of", of, ("error", "output"))
        seed = int(as_generator(random_state).integers(2**63))
        rows = self._checked(X)
        return self._apply(lambda network, x: network.posterior_std(x, of, n_samples, seed), rows)

    def check(self, rows: int, features: int) -> None:
        """Also require a positive ``prior``."""
        super().check(rows, features)
        check_amount("prior", self.prior)
        if self.prior == 0:
            raise UserError("prior=0 must be above 0.")

    def _network(self, features: int) -> Network:
        widths = [features, *self.hidden, self.n_components]
        return BayesianNetwork(widths, self.prior, self._likelihood(LearnedGaussian()))
