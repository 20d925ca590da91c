"""The paper's beta-VAE (section 5)."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from pca2vae.data.preprocessing import chunks
from pca2vae.errors import check_amount, check_choice, check_count
from pca2vae.models.common.base import Seed, as_generator
from pca2vae.models.common.factors import impute_em
from pca2vae.models.common.spectrum import decompose
from pca2vae.models.likelihoods import Bernoulli, FittedGaussian, Gaussian, LearnedGaussian
from pca2vae.models.neural.dense import DenseModel
from pca2vae.models.neural.network import DenseNetwork, Network, normal
from pca2vae.training.network import Terms

LIKELIHOODS = ("squared_error", "gaussian", "matched", "bernoulli")
REDUCTIONS = ("sum", "half_sum", "mean")


def kl_to_standard_normal(mean: Tensor, log_var: Tensor) -> Tensor:
    """KL(q(z|x) || N(0, I)) in nats: (batch, k) -> (batch,)."""
    # 1/2 sum(mu^2 + sigma^2 - log sigma^2 - 1), section 5.3
    return 0.5 * (mean.square() + log_var.exp() - log_var - 1).sum(dim=-1)


def reparameterize(mean: Tensor, log_var: Tensor, epsilon: Tensor) -> Tensor:
    """z = mu + sigma * epsilon: a draw from q(z|x) that gradients can pass through."""
    return mean + torch.exp(0.5 * log_var) * epsilon


class VariationalNetwork(DenseNetwork):
    def __init__(self, beta: float, **layers: Any) -> None:
        super().__init__(**layers)
        self.beta = beta
        self.body_length = len(self.encoder) - 1 - len(layers["on_code"])
        self.log_var = nn.Linear([self.features, *layers["hidden"]][-1], self.k)

    def posterior(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log-variance of q(z|x): two heads on one body."""
        layers, hidden = list(self.encoder), self.visible(x)
        for layer in layers[: self.body_length]:
            hidden = layer(hidden)
        mean = hidden
        for layer in layers[self.body_length :]:
            mean = layer(mean)
        return mean.to(x.dtype), self.log_var(hidden).to(x.dtype)

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        return (normal(generator, rows, self.k),)  # epsilon

    def loss(self, x: Tensor, *epsilon: Tensor) -> Terms:
        # L = E_q[-log p(x|z)] + beta KL(q(z|x) || p(z)) for each row, section 5.3
        mean, log_var = self.posterior(x)
        z = reparameterize(mean, log_var, *epsilon)
        reconstruction = self.features * self.likelihood.loss(self.decoder(z), x)
        kl = kl_to_standard_normal(mean, log_var).mean()
        return Terms(reconstruction + self.beta * kl, reconstruction=reconstruction, kl=kl)

    def log_weights(self, x: Tensor, mean: Tensor, log_var: Tensor, epsilon: Tensor) -> Tensor:
        """log p(x|z) + log p(z) - log q(z|x) for ``epsilon`` of shape (draws, k): (draws, rows)."""
        z = reparameterize(mean, log_var, epsilon[:, None])
        output = self.decoder(z.flatten(0, 1)).unflatten(0, z.shape[:2])
        nll = self.likelihood.nll(output, x).sum(dim=-1)
        # The two k/2 log(2 pi) of the prior and the posterior cancel.
        return 0.5 * (epsilon[:, None].square() + log_var - z.square()).sum(dim=-1) - nll


@dataclass(repr=False, eq=False)
class VAE(DenseModel):
    """A beta-VAE. ``transform`` returns the posterior mean. The defaults are the paper's.

    It takes the settings of ``Autoencoder``, and:

    beta: the weight of the KL, which is summed over the code.
    likelihood: ``"squared_error"``; ``"gaussian"``, with one learned variance; ``"matched"``,
        with the variance that PCA leaves at this K; or ``"bernoulli"``, for data in [0, 1].
    reduction: how ``"squared_error"`` is taken over the features: ``"sum"``, ``"half_sum"`` or
        ``"mean"``. These imply a Gaussian p(x|z) of variance 1/2, 1 and features/2.
    """

    epochs: int = 400
    _: KW_ONLY
    beta: float = 1.0
    likelihood: str = "squared_error"
    reduction: str = "sum"

    _starts_from_all = True
    _terms_of_format_1 = ("reconstruction", "kl")

    def posterior(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The mean and log-variance of q(z|x), each (rows, n_components)."""
        both = self._apply(
            lambda net, x: torch.stack(net.posterior(x), dim=1), self._check_input(X)
        )
        return both[:, 0], both[:, 1]

    def log_likelihood(
        self, X: ArrayLike, n_samples: int = 1000, random_state: Seed = 0
    ) -> np.ndarray:
        """An importance-weighted estimate of log p(x) in nats: (rows, features) -> (rows,).

        Its expectation is a lower bound that rises to log p(x) as ``n_samples`` grows.
        """
        rows = self._check_input(X)
        check_count("n_samples", n_samples)
        seed = as_generator(random_state).integers(2**63)

        def estimate(network: VariationalNetwork, x: Tensor) -> Tensor:
            # Every row gets the same draws, so that its estimate does not depend on the others.
            generator = np.random.default_rng(seed)
            posterior = network.posterior(x)
            total = torch.full((len(x),), -math.inf, dtype=torch.float64)
            for part in chunks(n_samples, len(x) * max([x.shape[1], *self.hidden])):
                shape = (len(range(n_samples)[part]), self.n_components_)
                epsilon = torch.from_numpy(generator.standard_normal(shape)).to(x.dtype)
                weights = network.log_weights(x, *posterior, epsilon)
                total = torch.logaddexp(total, weights.double().logsumexp(dim=0))
            return total - math.log(n_samples)

        return self._apply(estimate, rows)

    def sample(
        self, n: int = 1, random_state: Seed = None, *, prior: str = "normal", noise: bool = False
    ) -> np.ndarray:
        """Decode ``n`` codes from N(0, I). ``noise=True`` draws from p(x|z), not its mean."""
        generator = as_generator(random_state)
        rows = super().sample(n, int(generator.integers(2**31)), prior=prior)
        return self.network_.likelihood.sample(rows, generator) if noise else rows

    def check(self, rows: int, features: int) -> None:
        super().check(rows, features)
        check_amount("beta", self.beta)
        check_choice("likelihood", self.likelihood, LIKELIHOODS)
        check_choice("reduction", self.reduction, REDUCTIONS)

    @property
    def _range(self) -> tuple[str, float, float] | None:
        return ('likelihood="bernoulli"', 0, 1) if self.likelihood == "bernoulli" else None

    def _network(self, features: int) -> Network:
        # ||x - x_hat||^2 / (2 variance) is the loss, so each reduction implies a variance.
        variance = {"sum": 0.5, "half_sum": 1.0, "mean": features / 2}[self.reduction]
        likelihood = {
            "squared_error": Gaussian(variance),
            "gaussian": LearnedGaussian(variance),
            "matched": FittedGaussian(),
            "bernoulli": Bernoulli(),
        }[self.likelihood]
        return VariationalNetwork(self.beta, **self._layers(features, numbers=likelihood))

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        if self.likelihood == "matched":
            variances = decompose(impute_em(X, self._schema), "svd").variances
            left = max(variances[self.n_components :].sum(), 1e-2 * variances.sum(), 1e-12)
            numbers = getattr(network.likelihood, "numbers", network.likelihood)
            numbers.get_buffer("variance").fill_(left / X.shape[1])

    def _stackable(self) -> bool:
        return type(self) is VAE and not (self.dropout or self.record_every)
