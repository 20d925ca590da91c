"""The PCA examples of sections 3.9.1 and 3.9.2, computed with this package's PCA.

The paper has a column per sample and our arrays have a row, so matrices are transposed for print.
"""

from typing import Any, NamedTuple

import numpy as np

from pca2vae.models.pca import PCA
from pca2vae.paper.examples.steps import MAX_VALUES_WORKED_WHOLE, Step, Worksheet, put_in


class AxisMatching(NamedTuple):
    """The paper's i-th eigenvector is ``signs[i] * pca.components_[order[i]]``."""

    order: np.ndarray
    signs: np.ndarray


def pca_steps(inputs: dict[str, Any], printed: dict[str, Any]) -> list[Step]:
    """Find the principal axes, then project onto each axis alone and reconstruct from it."""
    X = np.array(inputs["X"], dtype=float).T  # (samples, features)
    pca = PCA(X.shape[1], solver="covariance").fit(X)
    matching = _match_axes(pca, printed)

    sheet = Worksheet("The axes", inputs={})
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
    samples = len(X)
    terms = X if X.shape[1] <= MAX_VALUES_WORKED_WHOLE else X[:, 0]
    sums = " + ".join(put_in("{}", term) for term in terms)
    sheet.add_worked("mean", "(x1 + ... + xN) / N", f"({sums}) / {samples}", pca.mean_)

    centered = (X - pca.mean_).T  # (features, samples)
    working = put_in("{} - {}", X[0, 0], pca.mean_[0])
    sheet.add_worked("centered", "D = X - mean", working, centered)

    # Sigma = V diag(lambda) V^T
    covariance = (pca.components_.T * pca.explained_variance_) @ pca.components_
    working = put_in("||{}||^2 / ({} - 1)", centered[0], samples)
    sheet.add_worked("covariance", "Sigma = D D^T / (N - 1)", working, covariance)

    # An eigensolver finds both at once, so each working shows that its result fits the equation.
    eigenvalues = pca.explained_variance_[matching.order]
    axes = pca.components_[matching.order] * matching.signs[:, None]
    sheet.add_worked(
        "eigenvalue_matrix",
        "each lambda solves Sigma v = lambda v, so lambda = v · (Sigma v)",
        put_in("{} · {}", axes[0], covariance @ axes[0]),
        np.diag(eigenvalues),
    )
    sheet.add_worked(
        "eigenvectors",
        "each column v has length 1, and v = Sigma v / lambda",
        put_in("{} / {}", covariance[0] @ axes[0], eigenvalues[0]),
        axes.T,
    )


def _add_explained_variance(
    sheet: Worksheet, pca: PCA, matching: AxisMatching, printed: dict[str, Any]
) -> None:
    eigenvalues = pca.explained_variance_[matching.order]
    total = " + ".join(put_in("{}", eigenvalue) for eigenvalue in eigenvalues)
    percents = 100 * pca.explained_variance_ratio_[matching.order]
    rounded_eigenvalues = np.diag(np.array(printed["eigenvalue_matrix"], dtype=float))
    percents_from_rounded = 100 * rounded_eigenvalues / rounded_eigenvalues.sum()
    for index, percent in enumerate(percents):
        number = index + 1
        sheet.add_worked(
            f"explained_percent_v{number}",
            f"100 * lambda{number} / (the sum of the lambdas)",
            put_in(f"100 * {{}} / ({total})", eigenvalues[index]),
            percent,
            from_rounded=percents_from_rounded[index],
        )
    if len(percents) > 3:
        template = "{explained_percent_v1} + {explained_percent_v2} + {explained_percent_v3}"
        sheet.add("explained_percent_v1_to_v3", template, percents[:3].sum())


def _add_reconstructions(sheet: Worksheet, pca: PCA, X: np.ndarray, matching: AxisMatching) -> None:
    codes = pca.transform(X)
    for index, axis in enumerate(matching.order):
        codes_on_axis = np.zeros_like(codes)
        codes_on_axis[:, axis] = codes[:, axis]
        X_hat = pca.inverse_transform(codes_on_axis)
        residuals = X - X_hat
        squared_errors = np.square(residuals).sum(axis=1)
        direction = matching.signs[index] * pca.components_[axis]
        z = matching.signs[index] * codes[:, axis]

        v = f"v{index + 1}"
        sheet.heading = f"Onto {v} alone, and back"
        working = put_in("{} · {}", direction, X[0] - pca.mean_)
        sheet.add_worked(f"projection_{v}", f"z = {v}^T D", working, z)
        working = put_in("{} * {} + {}", direction[0], z[0], pca.mean_[0])
        sheet.add_worked(f"reconstruction_{v}", f"X_hat = {v} z + mean", working, X_hat.T)
        working = put_in("{} - {}", X[0, 0], X_hat[0, 0])
        sheet.add_worked(f"residual_{v}", "X - X_hat", working, residuals.T)
        working = put_in("||{}||^2", residuals[0])
        sheet.add_worked(f"sse_first_sample_{v}", "||x1 - x1_hat||^2", working, squared_errors[0])
        working = " + ".join(put_in("{}", error) for error in squared_errors)
        formula = "the sum over the samples of ||x - x_hat||^2"
        sheet.add_worked(f"sse_total_{v}", formula, working, squared_errors.sum())
