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

CORRELATED = 512  # a layer with more inputs has independent weights, since L would be too large


class BayesianLinear(nn.Linear):
    """Each unit's weights are N(its row of ``weight``, L L^T). The prior is N(0, prior^2/inputs).

    Independent weights would be unsure of any large input. Correlated ones can be sure of the
    directions that the training rows cover, and unsure of the rest, which is what is wanted.
    """

    def __init__(self, inputs: int, outputs: int, prior: float) -> None:
        super().__init__(inputs, outputs)
        self.prior = prior / inputs**0.5
        # L, in units of the prior's deviation: the logarithm of its diagonal, and what is below it.
        self.log_diagonal = nn.Parameter(torch.full((inputs,), -2.0))
        self.below = nn.Parameter(torch.zeros(inputs, inputs)) if inputs <= CORRELATED else None

    def root(self) -> Tensor:
        """L over the prior's deviation: (inputs, inputs), or its diagonal alone."""
        diagonal = self.log_diagonal.exp()
        return diagonal if self.below is None else diagonal.diag() + 0.1 * self.below.tril(-1)

    def noisy(self, x: Tensor, epsilon: Tensor) -> Tensor:
        """The output under weights drawn anew for each row. A sum of Gaussians is Gaussian, so
        it is drawn directly (Kingma, Salimans and Welling, 2015)."""
        spread = x * self.root() if self.below is None else x @ self.root()
        return (
            self(x)
            + self.prior * (spread.square().sum(dim=1, keepdim=True) + 1e-12).sqrt() * epsilon
        )

    def kl(self) -> Tensor:
        """KL(q(w) || p(w)) in nats."""
        each_unit = self.root().square().sum() - self.in_features - 2 * self.log_diagonal.sum()
        return 0.5 * (self.weight.square().sum() / self.prior**2 + self.out_features * each_unit)


class BayesianNetwork(Network):
    """``encode`` and ``decode`` use the mean of each weight."""

    encoder: nn.Sequential
    decoder: nn.Sequential

    def __init__(self, widths: Sequence[int], prior: float, likelihood: Likelihood) -> None:
        super().__init__(likelihood)

        def stack(widths: Sequence[int]) -> nn.Sequential:
            pairs = ((BayesianLinear(a, b, prior), nn.ReLU()) for a, b in pairwise(widths))
            return nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])

        self.encoder, self.decoder = stack(widths), stack(widths[::-1])

    @property
    def uncertain(self) -> list[BayesianLinear]:
        return [layer for layer in self.modules() if isinstance(layer, BayesianLinear)]

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        return tuple(normal(generator, rows, layer.out_features) for layer in self.uncertain)

    def drawn_output(self, x: Tensor, *epsilons: Tensor) -> Tensor:
        hidden, noise = self.visible(x), iter(epsilons)
        for layer in [*self.encoder, *self.decoder]:
            hidden = (
                layer.noisy(hidden, next(noise))
                if isinstance(layer, BayesianLinear)
                else layer(hidden)
            )
        return hidden

    def loss(self, x: Tensor, *epsilons: Tensor) -> Terms:
        # L = E_q(w)[-log p(x|w)] + KL(q(w) || p(w)) / N for each row: the prior counts once in all
        reconstruction = x.shape[1] * self.likelihood.loss(self.drawn_output(x, *epsilons), x)
        kl = torch.stack([layer.kl() for layer in self.uncertain]).sum() / self.rows
        return Terms(reconstruction + kl, reconstruction=reconstruction, kl=kl)


@dataclass(repr=False, eq=False)
class BayesianAutoencoder(AnnealedModel):
    """A dense autoencoder with a Gaussian for each weight, fitted by variational inference.

    prior: the prior deviation of a weight, times the root of its layer's inputs.
    """

    hidden: Sequence[int] = (256,)
    batch_size: int | str | None = 128
    _: KW_ONLY
    steps: int = 2000
    prior: float = 1.0
    learning_rate: float = 0.01
    weight_decay: float = 0.0  # the prior does that job

    def uncertainty(
        self, X: ArrayLike, n_samples: int = 200, random_state: Seed = 0, *, of: str = "error"
    ) -> np.ndarray:
        """How much ``n_samples`` draws of the weights disagree: (rows, features) -> (rows,).

        It is the deviation of the row's mean squared ``"error"``, and so of its log-likelihood,
        or that of its ``"output"``. Both would be 0 if the weights were certain.
        """
        check_count("n_samples", n_samples, minimum=2)
        check_choice("of", of, ("error", "output"))
        seed = int(as_generator(random_state).integers(2**63))

        def spread(network: BayesianNetwork, x: Tensor) -> Tensor:
            # Every row gets the same draws, so that its figure does not depend on the others.
            generator, total, squares = (
                torch.Generator().manual_seed(seed),
                x.new_zeros(()),
                x.new_zeros(()),
            )
            for _ in range(n_samples):
                value = network.likelihood.mean(
                    network.drawn_output(x, *network.draw(1, generator))
                )
                value = squared_error(value, x)[:, None] / x.shape[1] if of == "error" else value
                total, squares = total + value.double(), squares + value.double().square()
            variance = (squares - total**2 / n_samples) / (n_samples - 1)
            return variance.mean(dim=1).clamp(min=0).sqrt()

        return self._apply(spread, self._check_input(X))

    def check(self, rows: int, features: int) -> None:
        super().check(rows, features)
        check_amount("prior", self.prior)
        if not self.prior:
            raise UserError("prior=0 must be above 0.")

    def _network(self, features: int) -> Network:
        widths = [features, *self.hidden, self.n_components]
        return BayesianNetwork(widths, self.prior, self._likelihood(LearnedGaussian()))
