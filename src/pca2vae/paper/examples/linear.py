"""The PCA examples of sections 3.9.1 and 3.9.2, computed with this package's PCA.

The paper has a column per sample and our arrays have a row, so matrices are transposed for print.
"""

from typing import Any, NamedTuple

import numpy as np

from pca2vae.models.pca import PCA
from pca2vae.paper.examples.steps import Step, Worksheet


class AxisMatching(NamedTuple):
    """The paper's i-th eigenvector is ``signs[i] * pca.components_[order[i]]``."""

    order: np.ndarray
    signs: np.ndarray


def pca_steps(inputs: dict[str, Any], printed: dict[str, Any]) -> list[Step]:
    """Find the principal axes, then project onto each axis alone and reconstruct from it."""
    X = np.array(inputs["X"], dtype=float).T  # (samples, features)
    pca = PCA(X.shape[1], solver="covariance").fit(X)
    matching = _match_axes(pca, printed)

    sheet = Worksheet("Forward: the axes")
    _add_axes(sheet, pca, X, matching)
    _add_explained_variance(sheet, pca, matching, printed)
    _add_reconstructions(sheet, pca, X, matching)
    return sheet.steps


def _match_axes(pca: PCA, printed: dict[str, Any]) -> AxisMatching:
    """Pair each of the paper's eigenvectors with ours, since order and sign are conventions."""
    paper_axes = np.array(printed["eigenvectors"], dtype=float).T
    cosines = paper_axes @ pca.components_.T  # (the paper's axes, our axes)
    order = np.abs(cosines).argmax(axis=1)
    signs = np.sign(cosines[np.arange(len(order)), order])
    return AxisMatching(order, signs)


def _add_axes(sheet: Worksheet, pca: PCA, X: np.ndarray, matching: AxisMatching) -> None:
    sheet.add("mean", "mean of the samples", pca.mean_)
    sheet.add("centered", "D = X - mean", (X - pca.mean_).T)
    # covariance = V diag(lambda) V^T
    covariance = (pca.components_.T * pca.explained_variance_) @ pca.components_
    sheet.add("covariance", "D D^T / (N - 1)", covariance)
    sheet.add("eigenvalue_matrix", "lambda", np.diag(pca.explained_variance_[matching.order]))
    sheet.add(
        "eigenvectors", "V, a column each", pca.components_[matching.order].T * matching.signs
    )


def _add_explained_variance(
    sheet: Worksheet, pca: PCA, matching: AxisMatching, printed: dict[str, Any]
) -> None:
    percents = 100 * pca.explained_variance_ratio_[matching.order]
    rounded_eigenvalues = np.diag(np.array(printed["eigenvalue_matrix"], dtype=float))
    percents_from_rounded = 100 * rounded_eigenvalues / rounded_eigenvalues.sum()
    for index, percent in enumerate(percents):
        number = index + 1
        sheet.add(
            f"explained_percent_v{number}",
            f"100 lambda{number} / sum",
            percent,
            from_rounded=percents_from_rounded[index],
        )
    if len(percents) > 3:
        sheet.add("explained_percent_v1_to_v3", "the first three together", percents[:3].sum())


def _add_reconstructions(sheet: Worksheet, pca: PCA, X: np.ndarray, matching: AxisMatching) -> None:
    codes = pca.transform(X)
    for index, axis in enumerate(matching.order):
        codes_on_axis = np.zeros_like(codes)
        codes_on_axis[:, axis] = codes[:, axis]
        X_hat = pca.inverse_transform(codes_on_axis)
        squared_errors = np.square(X - X_hat).sum(axis=1)

        v = f"v{index + 1}"
        sheet.heading = f"Onto {v} alone, and back"
        sheet.add(f"projection_{v}", f"z = {v}^T D", matching.signs[index] * codes[:, axis])
        sheet.add(f"reconstruction_{v}", f"X_hat = {v} z + mean", X_hat.T)
        sheet.add(f"residual_{v}", "X - X_hat", (X - X_hat).T)
        sheet.add(f"sse_first_sample_{v}", "||x1 - x1_hat||^2", squared_errors[0])
        sheet.add(f"sse_total_{v}", "sum of ||x - x_hat||^2", squared_errors.sum())
