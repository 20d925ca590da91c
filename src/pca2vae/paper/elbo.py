"""The ELBO of section 5.2, in a VAE that is small enough for every term to be exact.

The code z and the sample x are single numbers, and the decoder is a multiplication by w. With a
network in its place, neither p(x) nor the true posterior p(z|x) could be computed.
"""

import math
from dataclasses import dataclass


def log_normal(x: float, mean: float, variance: float) -> float:
    """log N(x; mean, variance)."""
    return -0.5 * (math.log(2 * math.pi * variance) + (x - mean) ** 2 / variance)


@dataclass(frozen=True)
class LinearVAE:
    """The prior p(z) = N(0, 1), the decoder p(x|z) = N(w z, 1), and q(z|x) = N(mu, sigma^2)."""

    x: float
    w: float
    mu: float
    sigma: float

    def log_evidence(self) -> float:
        """log p(x), where p(x) is the integral of p(x|z) p(z) over z."""
        # x = w z + noise is normal, with the variance w^2 + 1
        return log_normal(self.x, mean=0, variance=self.w**2 + 1)

    def true_posterior(self) -> tuple[float, float]:
        """The mean and the variance of p(z|x) = p(x|z) p(z) / p(x)."""
        variance = 1 / (self.w**2 + 1)
        return self.w * self.x * variance, variance

    def reconstruction_term(self) -> float:
        """E_q[log p(x|z)]."""
        # E_q[(x - w z)^2] = (x - w mu)^2 + w^2 sigma^2
        return log_normal(self.x, self.w * self.mu, variance=1) - (self.w * self.sigma) ** 2 / 2

    def kl_to(self, mean: float, variance: float) -> float:
        """KL(q(z|x) || N(mean, variance))."""
        ratio = self.sigma**2 / variance
        return 0.5 * ((self.mu - mean) ** 2 / variance + ratio - math.log(ratio) - 1)

    def elbo(self) -> float:
        """The lower bound on log p(x). It falls short by the KL to the true posterior."""
        # ELBO = E_q[log p(x|z)] - KL(q(z|x) || p(z)), equation 22
        return self.reconstruction_term() - self.kl_to(mean=0, variance=1)

    def reparameterized_gradient(self, epsilon: float) -> float:
        """One draw's estimate of d/dmu E_q[log p(x|z)], by differentiating through z."""
        z = self.mu + self.sigma * epsilon
        # d/dz log p(x|z) times dz/dmu, which is 1
        return self.w * (self.x - self.w * z)

    def score_function_gradient(self, epsilon: float) -> float:
        """One draw's estimate of the same gradient by REINFORCE, which leaves z as it was drawn."""
        z = self.mu + self.sigma * epsilon
        # log p(x|z) times d/dmu log q(z|x)
        return log_normal(self.x, self.w * z, variance=1) * (z - self.mu) / self.sigma**2
