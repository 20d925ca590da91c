"""How far each cell is from what the rest of its row predicts, under one Gaussian model.

Let P be the inverse of the covariance, and u = P (x - mean). Given the other features, those of
column c are off by r = P_cc^-1 u_c, with covariance P_cc^-1. So their squared z-score is r . u_c.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtri

from pca2vae.apply.outliers.distances import fit_gaussian
from pca2vae.data.schema import Schema
from pca2vae.models.common.factor_model import FactorModel, expected_features
from pca2vae.support.blas_threads import one_blas_thread

# The least noise variance of a standardized number. A relation counts as exact within its root.
MIN_NOISE = 1e-4
# That of a level, which bounds the surprise of any level at about 1 / sqrt(this) = 10.
MIN_LEVEL_NOISE = 0.02
MAX_COMPONENTS = 200  # up to so many features, the covariance is the full one


@dataclass(frozen=True)
class CellModel:
    """A Gaussian model of standardized rows, which predicts each column from the others."""

    gaussian: FactorModel
    column_starts: np.ndarray  # the features from one start to the next are left out together
    spread: np.ndarray  # (columns,): each column's squared z-scores are divided by this

    @classmethod
    def fit(cls, complete: np.ndarray, schema: Schema, normal_share: float) -> Self:
        """Fit to rows without gaps, of which ``normal_share`` are to get ordinary z-scores."""
        floor = (
            np.where(schema.is_one_hot, MIN_LEVEL_NOISE, MIN_NOISE) if schema.levels else MIN_NOISE
        )
        widths = schema.sum_per_column(np.ones(complete.shape[1], int))
        gaussian = fit_gaussian(complete, MAX_COMPONENTS, floor)
        model = cls(gaussian, widths.cumsum() - widths, np.ones(len(widths)))
        # A long tail or a rare level is less of a surprise than a Gaussian would make it.
        z, _ = model.compare(complete, schema)
        spread = np.quantile(z**2, normal_share, axis=0) / chdtri(1, 1 - normal_share)
        return replace(model, spread=spread.clip(min=1))

    @one_blas_thread()
    def compare(self, X: np.ndarray, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
        """The z-scores, (rows, columns), and the predictions, (rows, features). A gap has NaN z."""
        expected = expected_features(X, self.gaussian)
        u = (X - expected) / self.gaussian.noise_variance
        residuals = np.empty_like(u)
        for features, covariance in self._covariances_given_the_rest:
            residuals[:, features] = np.dot(u[:, features], covariance)
        squared_z = schema.sum_per_column(residuals * u) / self.spread
        return np.sqrt(np.abs(squared_z)), np.where(np.isnan(X), expected, X - residuals)

    @cached_property
    def _covariances_given_the_rest(self) -> list[tuple[slice, np.ndarray]]:
        """The features of each column, and P_cc^-1."""
        loadings, noise = self.gaussian.loadings, self.gaussian.noise_variance
        # P = Psi^-1 - Psi^-1 W (I + W^T Psi^-1 W)^-1 W^T Psi^-1, by Woodbury's identity
        weighted = loadings / noise
        solved = np.linalg.solve(np.eye(len(loadings)) + weighted @ loadings.T, weighted)
        columns = map(slice, self.column_starts, [*self.column_starts[1:], None])
        return [
            (c, np.linalg.inv(np.diag(1 / noise[c]) - weighted[:, c].T @ solved[:, c]))
            for c in columns
        ]
