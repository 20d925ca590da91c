"""Follow the advice on real tables, and measure what it loses and what its samples keep."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import public
from measuring import Row, run_benchmarks
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

from pca2vae import Comparison, cli, compare

# Each table's label, which `compare` never sees, a model that predicts it, and that model's score.
PREDICTIONS = {
    "churn": ("churn", HistGradientBoostingClassifier(random_state=0), "roc_auc"),
    "sonar": ("label", HistGradientBoostingClassifier(random_state=0), "roc_auc"),
    "meats": ("fat", LinearRegression(), "r2"),
    "winequality-white": ("label", HistGradientBoostingRegressor(random_state=0), "r2"),
}
LABELS = ["churn", "label", "water", "fat", "protein"]
WITHOUT_HEADER = ["sonar", "winequality-white"]
SAMPLED = ["churn", "nmes", "titanic"]


def load(name: str) -> pd.DataFrame:
    """A public table, with any labels."""
    if name in WITHOUT_HEADER:
        features, labels = public.load_table(name)
        return features.assign(label=labels)
    return pd.read_csv(public.path(f"tables/{name}.csv"))


def features_of(name: str) -> pd.DataFrame:
    """A public table, without its labels."""
    return load(name).drop(columns=LABELS, errors="ignore")


@cache
def comparison_of(name: str) -> Comparison:
    """What `compare` says under its defaults."""
    return compare(features_of(name), verdict_only=True)


def output_of(command: str, name: str, *arguments: str) -> pd.DataFrame:
    """The table that a command writes with the recommended model, without the rows' names."""
    with TemporaryDirectory() as folder:
        model, out = Path(folder, "model.safetensors"), Path(folder, "out.csv")
        comparison_of(name).pipeline["model"].save(model)
        cli.main([command, str(model), *arguments, "--out", str(out)])
        return pd.read_csv(out).iloc[:, 1:]


def advice() -> Iterator[Row]:
    """How well a label is predicted from all the columns, and from what `encode` writes."""
    folds = KFold(5, shuffle=True, random_state=0)
    for name, (label, predictor, scoring) in PREDICTIONS.items():
        features = features_of(name)
        result = comparison_of(name)
        with TemporaryDirectory() as folder:
            features.to_csv(Path(folder, "rows.csv"), index=False)
            reduced = output_of("encode", name, str(Path(folder, "rows.csv")))
        row: Row = {
            "table": name,
            "columns": features.shape[1],
            "verdict": result.verdict,
            "K": result.k,
            "kept": len(result.kept),
            "score": {"roc_auc": "AUC", "r2": "R²"}[scoring],
        }
        for heading, table in {"all columns": features, "reduced": reduced}.items():
            X, y = pd.get_dummies(table), load(name)[label]
            row[heading] = cross_val_score(predictor, X, y, cv=folds, scoring=scoring).mean()
        yield row


def samples() -> Iterator[Row]:
    """How far the samples of the recommended model lie from as many real rows."""
    for name in SAMPLED:
        real = features_of(name)
        sampled = output_of("sample", name, "-n", str(len(real)))
        numbers = real.select_dtypes("number").columns
        ratios = sampled[numbers].std() / real[numbers].std()
        share_errors = [
            real[column]
            .value_counts(normalize=True)
            .sub(sampled[column].value_counts(normalize=True), fill_value=0)
            for column in real.columns.difference(numbers)
        ]
        differences = sampled[numbers].corr("spearman") - real[numbers].corr("spearman")
        pairs = np.triu_indices(len(numbers), 1)
        yield {
            "table": name,
            "standard deviation": (ratios - 1).abs().max(),
            "share": pd.concat(share_errors).abs().max(),
            "rank correlation": np.abs(differences.to_numpy()[pairs]).mean(),
        }


if __name__ == "__main__":
    run_benchmarks(__doc__, advice, samples)
