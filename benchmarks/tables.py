"""Imputation, outliers and prediction on real tables, beside scikit-learn."""

from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
import public
from measuring import Row, run_benchmarks
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from verdicts import QUICK, SEED

from pca2vae import compare
from pca2vae.apply.impute import impute
from pca2vae.apply.outliers import outlier_table
from pca2vae.io import read

# The share of the cells that is hidden from every method of imputation.
HIDDEN_SHARE = 0.2
# The sizes among which the grid search over PCA chooses.
PCA_GRID = [2, 5, 10, 20, 30, 50, 100]

NUMERIC_TABLES = ["wine", "breast_cancer", "sonar", "ionosphere", "abalone", "winequality-white"]
OUTLIER_SETS = [
    "annthyroid",
    "cardio",
    "letter",
    "pageblocks",
    "pendigits",
    "satellite",
    "thyroid",
    "vowels",
]
# Tables with categories and missing values, and the label column of each.
MIXED_TABLES = {
    "titanic": "survived",
    "penguins": "species",
    "mpg": None,
    "german": "column 21",
    "horse-colic": "column 28",
    "adult-test": "column 15",
}


class Imputations(NamedTuple):
    """What `impute` makes of a table, with the model that `compare` recommends for it."""

    model: str
    model_alone: pd.DataFrame
    with_neighbours: pd.DataFrame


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


def compare_and_impute(incomplete: pd.DataFrame) -> Imputations:
    """Choose a model for a table and fill in its missing values, through files as a user would."""
    with TemporaryDirectory() as scratch:
        table_file = Path(scratch, "in.csv")
        model_file = Path(scratch, "model")
        incomplete.to_csv(table_file, index=False)
        result = compare(table_file, **QUICK)
        result._findings.saved_model.save(model_file)
        return Imputations(
            model=f"{result.model}, K={result.k}",
            model_alone=run_impute(model_file, table_file, model_alone=True),
            with_neighbours=run_impute(model_file, table_file, model_alone=False),
        )


def run_impute(model_file: Path, table_file: Path, model_alone: bool) -> pd.DataFrame:
    """The table that `pca2vae impute` writes."""
    out = table_file.with_name("out.csv")
    with redirect_stderr(StringIO()):  # hides its notes on what it read
        impute(model_file, table_file, out, force=True, read_options={}, alone=model_alone)
    return pd.read_csv(out)


def gaps() -> Iterator[Row]:
    """The mean squared error of imputed numbers, in standardized units."""
    for name in NUMERIC_TABLES:
        table = public.load_table(name).features.select_dtypes("number")
        table = table.loc[:, table.std() > 0]
        table = (table - table.mean()) / table.std(ddof=0)
        hidden = np.random.default_rng(SEED).random(table.shape) < HIDDEN_SHARE
        incomplete = table.mask(hidden)
        ours = compare_and_impute(incomplete)
        imputed_by_method = {
            "IterativeImputer": IterativeImputer(random_state=0).fit_transform(incomplete),
            "KNNImputer": KNNImputer().fit_transform(incomplete),
            "model alone": ours.model_alone.to_numpy(),
            "impute": ours.with_neighbours.to_numpy(),
        }
        row: Row = {"table": name, "model": ours.model}
        for method, imputed in imputed_by_method.items():
            row[method] = np.square(imputed - table.to_numpy())[hidden].mean()
        yield row


def categories() -> Iterator[Row]:
    """The share of hidden categorical cells that are imputed with the right level."""
    tables = {
        "titanic": pd.read_csv(public.path("tables/titanic.csv")),
        "adult-test": public.load_table("adult-test").features,
    }
    for name, table in tables.items():
        hidden = table.notna() & (np.random.default_rng(SEED).random(table.shape) < HIDDEN_SHARE)
        incomplete = table.mask(hidden)
        ours = compare_and_impute(incomplete)
        imputed_by_method = {
            "commonest level": incomplete.fillna(incomplete.mode().iloc[0]),
            "model alone": ours.model_alone,
            "impute": ours.with_neighbours,
        }
        categorical = table.select_dtypes(exclude="number").columns
        row: Row = {"table": name, "model": ours.model}
        for method, imputed in imputed_by_method.items():
            is_right = imputed[categorical].astype(str) == table[categorical].astype(str)
            row[method] = is_right.to_numpy()[hidden[categorical].to_numpy()].mean()
        yield row


def outliers() -> Iterator[Row]:
    """The AUC of the outlier scores on sets whose outliers are known, beside a forest's."""
    for name in OUTLIER_SETS:
        arrays = np.load(public.path(f"anomalies/{name}.npz"))
        X = arrays["X"]
        is_outlier = arrays["y"]
        # scikit-learn gives outliers the lower scores.
        forest_scores = -IsolationForest(random_state=0).fit(X).score_samples(X)
        yield {
            "set": name,
            "isolation forest": roc_auc_score(is_outlier, forest_scores),
            "outliers": roc_auc_score(is_outlier, outlier_table(read(X)).score),
        }


def typos() -> Iterator[Row]:
    """The five rows with the highest outlier scores in the table of diamonds, which has typos."""
    highest = outlier_table(read(public.path("tables/diamonds.csv"))).nlargest(5, "score")
    yield from highest[["line", "score", "column", "value", "expected"]].to_dict("records")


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
    run_benchmarks(__doc__, mixed, gaps, categories, outliers, typos, prediction, reconstruction)
