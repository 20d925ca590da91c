"""Figure 5: the samples of section 3.9.1, projected onto each of their two principal axes.

Usage: ``python -m pca2vae.paper.figure5 [FILE]``
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pca2vae.models.pca import PCA
from pca2vae.paper.examples.check import load_example
from pca2vae.plots import names, style


@style.styled()
def plot_projections(X: np.ndarray) -> Figure:
    """A panel per principal axis of ``X``, (samples, 2), with each sample's error as a line."""
    pca = PCA(2).fit(X)
    colour = names.model_style("pca")["color"]
    figure = style.figure(height=3)
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for number, (axes, v) in enumerate(zip(panels, pca.components_, strict=True), start=1):
        # x_hat = v v^T (x - mean) + mean
        X_hat = np.outer((X - pca.mean_) @ v, v) + pca.mean_
        axes.axline(pca.mean_, pca.mean_ + v, color=colour, label="principal axis")
        for x, x_hat in zip(X, X_hat, strict=True):
            axes.plot(*np.transpose([x, x_hat]), ":", color="grey")
        axes.plot(*X.T, "*", color="black", markersize=7, label="sample")
        axes.plot(*X_hat.T, "o", color=colour, label="its reconstruction")
        error = np.square(X - X_hat).sum()
        axes.set(title=f"PC{number} alone: squared error {error:.2f}", aspect="equal")
        axes.set(xlabel="first feature", ylabel="second feature")
        axes.label_outer()
    panels[0].legend()
    return figure


def main(path: str = "figure5.png") -> None:
    """Write the figure."""
    X = np.array(load_example("pca-2d")["inputs"]["X"], dtype=float).T
    style.save(plot_projections(X), Path(path))
    print(f"Wrote {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
