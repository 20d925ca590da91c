"""The paper's beta-VAE (section 5): its mathematics, its network, and its estimator."""

import math
import warnings
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from pca2vae.data.preprocessing import chunks
from pca2vae.errors import check_amount, check_choice, check_count
from pca2vae.models.common.base import DataRange, Seed, as_generator
from pca2vae.models.common.factors import impute_em
from pca2vae.models.common.layers import (
    CODE_ACTIVATIONS,
    Network,
    check_dense_settings,
    dense_layers,
    hidden_layers,
)
from pca2vae.models.common.likelihoods import (
    Bernoulli,
    FittedGaussian,
    Gaussian,
    LearnedGaussian,
    Likelihood,
)
from pca2vae.models.common.neural import NeuralModel
from pca2vae.models.pca import decompose
from pca2vae.training.run import Run, Terms

# A unit of the code is active if its posterior mean varies more than this (Burda et al., 2016).
ACTIVE_VARIANCE = 0.01

LIKELIHOODS = ("squared_error", "gaussian", "matched", "bernoulli")
REDUCTIONS = ("sum", "half_sum", "mean")

# The loss divides by the "matched" variance, so that has two floors. The first is a share of the
# total variance, for a K at which PCA leaves nothing. The second is for constant data.
MIN_RESIDUAL_SHARE = 1e-2
MIN_RESIDUAL_VARIANCE = 1e-12


def kl_to_standard_normal(mean: Tensor, log_var: Tensor) -> Tensor:
    """KL(q(z|x) || N(0, I)) in nats: (batch, k) -> (batch,)."""
    # 1/2 sum(mu^2 + sigma^2 - log sigma^2 - 1), section 5.3
    return 0.5 * (mean.square() + log_var.exp() - log_var - 1).sum(dim=-1)


def reparameterize(mean: Tensor, log_var: Tensor, epsilon: Tensor) -> Tensor:
    """z = mu + sigma * epsilon: a draw from q(z|x) that gradients can pass through."""
    return mean + torch.exp(0.5 * log_var) * epsilon


class VAENetwork(Network):
    """An encoder q(z|x), which is one body with two heads, and a decoder p(x|z)."""

    def __init__(
        self,
        widths: Sequence[int],
        k: int,
        batch_norm: str,
        code_activation: str,
        dropout: float,
        likelihood: Likelihood,
    ) -> None:
        super().__init__(likelihood=likelihood)
        self.encoder = hidden_layers(widths, batch_norm, dropout)
        self.mean = nn.Sequential(nn.Linear(widths[-1], k), CODE_ACTIVATIONS[code_activation]())
        self.decoder = dense_layers([k, *reversed(widths)], batch_norm, dropout)
        self.log_var = nn.Linear(widths[-1], k)

    def posterior(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log-variance of q(z|x): (batch, features) -> twice (batch, k)."""
        hidden = self.encoder(self.visible(x))
        # The layers may compute in bfloat16, which is too coarse for the KL.
        return self.mean(hidden).to(x.dtype), self.log_var(hidden).to(x.dtype)

    def encode(self, x: Tensor) -> Tensor:
        """The mean of q(z|x): (batch, features) -> (batch, k)."""
        mean, _ = self.posterior(x)
        return mean


class VAE(NeuralModel):
    """A beta-VAE. ``transform`` returns the posterior mean. The defaults are the paper's.

    beta: the weight of the KL, which is summed over the code.
    likelihood: ``"squared_error"``; ``"gaussian"``, with one learned variance; ``"matched"``,
        with the variance that PCA leaves at this K; or ``"bernoulli"``, for data in [0, 1].
    reduction: how ``"squared_error"`` is taken over the features: ``"sum"``, ``"half_sum"`` or
        ``"mean"``. These imply a Gaussian p(x|z) of variance 1/2, 1 and features/2.
    batch_norm, code_activation, dropout: as for ``Autoencoder``.
    """

    epochs: int | None = 400
    beta: float = 1.0
    likelihood: str = "squared_error"
    reduction: str = "sum"
    batch_norm: str = "before"
    code_activation: str = "linear"
    dropout: float = 0.0

    def draw(self, network: VAENetwork, x: Tensor, generator: torch.Generator) -> tuple[Tensor]:
        """Draw the epsilon that ``loss`` is given, from N(0, I): (batch, k)."""
        epsilon = torch.randn(len(x), self.n_components, generator=generator, dtype=x.dtype)
        return (epsilon,)

    def loss(self, network: VAENetwork, x: Tensor, epsilon: Tensor) -> Terms:
        """The mean loss of a batch. With beta = 1 it is minus the ELBO, up to a constant."""
        # L = E_q[-log p(x|z)] + beta KL(q(z|x) || p(z)), section 5.3
        mean, log_var = network.posterior(x)
        z = reparameterize(mean, log_var, epsilon)
        # The likelihood averages over the features, so by default this is sum (x - x_hat)^2.
        reconstruction = x.shape[-1] * network.likelihood.loss(network.decoder(z), x)
        kl = kl_to_standard_normal(mean, log_var).mean(dim=-1)  # over the batch
        return {"loss": reconstruction + self.beta * kl, "reconstruction": reconstruction, "kl": kl}

    def build(self, features: int) -> VAENetwork:
        """The paper's layers, with two heads on the encoder."""
        # The loss is ||x - x_hat||^2 / (2 variance), so each reduction implies a variance.
        variances = {"sum": 0.5, "half_sum": 1.0, "mean": features / 2}
        variance = variances[self.reduction]
        likelihoods = {
            "squared_error": Gaussian(variance),
            "gaussian": LearnedGaussian(variance),
            "matched": FittedGaussian(),  # ``initialize`` sets its variance
            "bernoulli": Bernoulli(),
        }
        return VAENetwork(
            [features, *self.hidden],
            self.n_components,
            self.batch_norm,
            self.code_activation,
            self.dropout,
            likelihoods[self.likelihood],
        )

    def initialize(
        self, network: VAENetwork, X: np.ndarray, rows: np.ndarray, generator: np.random.Generator
    ) -> None:
        """Give the "matched" likelihood the variance that PCA leaves in each feature."""
        if self.likelihood != "matched":
            return
        variances = decompose(impute_em(X, self._schema), "svd").variances
        residual_variance = max(
            variances[self.n_components :].sum(),
            MIN_RESIDUAL_SHARE * variances.sum(),
            MIN_RESIDUAL_VARIANCE,
        )
        for layer in network.likelihood.modules():  # a table's likelihood holds that of its numbers
            if isinstance(layer, FittedGaussian):
                layer.variance.fill_(residual_variance / X.shape[1])

    def posterior(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the log-variance of q(z|x), each (rows, n_components)."""

        def both_heads(network: VAENetwork, x: Tensor) -> Tensor:
            return torch.stack(network.posterior(x), dim=1)  # (rows, 2, k)

        mean, log_var = self._apply(both_heads, self._checked(X)).swapaxes(0, 1)
        return mean, log_var

    def log_likelihood(
        self, X: ArrayLike, n_samples: int = 1000, random_state: Seed = 0
    ) -> np.ndarray:
        """An importance-weighted estimate of log p(x) in nats: (rows, features) -> (rows,).

        Its expectation is a lower bound that rises to log p(x) as ``n_samples`` grows.
        """
        rows = self._checked(X)
        check_count("n_samples", n_samples)
        seed = as_generator(random_state).integers(2**63)

        def estimate(network: VAENetwork, x: Tensor) -> Tensor:
            # Every row gets the same draws, so that its estimate does not depend on the others.
            generator = np.random.default_rng(seed)
            mean, log_var = network.posterior(x)
            widest_layer = max([x.shape[1], *self.hidden])
            # log p(x) ~ log(sum(w) / n_samples), with the sum taken a chunk of draws at a time
            log_sum = torch.full((len(x),), -math.inf, dtype=torch.float64)
            for chunk in chunks(n_samples, len(x) * widest_layer):
                draws = min(chunk.stop, n_samples) - chunk.start
                epsilon = torch.from_numpy(generator.standard_normal((draws, mean.shape[1])))
                log_weights = _log_weights(network, x, mean, log_var, epsilon.to(x.dtype))
                log_sum = torch.logaddexp(log_sum, log_weights.double().logsumexp(dim=0))
            return log_sum - math.log(n_samples)

        return self._apply(estimate, rows)

    def sample(
        self, n: int = 1, random_state: Seed = None, *, prior: str = "normal", noise: bool = False
    ) -> np.ndarray:
        """Decode ``n`` codes from N(0, I). ``noise=True`` draws from p(x|z), not its mean."""
        generator = as_generator(random_state)
        means = super().sample(n, int(generator.integers(2**31)), prior=prior)
        return self.network_.likelihood.sample(means, generator) if noise else means

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape."""
        super().check(rows, features)
        check_amount("beta", self.beta)
        check_choice("likelihood", self.likelihood, LIKELIHOODS)
        check_choice("reduction", self.reduction, REDUCTIONS)
        check_dense_settings(self.batch_norm, self.code_activation, self.dropout)

    def is_active(self, codes: np.ndarray) -> np.ndarray:
        """The noise drowns a unit whose posterior mean hardly varies."""
        return codes.var(axis=0) > ACTIVE_VARIANCE

    @property
    def data_range(self) -> DataRange | None:
        """[0, 1] for the Bernoulli likelihood."""
        if self.likelihood == "bernoulli":
            return DataRange('likelihood="bernoulli"', low=0, high=1)
        return None

    def _finish(self, run: Run, X: np.ndarray) -> None:
        """Also warn if training has switched off every unit of the code."""
        super()._finish(run, X)
        if self.is_active(self.codes_).any():
            return
        if "kl" in self.terms_:
            kl = self.history_[:, self.terms_.index("kl")]
            if kl[-1] > kl.max() / 2:  # the fit was too short to learn a code, or to lose one
                return
        remedy = f"Lower beta (now {self.beta:g})"
        if self.likelihood == "squared_error":
            remedy += ', or set likelihood="matched"'
        warnings.warn(
            f"{type(self).__name__} (K={self.n_components}): the posterior has collapsed, so every "
            f"row gets nearly the same code. {remedy}. Check too that the input is standardized.",
            stacklevel=3,
        )


def _log_weights(
    network: VAENetwork, x: Tensor, mean: Tensor, log_var: Tensor, epsilon: Tensor
) -> Tensor:
    """The log importance weights, (draws, batch), for an ``epsilon`` of shape (draws, k)."""
    # log w = log p(x|z) + log p(z) - log q(z|x)
    epsilon = epsilon[:, None]  # every row gets the same draws
    z = reparameterize(mean, log_var, epsilon)  # (draws, batch, k)
    output = network.decoder(z.flatten(0, 1)).unflatten(0, z.shape[:2])
    nll = network.likelihood.nll(output, x).sum(dim=-1)
    # log p(z) - log q(z|x) = 1/2 sum(epsilon^2 + log sigma^2 - z^2)
    log_ratio = 0.5 * (epsilon.square() + log_var - z.square()).sum(dim=-1)
    return log_ratio - nll
