"""Real tables and real goals: gaps, outliers and prediction, beside scikit-learn."""

from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import public
from measuring import Row, main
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
from pca2vae.apply.commands import impute
from pca2vae.apply.outliers import scored
from pca2vae.io import read

HIDDEN = 0.2
NUMERIC = ["wine", "breast_cancer", "sonar", "ionosphere", "abalone", "winequality-white"]
ANOMALIES = [
    "annthyroid",
    "cardio",
    "letter",
    "pageblocks",
    "pendigits",
    "satellite",
    "thyroid",
    "vowels",
]
LABELS = {"titanic": "survived", "penguins": "species", "mpg": None}
LABELS |= {"german": "column 21", "horse-colic": "column 28", "adult-test": "column 15"}


def mixed() -> Iterator[Row]:
    """Tables with categories and gaps, read from their files with no flag but --label."""
    for name, label in LABELS.items():
        result = compare(public.path(f"tables/{name}.csv"), label=label, **QUICK)
        schema, notes = result.pipeline[0].preprocessing.schema, result._findings.record()["notes"]
        yield {
            "table": name,
            "columns used": len(schema.columns),
            "verdict": result.verdict,
            "model": result.model,
            "K": result.k,
            "left out": " ".join(n for n in notes if n.startswith("Left out") and "label" not in n),
        }


def _filled(gappy: pd.DataFrame) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    """What compare recommends for the table, and what impute makes with it, alone and in full."""
    with TemporaryDirectory() as scratch:
        file, model, out = (Path(scratch, name) for name in ("in.csv", "model", "out.csv"))
        gappy.to_csv(file, index=False)
        result, tables = compare(file, **QUICK), []
        result._findings.saved.save(model)
        for alone in (True, False):
            with redirect_stderr(StringIO()):  # what it read
                impute(model, file, out, True, {}, alone)
            tables.append(pd.read_csv(out))
    return f"{result.model}, K={result.k}", tables[0], tables[1]


def gaps() -> Iterator[Row]:
    """A fifth of all cells is hidden from every method. The error is in standardized units."""
    for name in NUMERIC:
        whole = public.table(name)[0].select_dtypes("number")
        whole = whole.loc[:, whole.std() > 0]
        whole = (whole - whole.mean()) / whole.std(ddof=0)
        hidden = np.random.default_rng(SEED).random(whole.shape) < HIDDEN
        model, alone, full = _filled(gappy := whole.mask(hidden))
        filled = {
            "IterativeImputer": IterativeImputer(random_state=0).fit_transform(gappy),
            "KNNImputer": KNNImputer().fit_transform(gappy),
            "model alone": alone.to_numpy(),
            "impute": full.to_numpy(),
        }
        errors = {n: np.square(X - whole.to_numpy())[hidden].mean() for n, X in filled.items()}
        yield {"table": name, "model": model, **errors}


def categories() -> Iterator[Row]:
    """The share of hidden categories that are filled in rightly."""
    titanic = pd.read_csv(public.path("tables/titanic.csv"))
    for name, whole in {"titanic": titanic, "adult-test": public.table("adult-test")[0]}.items():
        hidden = whole.notna() & (np.random.default_rng(SEED).random(whole.shape) < HIDDEN)
        model, alone, full = _filled(gappy := whole.mask(hidden))
        columns = whole.select_dtypes(exclude="number").columns
        filled = {"commonest level": gappy.fillna(gappy.mode().iloc[0]), "model alone": alone}
        row: Row = {"table": name, "model": model}
        for method, table in (filled | {"impute": full}).items():
            right = table[columns].astype(str) == whole[columns].astype(str)
            row[method] = right.to_numpy()[hidden[columns].to_numpy()].mean()
        yield row


def outliers() -> Iterator[Row]:
    for name in ANOMALIES:
        arrays = np.load(public.path(f"anomalies/{name}.npz"))
        X, y = arrays["X"], arrays["y"]
        forest = -IsolationForest(random_state=0).fit(X).score_samples(X)
        scores = {"isolation forest": forest, "outliers": scored(read(X)).score}
        yield {"set": name} | {method: roc_auc_score(y, own) for method, own in scores.items()}


def typos() -> Iterator[Row]:
    strangest = scored(read(public.path("tables/diamonds.csv"))).nlargest(5, "score")
    yield from strangest[["line", "score", "column", "value", "expected"]].to_dict("records")


def prediction() -> Iterator[Row]:
    """Accuracy of logistic regression, on folds other than those that made the recommendation."""
    images, clothes = (part[:2000] for part in public.fashion("t10k"))
    cases = {name: public.table(name) for name in ("sonar", "ionosphere")}
    folds, regression = (
        StratifiedKFold(5, shuffle=True, random_state=1),
        LogisticRegression(max_iter=500),
    )
    for name, (X, y) in (cases | {"Fashion-MNIST": (images, clothes)}).items():
        result = compare(X, label=y, goal="predict", models=["pca", "ae"], seeds=1)
        rows = np.reshape(X, (len(X), -1))
        plain = make_pipeline(StandardScaler(), regression)
        sizes = {"pca__n_components": [k for k in (2, 5, 10, 20, 30, 50, 100) if k < rows.shape[1]]}
        search = GridSearchCV(
            make_pipeline(StandardScaler(), PCA(random_state=0), regression), sizes, cv=folds
        )
        codes = rows if result.verdict == "none" else result.pipeline.transform(X)
        ours = cross_val_score(plain, codes, y, cv=folds).mean()
        yield {
            "data": name,
            "recommended": "no reduction"
            if result.verdict == "none"
            else f"{result.model}, K={result.k}",
            "its accuracy": ours,
            "standard error": np.sqrt(ours * (1 - ours) / len(y)),
            "no reduction": cross_val_score(plain, rows, y, cv=folds).mean(),
            "grid search over PCA": search.fit(rows, y).best_score_,
        }


def reconstruction() -> Iterator[Row]:
    """Held-out reconstruction error on breast cancer at K=10, for our VAE and the paper's."""
    for likelihood in ("matched", "squared_error"):
        options: Row = {"models": ["pca", "vae"], "likelihood": likelihood}
        rows = compare(public.table("breast_cancer")[0], k=10, goal="compress", **options).results
        errors = rows.query("split == 'test'").groupby("model").mse.mean()
        yield {"the VAE's likelihood": likelihood, "PCA": errors["pca"], "VAE": errors["vae"]}


if __name__ == "__main__":
    main(__doc__, mixed, gaps, categories, outliers, typos, prediction, reconstruction)
