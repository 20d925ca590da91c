"""The numbers that a fitted model earns on each split."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import blocks
from pca2vae.errors import UserError
from pca2vae.evaluation import latent
from pca2vae.models.base import Model
from pca2vae.models.neural.losses import kl_to_standard_normal, reparameterize

ACTIVE_VARIANCE = 0.01  # a VAE's unit is active where its posterior mean varies more than this


@dataclass(frozen=True)
class Standardized:
    """A fitted model seen in the data's standardized units, whatever units it was fitted in."""

    model: Model
    data: Prepared

    def input(self, X: np.ndarray) -> np.ndarray:
        own = self.model.preprocessing_
        return own.convert(X, self.data.preprocessing) if own else X

    def output(self, X: np.ndarray) -> np.ndarray:
        own = self.model.preprocessing_
        return self.data.preprocessing.convert(X, own) if own else X

    def encode(self, X: np.ndarray) -> np.ndarray:
        return self.model.transform(self.input(X))

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self.output(self.model.inverse_transform(codes))

    def row_errors(self, X: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Each row's mean squared error, summed in float64."""
        residuals = (self.decode(codes[part]) - X[part] for part in blocks(*X.shape))
        return np.concatenate([np.square(r, dtype=np.float64).mean(axis=1) for r in residuals])


def score(model: Model, data: Prepared) -> tuple[list[dict[str, Any]], np.ndarray]:
    """A row of scores for each split, and the error of each row of the split that counts."""
    view, train = Standardized(model, data), data.train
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
            known = latent.thinned(len(train.X), 5 * latent.MOST_ROWS)
            reference = (codes["train"][known], train.labels[known])
            row["nn_accuracy"] = latent.neighbour_accuracy(*reference, test)
            row["silhouette"] = latent.silhouette(codes[split], part.labels)
        if hasattr(model, "posterior"):
            row |= _posterior_scores(view, part.X, *model.posterior(view.input(part.X)))
        rows.append(row)
    return rows, errors[data.scored]


def _posterior_scores(
    view: Standardized, X: np.ndarray, mean: np.ndarray, log_var: np.ndarray
) -> dict[str, Any]:
    posterior = torch.from_numpy(mean).double(), torch.from_numpy(log_var).double()
    epsilon = torch.from_numpy(np.random.default_rng(0).standard_normal(mean.shape))
    drawn = reparameterize(*posterior, epsilon).float()
    return {
        "kl": float(kl_to_standard_normal(*posterior).mean()),
        "active_units": int((mean.var(axis=0) > ACTIVE_VARIANCE).sum()),
        # A row far outside the training data can get a variance that float32 cannot hold.
        "mse_sampled": view.row_errors(X, drawn.numpy()).mean() if drawn.isfinite().all() else None,
    }
