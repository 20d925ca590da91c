"""A density over codes, for models whose training gives them none."""

import numpy as np

COMPONENTS = 10


def sample_mixture(codes: np.ndarray, n: int, generator: np.random.Generator) -> np.ndarray:
    """``n`` draws from a Gaussian mixture fitted to ``codes``."""
    from sklearn.mixture import GaussianMixture  # slow to import, and fitting never needs it

    scale = float(codes.std()) or 1.0  # the mixture's variance floor is absolute
    components = min(COMPONENTS, max(1, len(np.unique(codes, axis=0)) // 10))
    mixture = GaussianMixture(components, random_state=0).fit(codes.astype(np.float64) / scale)
    mixture.set_params(random_state=int(generator.integers(2**31)))
    return generator.permutation(mixture.sample(n)[0]) * scale  # they come sorted by component
