"""The numbers that a fitted model earns on each split."""

from typing import Any

import numpy as np

from pca2vae.data.preprocessing import chunks
from pca2vae.data.split import subsample
from pca2vae.errors import UserError
from pca2vae.metrics import latent
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.support.cache import cached_per_array

ACTIVE_VARIANCE = 0.01  # a VAE's unit is active where its posterior mean varies more than this


def score(scaled_model: ScaledModel, most_train: int | None = None) -> list[dict[str, Any]]:
    """A row of scores for each split. Of many training rows, ``most_train`` stand for all."""
    data, rows, known = scaled_model.data, [], None
    for split, part in data.splits.items():
        own: Any = slice(None)
        if split == "train" and most_train and len(part.X) > most_train:
            own = subsample(len(part.X), most_train)
        X = part.X[own]
        codes = scaled_model.codes(split) if len(X) == len(part.X) else scaled_model.encode(X)
        columns = np.count_nonzero(data.schema.sum_per_column(~np.isnan(X)), axis=1)
        errors = (
            scaled_model.row_errors(X, codes)[columns > 0] if np.isfinite(codes).all() else codes
        )
        if not np.isfinite(errors).all():
            raise UserError(f"A {split} row overflows the model. Look for extreme values.")
        row: dict[str, Any] = {
            "split": split,
            "mse": np.average(errors, weights=columns[columns > 0]),
            "rows": len(X),
            "mse_of_mean": _squares(part.X, len(X)) / columns.sum(),  # the training mean is 0
            "trustworthiness": latent.trust(part.X, codes),
        }
        if part.labels is not None:
            labels = part.labels[own]
            if split == "train":
                few = subsample(len(X), 5 * latent.MAX_ROWS)
                known = codes[few], labels[few]
            assert known
            test = (codes, labels) if split == "test" else None
            row["nn_accuracy"] = latent.neighbour_accuracy(*known, test)
            row["silhouette"] = latent.silhouette(codes, labels)
        if hasattr(scaled_model.model, "posterior"):
            row |= _posterior_scores(
                scaled_model, X, *scaled_model.model.posterior(scaled_model.input(X))
            )
        rows.append(row)
    return rows


@cached_per_array
def _squares(X: np.ndarray, most: int) -> float:
    rows = subsample(len(X), most)
    parts = (X[rows[part]] for part in chunks(len(rows), X.shape[1]))
    return float(sum(np.nansum(np.square(part, dtype=np.float64)) for part in parts))


def _posterior_scores(
    scaled_model: ScaledModel, X: np.ndarray, mean: np.ndarray, log_var: np.ndarray
) -> dict[str, Any]:
    with np.errstate(over="ignore"):
        variance = np.exp(log_var, dtype=np.float64)
        noise = np.random.default_rng(0).standard_normal(mean.shape)
        drawn = (mean + np.sqrt(variance) * noise).astype(np.float32)
    return {
        "kl": 0.5 * (np.square(mean, dtype=np.float64) + variance - log_var - 1).sum(axis=1).mean(),
        "active_units": int((mean.var(axis=0) > ACTIVE_VARIANCE).sum()),
        # A row far outside the training data can get a variance that float32 cannot hold.
        "mse_sampled": np.nanmean(scaled_model.row_errors(X, drawn))
        if np.isfinite(drawn).all()
        else None,
    }
