"""The beta-TCVAE (Chen et al., 2018), which penalizes only the part of the KL that entangles.

    KL = I(x; z) + KL(q(z) || prod_j q(z_j)) + sum_j KL(q(z_j) || p(z_j))

The terms are what the code says about its row, the total correlation between the code's numbers,
and each number's distance from the prior. q(z) is the mean of q(z|x) over all rows, and the sum
holds on average over them. A batch estimates q(z) by Chen et al.'s stratified sampling.
"""

from typing import Any

import torch
from torch import Tensor
from torch.distributions import Normal

import pca2vae


class TCVAE(pca2vae.VAE):
    """A VAE in which ``beta`` weighs the total correlation alone."""

    beta: float = 4.0

    def loss(self, network: Any, x: Tensor, epsilon: Tensor) -> dict[str, Tensor]:
        """The reconstruction error and the three terms, each estimated from this batch."""
        mean, log_var = network.posterior(x)
        posterior = Normal(mean, (log_var / 2).exp(), validate_args=False)
        z = mean + posterior.stddev * epsilon
        reconstruction = x.shape[1] * network.likelihood.loss(network.decoder(z), x)

        # log q(z_i | x_j) for every pair of rows, and each number of the code: (batch, batch, k)
        pairwise = posterior.log_prob(z[:, None])
        # A code's own row is one of the N training rows. The batch's others stand for the rest.
        n, batch = self.n_samples_, len(x)
        weights = x.new_full((batch, batch), (n - 1) / (n * (batch - 1))).fill_diagonal_(1 / n)

        log_posterior = posterior.log_prob(z).sum(dim=1)
        log_joint = (weights.log() + pairwise.sum(dim=2)).logsumexp(dim=1)
        log_marginals = (weights.log()[..., None] + pairwise).logsumexp(dim=1).sum(dim=1)
        log_prior = Normal(torch.zeros_like(z), 1).log_prob(z).sum(dim=1)

        information = (log_posterior - log_joint).mean()
        total_correlation = (log_joint - log_marginals).mean()
        marginal_kl = (log_marginals - log_prior).mean()
        return {
            "loss": reconstruction + information + self.beta * total_correlation + marginal_kl,
            "reconstruction": reconstruction,
            "information": information,
            "total_correlation": total_correlation,
            "marginal_kl": marginal_kl,
        }
