"""The worst cells of a row: those that agree least with the rest of it.

The command, the estimator and the page all take them from ``find_worst_cells``.
"""

from dataclasses import dataclass

import numpy as np

from pca2vae.apply.outliers.scores import Scorer
from pca2vae.data.preprocessing import chunks
from pca2vae.models.common.factor_model import FactorModel, expected_features

MAX_WORST_CELLS = 3  # cells named in a row
MIN_Z_TO_NAME = 3  # standard deviations from the expected value, for any cell but a row's worst
NO_COLUMN = -1
MIN_RESIDUAL_SHARE = 1e-9  # of the noise; rounding can take a leverage to 1


@dataclass(frozen=True)
class WorstCells:
    """How each cell of some rows compares with what the rest of its row predicts."""

    columns: np.ndarray  # (rows, MAX_WORST_CELLS): the worst first, then NO_COLUMN
    #: (rows, columns): the prediction in the user's units. NaN for a level, unless it is named.
    expected: np.ndarray
    #: (rows, columns): the error in standard deviations. NaN for a missing value, and infinite for
    #: a new value in a closed column (see ``Scorer``).
    z_scores: np.ndarray


def rank_suffix(rank: int) -> str:
    """The ending of an output column's name: "" for the worst cell, then "_2" and "_3"."""
    return "" if rank == 0 else f"_{rank + 1}"


def find_worst_cells(scorer: Scorer, values: np.ndarray) -> WorstCells:
    """Find the cell that the rest of its row predicts worst, hide it, and repeat.

    One wrong cell spoils the predictions for the others, so it is hidden before they are examined.
    """
    parts = [_find_worst_cells(scorer, values[chunk]) for chunk in chunks(*values.shape)]
    return WorstCells(
        columns=np.concatenate([part.columns for part in parts]),
        expected=np.concatenate([part.expected for part in parts]),
        z_scores=np.concatenate([part.z_scores for part in parts]),
    )


def _find_worst_cells(scorer: Scorer, values: np.ndarray) -> WorstCells:
    schema = scorer.preprocessing.schema
    noise = scorer.model.noise_variance
    residual_share = _residual_share(scorer.model)
    features_per_column = schema.sum_per_column(np.ones_like(noise))
    X, is_new = scorer.standardize(values)

    worst_columns = np.full((len(X), MAX_WORST_CELLS), NO_COLUMN)
    z_scores = np.full(values.shape, np.nan)  # a hidden cell keeps the last one that it had
    reconstruction = expected_features(X, scorer.model)
    for rank in range(MAX_WORST_CELLS + 1):
        squared_z = np.square(X - reconstruction) / (noise * residual_share)
        z = np.sqrt(schema.sum_per_column(squared_z) / features_per_column)
        z[is_new] = np.inf
        z_scores = np.where(np.isnan(z), z_scores, z)
        if rank == MAX_WORST_CELLS:
            break

        z[np.isnan(z)] = -1  # below that of any observed cell
        rows = np.flatnonzero(z.max(axis=1) >= (0 if rank == 0 else MIN_Z_TO_NAME))
        worst_columns[rows, rank] = z[rows].argmax(axis=1)
        hidden = np.arange(values.shape[1]) == worst_columns[:, rank, None]
        is_new &= ~hidden
        X[schema.repeat_per_feature(hidden)] = np.nan
        reconstruction[rows] = expected_features(X[rows], scorer.model)

    # As in regression, the residual of a value that is left out is its residual / (1 - leverage).
    left_out = np.where(np.isnan(X), reconstruction, X - (X - reconstruction) / residual_share)
    expected = scorer.preprocessing.inverse_transform(left_out)
    # Only one feature is left out, so a category's other one-hot features would reveal its level.
    is_observed_level = (features_per_column > 1) & ~np.isnan(schema.sum_per_column(X))
    expected[is_observed_level] = np.nan
    return WorstCells(worst_columns, expected, z_scores)


def _residual_share(model: FactorModel) -> np.ndarray:
    """1 - leverage: the variance of a feature's residual in a complete row, over its noise.

    As in regression, a residual over its standard deviation is the same whether or not the value
    was left out of the fit, so no code has to be computed again without it.
    """
    loadings = model.loadings
    noise = model.noise_variance
    # leverage = diag(W (I + W^T W / noise)^-1 W^T) / noise
    precision = np.eye(len(loadings)) + loadings / noise @ loadings.T
    leverage = (np.linalg.solve(precision, loadings) * loadings).sum(axis=0) / noise
    return (1 - leverage).clip(min=MIN_RESIDUAL_SHARE)
