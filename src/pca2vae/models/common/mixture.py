"""Sampling codes from a Gaussian mixture, for models that have no prior over their codes."""

import numpy as np

MAX_COMPONENTS = 10  # enough for a few clusters, and quick to fit
MIN_CODES_PER_COMPONENT = 10  # with fewer, a component would only repeat its training codes


def sample_mixture(codes: np.ndarray, n: int, generator: np.random.Generator) -> np.ndarray:
    """Draw from a Gaussian mixture that is fitted to ``codes``: (rows, k) -> (n, k)."""
    from sklearn.mixture import GaussianMixture  # slow to import, and only sampling needs it

    distinct_codes = len(np.unique(codes, axis=0))
    components = min(MAX_COMPONENTS, max(1, distinct_codes // MIN_CODES_PER_COMPONENT))
    # scikit-learn adds a fixed amount to each variance, which would swamp very small codes.
    scale = float(codes.std()) or 1.0
    mixture = GaussianMixture(components, random_state=0).fit(codes.astype(np.float64) / scale)

    mixture.set_params(random_state=int(generator.integers(2**31)))
    samples, _ = mixture.sample(n)
    return generator.permutation(samples) * scale  # they come sorted by component
