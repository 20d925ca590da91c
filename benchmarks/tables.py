"""Verdicts, prediction and reconstruction on real tables, beside scikit-learn."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import public
from measuring import Row, run_benchmarks
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from verdicts import QUICK

from pca2vae import compare

# The sizes among which the grid search over PCA chooses.
PCA_GRID = [2, 5, 10, 20, 30, 50, 100]

# Tables with categories and missing values, and the label column of each.
MIXED_TABLES = {
    "titanic": "survived",
    "penguins": "species",
    "mpg": None,
    "german": "column 21",
    "horse-colic": "column 28",
    "adult-test": "column 15",
}


def mixed() -> Iterator[Row]:
    """The verdict on each mixed table, read from its file with no flag but --label."""
    for name, label in MIXED_TABLES.items():
        result = compare(public.path(f"tables/{name}.csv"), label=label, **QUICK)
        schema = result.pipeline[0].preprocessing.schema
        notes = result._findings.setup.notes
        left_out = [note for note in notes if note.startswith("Left out") and "label" not in note]
        yield {
            "table": name,
            "columns used": len(schema.columns),
            "verdict": result.verdict,
            "model": result.model,
            "K": result.k,
            "left out": " ".join(left_out),
        }


def prediction() -> Iterator[Row]:
    """The accuracy of logistic regression after the reduction that `compare` recommends."""
    images, image_labels = public.load_fashion_mnist("t10k")
    for name in ("sonar", "ionosphere"):
        features, labels = public.load_table(name)
        yield {"data": name, **accuracies(features, labels)}
    yield {"data": "Fashion-MNIST", **accuracies(images[:2000], image_labels[:2000])}


def accuracies(data: pd.DataFrame | np.ndarray, y: np.ndarray) -> Row:
    """The accuracy with the recommended reduction, with none, and with a grid search over PCA.

    The folds differ from those that made the recommendation.
    """
    X = np.reshape(data, (len(data), -1))
    folds = StratifiedKFold(5, shuffle=True, random_state=1)
    regression = LogisticRegression(max_iter=500)
    classifier = make_pipeline(StandardScaler(), regression)

    result = compare(data, label=y, goal="predict", models=["pca", "ae"], seeds=1)
    if result.verdict == "none":
        recommended = "no reduction"
        codes = X
    else:
        recommended = f"{result.model}, K={result.k}"
        codes = result.pipeline.transform(data)
    accuracy = cross_val_score(classifier, codes, y, cv=folds).mean()

    grid_search = GridSearchCV(
        make_pipeline(StandardScaler(), PCA(random_state=0), regression),
        {"pca__n_components": [k for k in PCA_GRID if k < X.shape[1]]},
        cv=folds,
    )
    return {
        "recommended": recommended,
        "its accuracy": accuracy,
        "standard error": np.sqrt(accuracy * (1 - accuracy) / len(y)),
        "no reduction": cross_val_score(classifier, X, y, cv=folds).mean(),
        "grid search over PCA": grid_search.fit(X, y).best_score_,
    }


def reconstruction() -> Iterator[Row]:
    """Held-out reconstruction error on breast cancer at K=10, for our VAE and the paper's."""
    table = public.load_table("breast_cancer").features
    for likelihood in ("matched", "squared_error"):
        result = compare(table, k=10, goal="compress", models=["pca", "vae"], likelihood=likelihood)
        errors = result.results.query("split == 'test'").groupby("model").mse.mean()
        yield {"the VAE's likelihood": likelihood, "PCA": errors["pca"], "VAE": errors["vae"]}


if __name__ == "__main__":
    run_benchmarks(__doc__, mixed, prediction, reconstruction)
