"""The metrics of a fitted model on each split, as rows of the results table."""

from typing import Any

import numpy as np

from pca2vae.data.dataset import take_rows
from pca2vae.data.preprocessing import chunks
from pca2vae.data.split import subsample
from pca2vae.errors import UserError
from pca2vae.metrics import latent
from pca2vae.metrics.latent import LabelledCodes
from pca2vae.metrics.scaled_model import ScaledModel

MAX_CLASSIFIER_ROWS = 10_000  # training rows of the nearest-neighbour classifier, to bound the time

Scores = dict[str, Any]


def score_splits(scaled_model: ScaledModel, most_train: int | None = None) -> list[Scores]:
    """Compute the metrics of each split, the training split first.

    If there are more than ``most_train`` training rows, a subsample of that size is scored.
    """
    results = []
    labelled_train = None
    for name, split in scaled_model.data.splits.items():
        X = split.X
        labels = split.labels
        factors = split.factors
        if name == "train" and most_train and len(X) > most_train:
            rows = subsample(len(X), most_train)
            X = X[rows]
            labels = take_rows(labels, rows)
            factors = take_rows(factors, rows)
            codes = scaled_model.encode(X)
        else:
            codes = scaled_model.codes(name)

        scores: Scores = {"split": name, "rows": len(X)}
        _check_finite(codes, name)
        if scaled_model.model.can_decode:
            scores |= _reconstruction_scores(scaled_model, name, X, codes)
        scores["trustworthiness"] = latent.trustworthiness(X, codes)
        if labels is not None:
            if name == "train":
                rows = subsample(len(X), MAX_CLASSIFIER_ROWS)
                labelled_train = LabelledCodes(codes[rows], labels[rows])
            assert labelled_train is not None
            labelled_test = LabelledCodes(codes, labels) if name != "train" else None
            scores["nn_accuracy"] = latent.neighbour_accuracy(labelled_train, labelled_test)
            scores["silhouette"] = latent.silhouette(codes, labels)
        if factors is not None:
            scores["mig"] = latent.mutual_information_gap(
                codes[:, scaled_model.model.is_active(codes)], factors
            )
        if hasattr(scaled_model.model, "posterior"):
            scores |= _posterior_scores(scaled_model, X)
        results.append(scores)
    return results


def _reconstruction_scores(
    scaled_model: ScaledModel, split: str, X: np.ndarray, codes: np.ndarray
) -> Scores:
    """The mean squared error per observed value, of the model and of the training mean."""
    observed = scaled_model.data.schema.sum_per_column(~np.isnan(X))
    n_observed = np.count_nonzero(observed, axis=1)
    has_values = n_observed > 0
    errors = scaled_model.row_errors(X, codes)[has_values]
    _check_finite(errors, split)
    # The training mean is 0 in standardized units, so its squared errors are the squared values.
    errors_of_mean = sum(
        np.nansum(np.square(X[rows], dtype=np.float64)) for rows in chunks(*X.shape)
    )
    return {
        "mse": np.average(errors, weights=n_observed[has_values]),
        "mse_of_mean": errors_of_mean / n_observed.sum(),
    }


def _check_finite(values: np.ndarray, split: str) -> None:
    if not np.isfinite(values).all():
        raise UserError(f"A {split} row overflows the model. Look for extreme values.")


def _posterior_scores(scaled_model: ScaledModel, X: np.ndarray) -> Scores:
    """A VAE's KL divergence, its active units, and its error when z is sampled from q(z|x)."""
    mean, log_var = scaled_model.model.posterior(scaled_model.to_model_units(X))
    # A row far outside the training data can get a variance that float32 cannot hold.
    with np.errstate(over="ignore"):
        variance = np.exp(log_var, dtype=np.float64)
        epsilon = np.random.default_rng(0).standard_normal(mean.shape)
        z = (mean + np.sqrt(variance) * epsilon).astype(mean.dtype)
    mse_sampled = None
    if np.isfinite(z).all():
        mse_sampled = np.nanmean(scaled_model.row_errors(X, z))

    # KL(q(z|x) || N(0, I)) = 1/2 sum(mu^2 + sigma^2 - log sigma^2 - 1)
    kl = 0.5 * (np.square(mean, dtype=np.float64) + variance - log_var - 1).sum(axis=1)
    return {
        "kl": kl.mean(),
        "active_units": int(scaled_model.model.is_active(mean).sum()),
        "mse_sampled": mse_sampled,
    }
