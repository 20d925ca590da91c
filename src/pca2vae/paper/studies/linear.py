"""Section 4.5: a linear autoencoder reaches PCA's error and subspace, though not its axes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.linalg import subspace_angles

from pca2vae.models.common.base import Model
from pca2vae.paper.studies import common
from pca2vae.plots import style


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


def angle_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Both kinds of angle between PCA and the linear AE, with K rows for each K."""
    tables = []
    for k, fits_at_k in fits.groupby("k"):
        by_model = {fit.model: fit for fit in fits_at_k.itertuples()}
        pca_axes = decoder_matrix(common.load_model("linear", by_model["pca"]))
        decoder = decoder_matrix(common.load_model("linear", by_model["ae"]))
        columns = {
            "k": k,
            "mse": by_model["ae"].mse,
            "pca_mse": by_model["pca"].mse,
            "angle": np.arange(1, k + 1),
            "degrees": principal_angles(pca_axes, decoder),
            "degrees_to_nearest_axis": angles_to_nearest_axis(pca_axes, decoder),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)


def plot_angles(table: pd.DataFrame) -> Figure:
    """Both kinds of angle on a logarithmic axis, with a panel per K."""
    figure = style.figure(height=2.7)
    panels = figure.subplots(1, table.k.nunique(), sharey=True, squeeze=False)[0]
    for axes, (k, angles) in zip(panels, table.groupby("k"), strict=True):
        _draw_angles(axes, k, angles)
    style.log_y(panels[0])
    common.add_legend_below(figure, panels[0], columns=2)
    return figure


def _draw_angles(axes: Axes, k: int, angles: pd.DataFrame) -> None:
    axes.plot(
        angles.angle,
        angles.degrees,
        label="principal angles between the subspaces",
        **style.model_style("ae"),
    )
    axes.plot(
        angles.angle,
        angles.degrees_to_nearest_axis,
        linestyle="--",
        markerfacecolor="white",
        label="from each decoder column to the nearest principal axis",
        **style.model_style("ae"),
    )
    axes.set_title(f"K={k}: MSE {angles.mse.iloc[0]:.4f}, PCA {angles.pca_mse.iloc[0]:.4f}")
    axes.set(xlabel="angle, smallest first", ylabel="degrees", xticks=angles.angle)
    axes.label_outer()


def main() -> None:
    """Write linear.csv and linear.png."""
    table = angle_table(common.read_fits("linear"))
    common.write_table("linear", table)
    common.write_figure("linear", plot_angles(table))


if __name__ == "__main__":
    main()
