"""How well `pca2vae outliers` finds known outliers, and its rate of false alarms."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import public
from measuring import Row, run_benchmarks
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from pca2vae import OutlierDetector

SETS = [
    "annthyroid",
    "cardio",
    "letter",
    "pageblocks",
    "pendigits",
    "satellite",
    "thyroid",
    "vowels",
]
FALSE_ALARMS = 0.01
HISTORY_ROWS = 1000
SPLITS = 12


def scores_alone(X: np.ndarray) -> dict[str, np.ndarray]:
    """Each method's scores of the rows that it was fitted to. An outlier's is the lower."""
    local_factor = LocalOutlierFactor().fit(StandardScaler().fit_transform(X))
    return {
        "IsolationForest": IsolationForest(random_state=0).fit(X).score_samples(X),
        "LocalOutlierFactor": local_factor.negative_outlier_factor_,
        "OutlierDetector": OutlierDetector().fit(X).training_scores_,
    }


def scores_against(history: np.ndarray, X: np.ndarray) -> dict[str, np.ndarray]:
    """Each method's scores of new rows."""
    detectors = {
        "IsolationForest": IsolationForest(random_state=0),
        "LocalOutlierFactor": make_pipeline(StandardScaler(), LocalOutlierFactor(novelty=True)),
        "OutlierDetector": OutlierDetector(support_fraction=1),  # as with --reference
    }
    return {name: detector.fit(history).score_samples(X) for name, detector in detectors.items()}


def aucs(is_outlier: np.ndarray, scores: dict[str, np.ndarray]) -> Row:
    """Each method's AUC."""
    return {name: roc_auc_score(is_outlier, -values) for name, values in scores.items()}


def outliers_auc() -> Iterator[Row]:
    """The mean AUC of a set against itself, and against a history of half of its normal rows."""
    alone, with_history = [], []
    for name in SETS:
        arrays = np.load(public.path(f"anomalies/{name}.npz"))
        X, is_outlier = arrays["X"], arrays["y"] == 1
        alone.append(aucs(is_outlier, scores_alone(X)))
        normal_rows = np.random.default_rng(0).permutation(np.flatnonzero(~is_outlier))
        is_new = ~np.isin(np.arange(len(X)), normal_rows[: len(normal_rows) // 2])
        with_history.append(aucs(is_outlier[is_new], scores_against(X[~is_new], X[is_new])))
    yield {"scored against": "itself", **pd.DataFrame(alone).mean()}
    yield {"scored against": "a history", **pd.DataFrame(with_history).mean()}


def outliers_houses() -> Iterator[Row]:
    """The percentage of new houses that is flagged, over random choices of the history."""
    houses = pd.read_csv(public.path("tables/ames.csv"))
    splits = []
    for seed in range(SPLITS):
        shuffled = houses.sample(frac=1, random_state=seed, ignore_index=True)
        detector = OutlierDetector(false_alarms=FALSE_ALARMS).fit(shuffled[:HISTORY_ROWS])
        clean = shuffled[HISTORY_ROWS:]
        cases = {
            "as they are": clean,
            "at ten times the price": clean.assign(Sale_Price=10 * clean.Sale_Price),
        }
        splits.append({name: np.mean(detector.predict(new) == -1) for name, new in cases.items()})
    for name, flagged in (100 * pd.DataFrame(splits)).items():
        yield {
            "new houses": name,
            "flagged, %": flagged.mean(),
            "least": flagged.min(),
            "most": flagged.max(),
        }


if __name__ == "__main__":
    with threadpool_limits(1):  # more threads only slow down such small fits
        run_benchmarks(__doc__, outliers_auc, outliers_houses)
