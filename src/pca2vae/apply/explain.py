"""What a model's code stands for, and how much of the data it holds."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import euclidean_distances

from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed
from pca2vae.models.ppca import FactorAnalysis

# The rows are decoded once for each component. These limits on the values decoded in all keep
# that quick, by taking fewer rows where K or the images are large.
MAX_DECODED_LINEAR = 2e7
MAX_DECODED_NETWORK = 5e6
MIN_ROWS = 100  # whatever those limits say, since fewer rows estimate a variance poorly
LOADING_ROWS = 50  # a decoder's slope is averaged over this many codes,
LOADING_IMAGES = 20  # or over this many for images, which are slower to decode

VARIMAX_ITERATIONS = 200
VARIMAX_TOLERANCE = 1e-7  # it stops once its criterion rises by less than this share
MIN_CODE_VARIANCE = 1e-12  # of the largest. A direction of the code with less is not in use

N_NEIGHBOURS = 10
MIN_ROWS_FOR_NEIGHBOURS = 3 * N_NEIGHBOURS  # with fewer, most are neighbours whatever the code
MAX_ROWS_FOR_NEIGHBOURS = 5000
MAX_QUERIES = 500
TIE_TOLERANCE = 1e-6


class ComponentSummary(NamedTuple):
    """Tables that describe a fitted model's components."""

    #: By feature and component: how far the standardized feature moves when the component moves
    #: by one standard deviation. For PCA these are the loadings. For a network it is the root mean
    #: square over the rows, with the sign of the mean.
    loadings: pd.DataFrame
    #: By component: the share of the variance that it adds to those before it.
    variance: pd.DataFrame
    #: By column: the code's error on it, the share of its variance that the code explains, and
    #: whether it is kept beside the code.
    columns: pd.DataFrame
    #: By feature and factor: the loadings after a varimax rotation, and under ``leads_on`` the
    #: factor on which the feature has its largest. Each factor's leading features come together,
    #: the strongest first. None for images.
    rotated: pd.DataFrame | None


def explain_components(scaled_model: ScaledModel) -> ComponentSummary:
    """Compute the loadings and the explained variance from a sample of the training rows."""
    schema = scaled_model.data.schema
    X = _sample_of_training_rows(scaled_model)
    codes = scaled_model.encode(X)

    k = scaled_model.model.n_components_
    component_names = pd.Index([f"z{number}" for number in range(1, k + 1)], name="component")
    if schema.columns:
        feature_names = schema.feature_names
        column_names = list(schema.columns)
    else:
        feature_names = [f"pixel {number}" for number in range(1, X.shape[1] + 1)]
        column_names = feature_names

    loadings = pd.DataFrame(
        _loadings(scaled_model, codes), index=feature_names, columns=list(component_names)
    )
    cumulative = _cumulative_explained_variance(scaled_model, X, codes)
    variance = pd.DataFrame(
        {"variance_explained": np.diff(cumulative, prepend=0), "cumulative": cumulative},
        index=component_names,
    )
    columns = pd.DataFrame(_scores_by_column(scaled_model, X, codes), index=column_names)
    columns["kept"] = np.isin(range(len(columns)), scaled_model.data.preprocessing.kept)
    rotated = None if schema.image_shape else _rotated_loadings(scaled_model, X, codes)
    return ComponentSummary(
        loadings.rename_axis("column"), variance, columns.rename_axis("column"), rotated
    )


def _sample_of_training_rows(scaled_model: ScaledModel) -> np.ndarray:
    X = scaled_model.data.train.X
    max_decoded = MAX_DECODED_NETWORK if scaled_model.model._is_network else MAX_DECODED_LINEAR
    decoded_per_row = scaled_model.model.n_components_ * X.shape[1]
    n_rows = max(MIN_ROWS, int(max_decoded / decoded_per_row))
    return X[subsample(len(X), n_rows)]


def _loadings(scaled_model: ScaledModel, codes: np.ndarray) -> np.ndarray:
    """The decoder's slope along each component, per standard deviation: (features, k)."""
    half_steps = np.diag(codes.std(axis=0) / 2)  # row j moves component j alone
    n_codes = LOADING_IMAGES if scaled_model.data.schema.image_shape else LOADING_ROWS
    z = codes[subsample(len(codes), n_codes)]
    loadings = []
    for half_step in half_steps:
        # a central difference: decode(z + std / 2) - decode(z - std / 2)
        change = scaled_model.decode(z + half_step) - scaled_model.decode(z - half_step)
        root_mean_square = np.sqrt(np.square(change).mean(axis=0))
        loadings.append(np.sign(change.mean(axis=0)) * root_mean_square)
    return np.transpose(loadings)


def _rotated_loadings(scaled_model: ScaledModel, X: np.ndarray, codes: np.ndarray) -> pd.DataFrame:
    """Other axes for the same code, along which each feature loads on few factors."""
    if isinstance(scaled_model.model, FactorAnalysis):
        loadings = scaled_model.model.components_.T
    else:
        loadings = _covariance_with_whitened_code(X, codes)
    is_coded = ~scaled_model.data.preprocessing.is_kept
    rotated = varimax(loadings[is_coded][:, loadings.any(axis=0)])
    table = pd.DataFrame(
        rotated,
        index=pd.Index(scaled_model.data.schema.feature_names, name="column")[is_coded],
        columns=[f"f{number + 1}" for number in range(rotated.shape[1])],
    )
    if table.empty:  # the code holds nothing
        return table.iloc[:0].assign(leads_on="")
    sizes = np.abs(rotated)
    table["leads_on"] = table.columns[sizes.argmax(axis=1)]
    return table.iloc[np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))]


def _covariance_with_whitened_code(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """(features, directions in use). For PCA these are its loadings, and they suit any code."""
    # The left singular vectors are the code's directions, uncorrelated and of equal length.
    directions, lengths, _ = np.linalg.svd(codes - codes.mean(axis=0), full_matrices=False)
    whitened = directions[:, lengths**2 > MIN_CODE_VARIANCE * lengths[0] ** 2] * np.sqrt(len(X))
    n_observed = np.count_nonzero(~np.isnan(X), axis=0).clip(min=1)
    return np.nan_to_num(X).T @ whitened / n_observed[:, None]


def varimax(loadings: np.ndarray) -> np.ndarray:
    """Rotate (features, k) loadings so that their squares vary most within each factor.

    That is Kaiser's criterion. The strongest factor comes first, and large loadings are positive.
    """
    rotated = loadings
    criterion = 0.0
    for _ in range(VARIMAX_ITERATIONS if loadings.size else 0):
        # The best rotation is the orthogonal matrix nearest to the criterion's gradient.
        gradient = loadings.T @ (rotated * (rotated**2 - (rotated**2).mean(axis=0)))
        left, singular_values, right = np.linalg.svd(gradient)
        rotated = loadings @ (left @ right)
        if singular_values.sum() <= (1 + VARIMAX_TOLERANCE) * criterion:
            break
        criterion = singular_values.sum()
    rotated = rotated[:, np.argsort(-np.square(rotated).sum(axis=0))]
    return rotated * np.where((rotated**3).sum(axis=0) < 0, -1, 1)


def _cumulative_explained_variance(
    scaled_model: ScaledModel, X: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """The share that the first 1, 2, ... components explain, with the rest at their mean: (k,)."""
    k = codes.shape[1]
    mean_code = codes.mean(axis=0)
    residual_squares = []
    for n_kept in range(1, k + 1):
        truncated_codes = np.where(np.arange(k) < n_kept, codes, mean_code)
        residual_squares.append(np.nansum(scaled_model.cell_errors(X, truncated_codes)))
    total_squares = np.nansum(np.square(X, dtype=np.float64))  # X is centred
    return 1 - np.array(residual_squares) / total_squares


def _scores_by_column(
    scaled_model: ScaledModel, X: np.ndarray, codes: np.ndarray
) -> dict[str, np.ndarray]:
    """Each column's mean squared error and explained variance, which is NaN if it is constant."""
    mse = mean_of_observed(scaled_model.cell_errors(X, codes), axis=0)
    squares = scaled_model.data.schema.sum_per_column(np.square(X, dtype=np.float64))
    variance = mean_of_observed(squares, axis=0)
    variance[variance == 0] = np.nan
    return {"mse": mse, "variance_explained": 1 - mse / variance}


def weakly_held_columns(scaled_model: ScaledModel) -> tuple[int, ...]:
    """The columns of whose variance the code reconstructs less than half. Only a table has any."""
    if not (scaled_model.data.schema.is_table and scaled_model.model.can_decode):
        return ()
    X = scaled_model.data.train.X
    X = X[subsample(len(X), max(MIN_ROWS, int(MAX_DECODED_NETWORK / X.shape[1])))]
    explained = _scores_by_column(scaled_model, X, scaled_model.encode(X))["variance_explained"]
    return tuple(np.flatnonzero(explained < 0.5).tolist())


def share_of_neighbours_kept(scaled_model: ScaledModel) -> float | None:
    """The share of a row's ten nearest codes that are among its ten nearest rows (recall at 10).

    The code has the kept columns beside it, standardized. None unless it is a table of some rows.
    """
    X = scaled_model.data.train.X
    if not scaled_model.data.schema.is_table or len(X) < MIN_ROWS_FOR_NEIGHBOURS:
        return None
    X = X[subsample(len(X), MAX_ROWS_FOR_NEIGHBOURS)]
    reduced = np.hstack([scaled_model.encode(X), X[:, scaled_model.data.preprocessing.is_kept]])
    queries = subsample(len(X), MAX_QUERIES)

    def squared_distances(points: np.ndarray) -> np.ndarray:
        points = np.nan_to_num(points).astype(np.float64)
        distances = euclidean_distances(points[queries], points, squared=True)
        distances[np.arange(len(queries)), queries] = np.inf  # no row is its own neighbour
        return distances

    between_rows = squared_distances(X)
    found = np.argpartition(squared_distances(reduced), N_NEIGHBOURS, axis=1)[:, :N_NEIGHBOURS]
    radius = np.partition(between_rows, N_NEIGHBOURS - 1, axis=1)[:, [N_NEIGHBOURS - 1]]
    # A row that ties with the tenth nearest counts as one of the ten.
    is_kept = np.take_along_axis(between_rows, found, axis=1) <= radius + TIE_TOLERANCE
    return float(is_kept.mean())
