"""Section 4.5: a linear autoencoder reaches PCA's error and subspace, though not its axes."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.linalg import subspace_angles

from pca2vae.models.common.base import Model
from pca2vae.paper.studies import common
from pca2vae.plots import style


def directions(model: Model) -> np.ndarray:
    """What each unit of the code adds to the output: (features, k)."""
    k = model.n_components_
    return (model.inverse_transform(np.eye(k)) - model.inverse_transform(np.zeros((1, k)))).T


def angles(rows: pd.DataFrame) -> pd.DataFrame:
    """A row per K and principal angle, the smallest first."""
    found = []
    for k, own in rows.groupby("k"):
        fits = {row.model: row for row in own.itertuples()}
        pca, linear = (directions(common.model("linear", fits[name])) for name in ("pca", "ae"))
        cosines = np.abs(pca.T @ linear / np.linalg.norm(linear, axis=0))
        columns = {
            "k": k,
            "mse": fits["ae"].mse,
            "pca_mse": fits["pca"].mse,
            "angle": np.arange(1, k + 1),
            "degrees": np.degrees(subspace_angles(pca, linear))[::-1],
            "degrees_to_nearest_axis": np.sort(
                np.degrees(np.arccos(cosines.max(axis=0).clip(0, 1)))
            ),
        }
        found.append(pd.DataFrame(columns))
    return pd.concat(found)


def figure(table: pd.DataFrame) -> Figure:
    drawn = style.figure(2.7)
    panels = drawn.subplots(1, table.k.nunique(), sharey=True, squeeze=False)[0]
    for axes, (k, own) in zip(panels, table.groupby("k"), strict=True):
        look = style.look("ae")
        axes.plot(own.angle, own.degrees, label="principal angles between the subspaces", **look)
        label = "from each decoder column to the nearest principal axis"
        axes.plot(own.angle, own.degrees_to_nearest_axis, "--", mfc="white", label=label, **look)
        axes.set_title(f"K={k}: MSE {own.mse.iloc[0]:.4f}, PCA {own.pca_mse.iloc[0]:.4f}")
        axes.set(xlabel="angle, smallest first", ylabel="degrees", xticks=own.angle)
        axes.label_outer()
    style.log_y(panels[0])
    drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return drawn


if __name__ == "__main__":
    table = angles(common.fits("linear"))
    common.write("linear", table, figure(table))
