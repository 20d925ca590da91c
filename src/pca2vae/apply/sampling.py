"""New rows from a saved model.

In a table, the model gives the shape of the cloud, and each column has its own distribution:

1. Draw rows from the model, with noise.
2. Give the row with a column's i-th smallest draw the column's i-th smallest value.

So every value is one that the column has had, and its spread and its shares are the data's. But
step 2 changes the correlations, most of all for counts and levels. So the draws are mixed a little,
and step 2 is repeated, until the rank correlations are the data's (Iman and Conover's method).
"""

import numpy as np

from pca2vae.data.ranges import Distribution, rank_correlations
from pca2vae.data.schema import Schema
from pca2vae.metrics.scaled_model import ScaledModel

MIN_DRAWS = 200  # a draw is ranked among at least so many
MIXING_ROUNDS = 8
MIN_VARIANCE = 1e-9  # in any direction, which breaks ties and keeps an inverse finite


def sample_rows(scaled_model: ScaledModel, n: int, seed: int) -> np.ndarray:
    """``n`` rows in the user's units: (n, columns). Images and sequences get no noise."""
    preprocessing = scaled_model.data.preprocessing
    if distribution := preprocessing.distribution:
        # To be mixed, the draws must also outnumber the features.
        n_draws = max(n, MIN_DRAWS, 2 * len(distribution.correlations))
        return _sample_table(scaled_model, distribution, n_draws, seed)[:n]
    X = scaled_model.sample(n, seed, noise=preprocessing.schema.is_table)
    values = preprocessing.inverse_transform(X)
    if preprocessing.ranges is None or preprocessing.schema.image_shape:
        return values
    return preprocessing.ranges.nearest_possible(values)


def _sample_table(
    scaled_model: ScaledModel, distribution: Distribution, n: int, seed: int
) -> np.ndarray:
    preprocessing = scaled_model.data.preprocessing
    schema = preprocessing.schema
    generator = np.random.default_rng([seed, 1])  # apart from the model's, which has this seed too
    draws = scaled_model.sample(n, seed, noise=True).astype(np.float64)
    scale = np.where(preprocessing.scale > 0, preprocessing.scale, 1)
    noise_variance = np.zeros(draws.shape[1])
    if scaled_model.model._is_network:  # its noise is the variance that the decoded codes lack
        decoded_variance = scaled_model.decode(scaled_model.model.codes_).var(axis=0)
        noise_variance = distribution.variance / scale**2 - decoded_variance
    noise_deviation = np.sqrt(noise_variance.clip(min=MIN_VARIANCE))
    draws += noise_deviation * generator.standard_normal(draws.shape)

    positions = distribution.positions(n)
    if preprocessing.typical_total is not None:  # logarithms of counts, at a typical total
        size_factors = generator.permutation(distribution.size_factors[positions])
        draws += np.log(size_factors) / scale
    in_order = distribution.quantiles[positions]
    if distribution.correlations.size == 0:
        return _deal_values(draws, in_order, schema)

    draws = (draws - draws.mean(axis=0)) / draws.std(axis=0)
    uncorrelated = draws @ _matrix_power(draws.T @ draws / n, -0.5)
    goal = distribution.correlations.copy()
    for _ in range(MIXING_ROUNDS):
        np.fill_diagonal(goal, 1)
        values = _deal_values(uncorrelated @ _matrix_power(goal, 0.5), in_order, schema)
        goal += distribution.correlations - rank_correlations(values, schema)
    return values


def _matrix_power(correlations: np.ndarray, power: float) -> np.ndarray:
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    return eigenvectors * eigenvalues.clip(min=MIN_VARIANCE) ** power @ eigenvectors.T


def _deal_values(draws: np.ndarray, in_order: np.ndarray, schema: Schema) -> np.ndarray:
    """Give the sorted values of each column to the rows, by their ``draws``: (rows, features)."""
    values = np.empty(in_order.shape)
    blocks = np.hsplit(draws, schema.first_features[1:] if schema.levels else draws.shape[1])
    for column, block in enumerate(blocks):
        if block.shape[1] == 1:
            values[block[:, 0].argsort(), column] = in_order[:, column]
        else:
            values[:, column] = _deal_levels(block, in_order[:, column])
    return values


def _deal_levels(scores: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Give each of ``levels`` to one row. ``scores``, (rows, levels), says which suit a row.

    The rarest level picks its rows first.
    """
    dealt = np.full(len(scores), np.nan)
    counts = np.bincount(levels[~np.isnan(levels)].astype(int))
    for level in counts.argsort():
        free = np.flatnonzero(np.isnan(dealt))
        dealt[free[np.argsort(-scores[free, level])[: counts[level]]]] = level
    return dealt
