"""Equations of the paper that no model needs: PCA's two objectives, and the size of a network."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np


def projected_variance(X: np.ndarray, axes: np.ndarray) -> float:
    """The variance that orthonormal ``axes``, (k, features), keep of ``X``, (rows, features)."""
    centered = X - X.mean(axis=0)
    covariance = centered.T @ centered / len(X)
    # trace(Z^T Sigma Z), which for one axis is v^T Sigma v, section 3.3.1
    return float(np.trace(axes @ covariance @ axes.T))


def reconstruction_error(X: np.ndarray, axes: np.ndarray) -> float:
    """The mean squared distance from the rows of ``X`` to their projections onto ``axes``."""
    centered = X - X.mean(axis=0)
    # J(Z) = 1/N sum ||d - Z Z^T d||^2, section 3.3.2
    residuals = centered - centered @ axes.T @ axes
    return float(np.square(residuals).sum() / len(X))


def parameter_count(widths: Sequence[int]) -> int:
    """The weights and biases of a dense network whose layers have these widths."""
    # P = sum of (d_l d_(l+1) + d_(l+1)), section 7.3
    return sum(inputs * outputs + outputs for inputs, outputs in pairwise(widths))
