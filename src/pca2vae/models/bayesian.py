"""The Bayesian autoencoder (section 4.6.2): a distribution over the weights."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from pca2vae.errors import UserError, check_amount, check_choice, check_count
from pca2vae.models.common.base import Seed, as_generator
from pca2vae.models.common.layers import Network
from pca2vae.models.common.likelihoods import LearnedGaussian, squared_error
from pca2vae.models.common.neural import NeuralModel
from pca2vae.training.run import Terms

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

    def __init__(self, widths: Sequence[int], prior: float) -> None:
        encoder = _bayesian_stack(widths, prior)
        decoder = _bayesian_stack(widths[::-1], prior)
        super().__init__(encoder, decoder, LearnedGaussian())

    @property
    def bayesian_layers(self) -> list[BayesianLinear]:
        """The layers that have weights, from the input to the output."""
        return [layer for layer in self.modules() if isinstance(layer, BayesianLinear)]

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


class BayesianAutoencoder(NeuralModel):
    """A dense autoencoder with a Gaussian for each weight, fitted by variational inference.

    prior: a weight's prior standard deviation is ``prior / sqrt(inputs of its layer)``.
    """

    hidden: Sequence[int] = (256,)
    epochs: int | None = None
    batch_size: int | str | None = 128
    learning_rate: float = 0.01
    weight_decay: float = 0.0  # the prior already pulls the weights towards zero
    steps: int = 2000
    annealed: bool = True
    prior: float = 1.0

    def build(self, features: int) -> BayesianNetwork:
        """Dense Bayesian layers, with no BatchNorm."""
        return BayesianNetwork([features, *self.hidden, self.n_components], self.prior)

    def draw(
        self, network: BayesianNetwork, x: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, ...]:
        """One epsilon ~ N(0, I) for each Bayesian layer, of shape (batch, its outputs)."""
        return tuple(
            torch.randn(len(x), layer.out_features, generator=generator, dtype=self._dtype)
            for layer in network.bayesian_layers
        )

    def loss(self, network: BayesianNetwork, x: Tensor, *epsilons: Tensor) -> Terms:
        """The negative evidence lower bound per row."""
        # L = E_q(w)[-log p(x|w)] + KL(q(w) || p(w)) / N
        # The KL is divided by the N training rows, so that it counts once for the whole data set.
        output = network.sample_output(x, epsilons)
        reconstruction = x.shape[1] * network.likelihood.loss(output, x)
        kl = torch.stack([layer.kl() for layer in network.bayesian_layers]).sum() / self.n_samples_
        return {"loss": reconstruction + kl, "reconstruction": reconstruction, "kl": kl}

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

        def deviation(network: BayesianNetwork, x: Tensor) -> Tensor:
            generator = torch.Generator().manual_seed(seed)
            total = x.new_zeros(())
            total_of_squares = x.new_zeros(())
            for _ in range(n_samples):
                # All rows share one draw, so that a row's result does not depend on the others.
                epsilons = self.draw(network, x[:1], generator)
                value = network.likelihood.mean(network.sample_output(x, epsilons))
                if of == "error":
                    value = squared_error(value, x)[:, None] / x.shape[1]
                total = total + value.double()
                total_of_squares = total_of_squares + value.double().square()
            variance = (total_of_squares - total**2 / n_samples) / (n_samples - 1)
            return variance.mean(dim=1).clamp(min=0).sqrt()

        return self._apply(deviation, self._checked(X))

    def check(self, rows: int, features: int) -> None:
        """Also require a positive ``prior``."""
        super().check(rows, features)
        check_amount("prior", self.prior)
        if self.prior == 0:
            raise UserError("prior=0 must be above 0.")
