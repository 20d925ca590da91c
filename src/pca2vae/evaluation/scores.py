"""The numbers that a fitted model earns on each split."""

from typing import Any

import numpy as np

from pca2vae.data.prepared import Prepared
from pca2vae.data.split import thinned
from pca2vae.errors import UserError
from pca2vae.evaluation import latent
from pca2vae.evaluation.view import View
from pca2vae.models.common.base import Model

ACTIVE_VARIANCE = 0.01  # a VAE's unit is active where its posterior mean varies more than this


def score(model: Model, data: Prepared) -> tuple[list[dict[str, Any]], np.ndarray]:
    """A row of scores for each split, and the error of each row of the split that counts."""
    view, train = View(model, data), data.train
    codes = {split: view.encode(part.X) for split, part in data.parts.items()}
    rows, errors = [], {}
    for split, part in data.parts.items():
        if np.isfinite(codes[split]).all():
            errors[split] = view.row_errors(part.X, codes[split])
        if split not in errors or not np.isfinite(errors[split]).all():
            raise UserError(f"A {split} row overflows the model. Look for extreme values.")
        row: dict[str, Any] = {
            "split": split,
            "mse": errors[split].mean(),
            "rows": len(part.X),
            # The training mean is 0 in these units.
            "mse_of_mean": np.einsum("ij,ij->i", part.X, part.X).mean(dtype=np.float64)
            / part.X.shape[1],
            "trustworthiness": latent.trust(part.X, codes[split]),
        }
        if part.labels is not None and train.labels is not None:
            test = (codes[split], part.labels) if split == "test" else None
            known = thinned(len(train.X), 5 * latent.MOST_ROWS)
            reference = (codes["train"][known], train.labels[known])
            row["nn_accuracy"] = latent.neighbour_accuracy(*reference, test)
            row["silhouette"] = latent.silhouette(codes[split], part.labels)
        if hasattr(model, "posterior"):
            row |= _posterior_scores(view, part.X, *model.posterior(view.input(part.X)))
        rows.append(row)
    return rows, errors[data.scored]


def _posterior_scores(
    view: View, X: np.ndarray, mean: np.ndarray, log_var: np.ndarray
) -> dict[str, Any]:
    with np.errstate(over="ignore"):
        variance = np.exp(log_var, dtype=np.float64)
        noise = np.random.default_rng(0).standard_normal(mean.shape)
        drawn = (mean + np.sqrt(variance) * noise).astype(np.float32)
    return {
        "kl": 0.5 * (np.square(mean, dtype=np.float64) + variance - log_var - 1).sum(axis=1).mean(),
        "active_units": int((mean.var(axis=0) > ACTIVE_VARIANCE).sum()),
        # A row far outside the training data can get a variance that float32 cannot hold.
        "mse_sampled": view.row_errors(X, drawn).mean() if np.isfinite(drawn).all() else None,
    }
