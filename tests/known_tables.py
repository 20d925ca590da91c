"""Tables whose right verdict is known, and options that make `compare` quick."""

import numpy as np

QUICK = {"models": ["pca", "ae"], "seeds": 1, "epochs": 8}
PCA_ONLY = {"models": ["pca"], "seeds": 1}
CONTEST = QUICK | {"verdict_only": True}  # fits the verdict's own network, and no other
BRIEF_CONTEST = CONTEST | {"epochs": 1}  # for where it does not matter how good the network is


def linear_table(rng, rows=400, columns=10, rank=3):
    axes = np.linalg.qr(rng.standard_normal((columns, rank))).Q.T
    return 2 * rng.standard_normal((rows, rank)) @ axes + 0.3 * rng.standard_normal((rows, columns))


def log_normal_table(rng, rows=300):
    """Its logarithm is linear, of rank 2."""
    return np.exp(linear_table(rng, rows, columns=8, rank=2))


def curved_table(rng, rows=400):
    values = np.sin(rng.uniform(-3, 3, (rows, 1)) * np.linspace(0.5, 2.5, 6) + np.arange(6))
    return values + 0.05 * rng.standard_normal(values.shape)
