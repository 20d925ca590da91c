"""The angles between a linear autoencoder's decoder and PCA's axes."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import subspace_angles

from pca2vae.experiments import results
from pca2vae.models.common.base import Model
from pca2vae.models.pca import PCA
from pca2vae.paper.studies.fitting import fitted_models


def decoder_matrix(model: Model) -> np.ndarray:
    """The matrix W of a linear decoder x_hat = W z + b: (features, k)."""
    k = model.n_components_
    bias = model.inverse_transform(np.zeros((1, k)))
    return (model.inverse_transform(np.eye(k)) - bias).T


def principal_angles(pca_axes: np.ndarray, decoder: np.ndarray) -> np.ndarray:
    """The K angles in degrees between the two column spaces, the smallest first."""
    return np.degrees(subspace_angles(pca_axes, decoder))[::-1]


def angles_to_nearest_axis(pca_axes: np.ndarray, decoder: np.ndarray) -> np.ndarray:
    """The degrees from each decoder column to its nearest principal axis, the smallest first."""
    cosines = np.abs(pca_axes.T @ decoder / np.linalg.norm(decoder, axis=0))  # (axes, columns)
    largest_cosines = cosines.max(axis=0).clip(0, 1)  # rounding may take a cosine above 1
    return np.sort(np.degrees(np.arccos(largest_cosines)))


def main(job: Path) -> None:
    """Write the job's angles.csv: both kinds of angle, with K rows for each K."""
    tables = []
    for fit, scaled_model in fitted_models(job):
        X = scaled_model.data.train.X
        pca = PCA(fit.k).fit(X)
        pca_axes = decoder_matrix(pca)
        decoder = decoder_matrix(scaled_model.model)
        columns = {
            "k": fit.k,
            "mse": fit.mse,
            "pca_mse": -pca.score(X),
            "angle": np.arange(1, fit.k + 1),
            "degrees": principal_angles(pca_axes, decoder),
            "degrees_to_nearest_axis": angles_to_nearest_axis(pca_axes, decoder),
        }
        tables.append(pd.DataFrame(columns))
    results.write_csv(job / "angles.csv", pd.concat(tables))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
