"""The model `best` against both PCAs on unseen people, with every person held out once."""

import numpy as np
import pandas as pd
from scipy import stats

from pca2vae.paper.studies import common, rule


def gains_over_pca(fits: pd.DataFrame) -> pd.DataFrame:
    """A row per K: the share of the better PCA's error that `best` saves, with a 95% interval."""
    rows = []
    for k, fits_at_k in fits.groupby("k"):
        errors = fits_at_k.pivot(index="fold", columns="model", values="mse")
        better_pca = errors[["pca", "pca_augmented"]].mean().idxmin()
        gains = 1 - errors["best"] / errors[better_pca]
        half_width = _interval_half_width(gains)
        rows.append(
            {
                "k": k,
                **errors.mean(),
                "gain": gains.mean(),
                "low": gains.mean() - half_width,
                "high": gains.mean() + half_width,
                "gain_in_fold_0": gains.loc[0],
            }
        )
    return pd.DataFrame(rows)


def _interval_half_width(gains: pd.Series) -> float:
    """Half the 95% interval for the mean over folds, with Nadeau and Bengio's correction.

    The folds share training people, so their gains are correlated.
    """
    folds = len(gains)
    # Var(mean) = s^2 (1 / folds + test rows / training rows)
    variance_factor = 1 / folds + 1 / (folds - 1)
    return stats.t.ppf(rule.UPPER_QUANTILE, folds - 1) * gains.std() * np.sqrt(variance_factor)


def write() -> None:
    """Write people.csv: the held-out error of each model, K and fold."""
    fits = common.read_fits("variants_people").query("split == 'test'")
    common.write_table("people", fits[["model", "k", "fold", "mse"]])
