"""Fitting a factor model to rows that may have missing values, and imputing those values.

``factor_model.py`` defines the model, and ``factor_solver.py`` fits it to the mean and covariance
of complete rows. Rows with missing values are first completed by stochastic EM (expectation
maximization), which alternates between two steps:

E step: draw each missing value at random, from the model given the observed values of its row.
M step: fit the model to the completed rows.

The values are drawn, and not set to their expectation, because expectations lack the noise. They
would make the variances too small and the correlations too strong.
"""

from dataclasses import dataclass

import numpy as np

from pca2vae.data.preprocessing import chunks, mean_and_variance
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.models.common.factor_model import BLOCK_CELLS, FactorModel, posterior_codes
from pca2vae.models.common.factor_solver import (
    DEFAULT_ITERATIONS,
    Moments,
    largest_relative_change,
    solve_by_subspace_iteration,
    solve_factor_model,
    solve_without_spurious_factors,
)
from pca2vae.models.common.principal_factors import fit_principal_factors
from pca2vae.support.blas_threads import one_blas_thread
from pca2vae.support.cache import cached_per_array

EM_ITERATIONS = 15
# With at most this share of the values missing, the draws hardly move the model, and EM is short.
FEW_MISSING = 0.01
EM_ITERATIONS_IF_FEW_MISSING = 2
# If no feature lacks more than this share, EM converges fast. It then stops as soon as no noise
# variance changes by more than the tolerance. Elsewhere a small change may be slow progress.
MAX_MISSING_FOR_EARLY_STOP = 0.1
NOISE_TOLERANCE = 0.1
# Each M step starts from the noise of the one before, so it needs few iterations of the solver.
M_STEP_ITERATIONS = 3

# EM runs on about this many rows: a subsample of a large table, or copies of a small one.
EM_ROWS = 3000
# A wide table needs a larger subsample to estimate its covariance.
EM_ROWS_PER_FEATURE = 20
# The copies of a small table hold at most this many values, which bounds their cost.
MAX_COPIED_CELLS = 300_000

# The most factors of the model that imputes. A row's posterior costs up to k^3.
MAX_FACTORS = 64
# It also has at most one factor for this many rows, so that it cannot memorize them.
MIN_ROWS_PER_FACTOR = 4

# The solver's cost grows with the cube of the rows or of the features, whichever are fewer. Beyond
# this many of both, the fits that are repeated use principal components instead.
MAX_SOLVER_SIZE = 300
# Beyond this many of both, the other fits use subspace iteration.
MAX_EXACT_SIZE = 600

# Each step of the blockwise QR decomposition also redoes the (features, features) triangle of the
# step before. A block has at least this many rows for each feature, to keep that cheap.
QR_ROWS_PER_FEATURE = 4

# The least value of 1 - p for a level of frequency p, which keeps a division by it finite.
MIN_OTHER_LEVELS = 1e-6


@cached_per_array
@one_blas_thread()
def fit_factors_above_noise(X: np.ndarray, schema: Schema, k: int) -> FactorModel:
    """Fit ``k`` factors to ``X``, of shape (rows, features), in which NaN is a missing value.

    Each factor that the rows give no evidence for is left at zero.
    """
    rows, features = X.shape
    moments = _imputed_moments(X, schema)
    if features <= MAX_EXACT_SIZE:
        return solve_without_spurious_factors(moments, k)
    # Among so many features, one start is enough. Both solvers below start from too much noise,
    # so that a spare factor does not take up a column's.
    if rows <= MAX_EXACT_SIZE:
        return solve_factor_model(moments, k, initial_noise=moments.scale**2)
    return solve_by_subspace_iteration(moments, k)


@one_blas_thread()
def fit_factor_model_quickly(complete: np.ndarray, schema: Schema) -> FactorModel:
    """Fit a generous number of factors to complete rows, in time linear in rows and features."""
    statistics = _observed_statistics(complete, schema)
    return _refit(complete, statistics, _imputation_k(*complete.shape), DEFAULT_ITERATIONS)


@cached_per_array
def _imputed_moments(X: np.ndarray, schema: Schema) -> Moments:
    """The moments of ``X`` after imputation. They are cached, since they serve every k."""
    statistics = _observed_statistics(X, schema)
    return _moments(impute_em(X, schema), statistics)


@cached_per_array
@one_blas_thread()
def impute_em(X: np.ndarray, schema: Schema) -> np.ndarray:
    """The rows of ``X`` with each missing value drawn from a model fitted by stochastic EM.

    The result may have more rows than ``X``. A small table is repeated, with new draws in each
    copy, so that chance hardly affects what is fitted to it. A complete table is not copied.
    """
    if not np.isnan(X.sum()):
        return X
    rows, features = X.shape
    missing = np.isnan(X)
    statistics = _observed_statistics(X, schema)
    generator = np.random.default_rng(0)
    k = _imputation_k(rows, features)
    iterations = EM_ITERATIONS if missing.mean() > FEW_MISSING else EM_ITERATIONS_IF_FEW_MISSING

    copies = max(1, min(EM_ROWS // rows, MAX_COPIED_CELLS // X.size))
    sample = X[subsample(rows, max(EM_ROWS, EM_ROWS_PER_FEATURE * features))]
    sample = np.tile(sample, (copies, 1))

    # The first model is fitted with each missing value set to its feature's mean.
    observed_mean = np.nansum(X, axis=0) / np.maximum(1, rows - missing.sum(axis=0))
    imputed = np.where(np.isnan(sample), observed_mean, sample)
    model = _refit(imputed, statistics, k, M_STEP_ITERATIONS)
    converges_fast = missing.mean(axis=0).max() <= MAX_MISSING_FOR_EARLY_STOP
    for _ in range(iterations):
        imputed = _draw_missing_values(sample, model, statistics.varies, generator)  # E step
        noise = model.noise_variance
        model = _refit(imputed, statistics, k, M_STEP_ITERATIONS, noise)  # M step
        change = largest_relative_change(model.noise_variance, noise)
        if converges_fast and change <= NOISE_TOLERANCE:
            break
    return _draw_missing_values(np.tile(X, (copies, 1)), model, statistics.varies, generator)


def _imputation_k(rows: int, features: int) -> int:
    """The number of factors of the model that imputes.

    It is generous, since the solver leaves a needless factor at zero. A third of the dimensions is
    left over, from which to estimate the noise.
    """
    return max(1, min(MAX_FACTORS, 2 * features // 3, rows // MIN_ROWS_PER_FACTOR))


def _draw_missing_values(
    X: np.ndarray, model: FactorModel, varies: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """A copy of ``X`` with each NaN replaced by a draw from p(missing | observed)."""
    imputed = X.copy()
    noise_deviation = varies * np.sqrt(model.noise_variance)  # a constant feature gets no noise
    incomplete_rows = np.flatnonzero(np.isnan(X).any(axis=1))
    for block in chunks(len(incomplete_rows), X.shape[1], cells=BLOCK_CELLS):
        rows = incomplete_rows[block]
        incomplete = X[rows]
        positions, features = np.isnan(incomplete).nonzero()
        # z ~ p(z | observed), and x = W z + mean + noise.
        z = posterior_codes(incomplete, model, generator)
        expected = (z @ model.loadings)[positions, features] + model.mean[features]
        noise = noise_deviation[features] * generator.standard_normal(len(features))
        imputed[rows[positions], features] = expected + noise
    return imputed


@dataclass(frozen=True)
class _ObservedStatistics:
    """What is measured once, on the observed values alone, and stays fixed during EM.

    If the scale came from imputed values too, the noise drawn for a rare level would increase its
    scale, the larger scale would increase its noise, and so on.
    """

    varies: np.ndarray  # (features,): False for a constant feature
    scale: np.ndarray  # this and the next two are described in Moments
    column_of_feature: np.ndarray
    effective_rows: float


@cached_per_array
def _observed_statistics(X: np.ndarray, schema: Schema) -> _ObservedStatistics:
    rows, features = X.shape
    mean, variance = mean_and_variance(X, rounding=0)
    varies = variance > 0
    squared_scale = np.where(varies, variance, 1)  # a constant feature keeps the scale 1

    if schema.levels:
        # A level of frequency p has variance p (1 - p), and its squared scale is to be p.
        # It is `high` where present and `low` elsewhere, so 1 - p = (high - mean) / (high - low).
        is_level = schema.is_one_hot & varies
        low = np.nanmin(X[:, is_level], axis=0)
        high = np.nanmax(X[:, is_level], axis=0)
        other_levels = (high - mean[is_level]) / (high - low)
        squared_scale[is_level] /= other_levels.clip(MIN_OTHER_LEVELS, 1)

    observed_rows = rows - np.count_nonzero(np.isnan(X)) / features
    return _ObservedStatistics(
        varies=varies,
        scale=np.sqrt(squared_scale),
        column_of_feature=column_of_each_feature(schema, features),
        effective_rows=max(2, observed_rows),  # a variance needs two rows
    )


def _refit(
    complete: np.ndarray,
    statistics: _ObservedStatistics,
    k: int,
    iterations: int,
    initial_noise: np.ndarray | None = None,
) -> FactorModel:
    """One of many fits to complete rows: by the solver or, if that is slow, by components."""
    if min(complete.shape) > MAX_SOLVER_SIZE:
        model = fit_principal_factors(complete, statistics.scale, k)
    else:
        model = solve_factor_model(_moments(complete, statistics), k, initial_noise, iterations)
    return model.without_unused_factors()


def _moments(complete: np.ndarray, statistics: _ObservedStatistics) -> Moments:
    """The mean and the standardized covariance of rows that have no missing values."""
    mean = complete.mean(axis=0, dtype=np.float64)
    # S = D^T D / N = (R / sqrt(N))^T (R / sqrt(N))
    root = _triangular_root(complete, mean)
    root /= len(complete) ** 0.5
    root /= statistics.scale
    root *= statistics.varies
    return Moments(
        mean=mean,
        scale=statistics.scale,
        covariance_root=root,
        column_of_feature=statistics.column_of_feature,
        effective_rows=statistics.effective_rows,
    )


def _triangular_root(X: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """A matrix R with R^T R = D^T D, where D = X - mean, of shape (at most features, features).

    It is the triangle of D = Q R, which is found a block of rows at a time.
    """
    rows, features = X.shape
    root = np.empty((0, features))
    for block in chunks(rows, features, cells=max(BLOCK_CELLS, QR_ROWS_PER_FEATURE * features**2)):
        root = np.vstack([root, X[block] - mean])
        if len(root) > features:
            root = np.asarray(np.linalg.qr(root, mode="r"))
    return root


def column_of_each_feature(schema: Schema, features: int) -> np.ndarray:
    """The number of the column to which each feature belongs, of shape (features,).

    A number, a category of three levels and another number give [0, 1, 1, 1, 2].
    """
    columns = len(schema.levels) if schema.levels else features
    return schema.repeat_per_feature(np.arange(columns))
