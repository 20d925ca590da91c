"""`best` against both PCAs on unseen people, with every person held out once."""

import numpy as np
import pandas as pd
from scipy import stats

from pca2vae.paper.studies import common


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """The share of the better PCA's error that `best` saves, with a 95% interval over the folds."""
    found = []
    for k, own in rows.groupby("k"):
        folds = own.pivot(index="fold", columns="model", values="mse")
        rival = folds[folds[["pca", "pca_augmented"]].mean().idxmin()]
        gains, count = 1 - folds.best / rival, len(folds)
        # The folds share training people, which Nadeau and Bengio's factor allows for.
        half = stats.t.ppf(0.975, count - 1) * gains.std() * np.sqrt(1 / count + 1 / (count - 1))
        shares = {"gain": gains.mean(), "low": gains.mean() - half, "high": gains.mean() + half}
        found.append({"k": k, **folds.mean(), **shares, "gain_in_fold_0": gains[0]})
    return pd.DataFrame(found)


if __name__ == "__main__":
    fits = common.fits("variants_people").query("split == 'test'")
    common.write("people", fits.assign(fold=fits.experiment)[["model", "k", "fold", "mse"]])
