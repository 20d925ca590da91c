"""Sections 3.9.1 and 3.9.2, through the product's PCA."""

from typing import Any

import numpy as np

from pca2vae.models.pca import PCA
from pca2vae.paper.examples.steps import Sheet, Step


def pca_steps(inputs: dict[str, Any], printed: dict[str, Any]) -> list[Step]:
    X = np.array(inputs["X"], dtype=float).T
    features = X.shape[1]
    pca = PCA(features, solver="covariance").fit(X)
    # An eigenvector's sign and number are conventions. Take the paper's, so that values compare.
    theirs = np.array(printed["eigenvectors"], dtype=float).T
    overlap = theirs @ pca.components_.T
    order = np.abs(overlap).argmax(axis=1)
    signs = np.sign(overlap[np.arange(features), order])

    sheet = Sheet()
    sheet.part = "Forward: the axes"
    sheet.note("mean", "mean of the samples", pca.mean_)
    sheet.note("centered", "D = X - mean", (X - pca.mean_).T)
    covariance = pca.components_.T * pca.explained_variance_ @ pca.components_
    sheet.note("covariance", "D D^T / (N - 1)", covariance)
    sheet.note("eigenvalue_matrix", "lambda", np.diag(pca.explained_variance_[order]))
    sheet.note("eigenvectors", "V, a column each", pca.components_[order].T * signs)
    percent = 100 * pca.explained_variance_ratio_[order]
    rounded = np.diag(np.array(printed["eigenvalue_matrix"], dtype=float))
    for number, share in enumerate(percent, start=1):
        formula, theirs = f"100 lambda{number} / sum", 100 * rounded[number - 1] / rounded.sum()
        sheet.note(f"explained_percent_v{number}", formula, share, theirs)
    if features > 3:
        sheet.note("explained_percent_v1_to_v3", "the first three together", percent[:3].sum())

    scores = pca.transform(X)
    for number, (axis, sign) in enumerate(zip(order, signs, strict=True), start=1):
        v = f"v{number}"
        sheet.part = f"Onto {v} alone, and back"
        rebuilt = pca.inverse_transform(scores * (np.arange(features) == axis))
        errors = np.square(X - rebuilt).sum(axis=1)
        sheet.note(f"projection_{v}", f"z = {v}^T D", sign * scores[:, axis])
        sheet.note(f"reconstruction_{v}", f"X_hat = {v} z + mean", rebuilt.T)
        sheet.note(f"residual_{v}", "X - X_hat", (X - rebuilt).T)
        sheet.note(f"sse_first_sample_{v}", "||x1 - x1_hat||^2", errors[0])
        sheet.note(f"sse_total_{v}", "sum of ||x - x_hat||^2", errors.sum())
    return sheet.steps
