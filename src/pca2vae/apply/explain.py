"""What each component of a latent code stands for, computed in the same way for any decoder."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed

# The rows are decoded once for each component. These limits on the values decoded in all keep
# that quick, by taking fewer rows where K or the images are large.
MAX_DECODED_LINEAR = 2e8
MAX_DECODED_NETWORK = 5e6
MIN_ROWS = 100  # whatever those limits say, since fewer rows estimate a variance poorly
LOADING_ROWS = 50  # a decoder's slope is averaged over this many codes,
LOADING_IMAGES = 20  # or over this many for images, which are slower to decode


@dataclass(frozen=True)
class ComponentSummary:
    """Three tables that describe a fitted model's components."""

    #: By feature and component: how far the standardized feature moves when the component moves
    #: by one standard deviation. For PCA these are the loadings. For a network it is the root mean
    #: square over the rows, with the sign of the mean.
    loadings: pd.DataFrame
    #: By component: the share of the variance that it adds to those before it.
    variance: pd.DataFrame
    #: By column: its reconstruction error, and the share of its variance that is explained.
    columns: pd.DataFrame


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
    return ComponentSummary(loadings.rename_axis("column"), variance, columns.rename_axis("column"))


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
