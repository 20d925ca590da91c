"""How well `pca2vae outliers` finds known outliers, its rate of false alarms, and its cost.

    python benchmarks/outliers.py [NAME ...]

docs/outliers.md shows the tables.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import public
from measuring import Row, run_benchmarks
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pca2vae.apply.outliers.command import outlier_table
from pca2vae.apply.outliers.detector import OutlierDetector
from pca2vae.data.dataset import Dataset
from pca2vae.io import read

SETS = {
    "used to choose": ("annthyroid", "letter", "pendigits", "thyroid"),
    "kept apart": ("cardio", "pageblocks", "satellite", "vowels"),
}
FALSE_ALARMS = 0.01
CLUSTER_SHARES = (0.03, 0.08, 0.15, 0.25)
CLUSTER_SEEDS = range(10, 15)


def labelled_sets() -> Iterator[tuple[Row, np.ndarray, np.ndarray]]:
    """Each public set's name and part, its rows, and a mask of its outliers."""
    for part, names in SETS.items():
        for name in names:
            arrays = np.load(public.path(f"anomalies/{name}.npz"))
            yield {"set": name, "part": part}, arrays["X"], arrays["y"] == 1


def with_means(rows: list[Row]) -> list[Row]:
    """The rows, followed by the mean of each part and of all."""
    table = pd.DataFrame(rows).drop(columns="set")
    means = table.groupby("part", sort=False).mean()
    means.loc["all eight"] = table.drop(columns="part").mean()
    return rows + [{"set": "mean", **row} for row in means.reset_index().to_dict("records")]


def split_history(is_outlier: np.ndarray) -> np.ndarray:
    """A mask of the history, which is a random half of the normal rows."""
    normal_rows = np.random.default_rng(0).permutation(np.flatnonzero(~is_outlier))
    return np.isin(np.arange(len(is_outlier)), normal_rows[: len(normal_rows) // 2])


def outliers_alone() -> list[Row]:
    """The AUC where a set is scored against itself."""
    rows = []
    for names, X, is_outlier in labelled_sets():
        local_factor = LocalOutlierFactor().fit(StandardScaler().fit_transform(X))
        # As in scikit-learn, outliers have the lower scores.
        scores = {
            "IsolationForest": IsolationForest(random_state=0).fit(X).score_samples(X),
            "LocalOutlierFactor": local_factor.negative_outlier_factor_,
            "OutlierDetector": OutlierDetector().fit(X).training_scores_,
        }
        rows.append(names | {name: roc_auc_score(is_outlier, -s) for name, s in scores.items()})
    return with_means(rows)


def outliers_history() -> list[Row]:
    """The AUC after a fit to half of the normal rows, on the other half and the outliers."""
    rows = []
    for row, X, is_outlier in labelled_sets():
        is_history = split_history(is_outlier)
        detectors = {
            "IsolationForest": IsolationForest(random_state=0),
            "LocalOutlierFactor": make_pipeline(StandardScaler(), LocalOutlierFactor(novelty=True)),
            "OutlierDetector": OutlierDetector(),
        }
        for name, detector in detectors.items():
            scores = detector.fit(X[is_history]).score_samples(X[~is_history])
            row[name] = roc_auc_score(is_outlier[~is_history], -scores)
        rows.append(row)
    return with_means(rows)


def outliers_flags() -> list[Row]:
    """The percentages flagged at 1% false alarms, and with each row of the history given thrice."""
    flags: dict[str, list[np.ndarray]] = {}
    rows = []
    for row, X, is_outlier in labelled_sets():
        is_history = split_history(is_outlier)
        fresh = X[~is_history & ~is_outlier]
        detector = OutlierDetector(false_alarms=FALSE_ALARMS).fit(X[is_history])
        repeated = OutlierDetector(false_alarms=FALSE_ALARMS).fit(np.tile(X[is_history], (3, 1)))
        labels = {
            "normal rows, %": detector.predict(fresh),
            "normal rows if the history repeats, %": repeated.predict(fresh),
            "outliers, %": detector.predict(X[is_outlier]),
        }
        for name, predicted in labels.items():
            row[name] = 100 * np.mean(predicted == -1)
            flags.setdefault(name, []).append(predicted == -1)
        rows.append(row)
    pooled = {name: 100 * np.concatenate(parts).mean() for name, parts in flags.items()}
    return [*rows, {"set": "pooled", "part": "all eight", **pooled}]


def linear_rows(generator: np.random.Generator, rows: int, columns: int, rank: int) -> np.ndarray:
    """Gaussian rows of this rank, with noise."""
    signal = generator.standard_normal((rows, rank)) @ generator.standard_normal((rank, columns))
    return signal + 0.4 * generator.standard_normal((rows, columns))


def outliers_clusters() -> Iterator[Row]:
    """Average precision where the outliers form one tight cluster, five deviations out."""
    for share in CLUSTER_SHARES:
        precisions = []
        for seed in CLUSTER_SEEDS:
            generator = np.random.default_rng(seed)
            X = StandardScaler().fit_transform(linear_rows(generator, 1500, 10, rank=3))
            is_outlier = np.arange(len(X)) < share * len(X)
            direction = generator.standard_normal(X.shape[1])
            spread = 0.15 * generator.standard_normal(X[is_outlier].shape)
            X[is_outlier] = 5 * direction / np.linalg.norm(direction) + spread
            scores = {
                "IsolationForest": IsolationForest(random_state=0).fit(X).score_samples(X),
                "LocalOutlierFactor": LocalOutlierFactor().fit(X).negative_outlier_factor_,
                "OutlierDetector": OutlierDetector().fit(X).training_scores_,
            }
            precisions.append(
                {name: average_precision_score(is_outlier, -s) for name, s in scores.items()}
            )
        yield {"the cluster's share": share, **pd.DataFrame(precisions).mean()}


def command_table(dataset: Dataset) -> pd.DataFrame:
    """What the command writes for a file with no history."""
    detector = OutlierDetector().fit(dataset)
    return outlier_table(dataset, detector, -detector.training_scores_)


def outliers_diamonds() -> Iterator[Row]:
    """The five rows with the highest scores in the table of diamonds, which has typos."""
    highest = command_table(read(public.path("tables/diamonds.csv"))).nlargest(5, "score")
    yield from highest[["line", "score", "column", "value", "expected"]].to_dict("records")


if __name__ == "__main__":
    run_benchmarks(
        __doc__,
        outliers_alone,
        outliers_history,
        outliers_flags,
        outliers_clusters,
        outliers_diamonds,
    )
