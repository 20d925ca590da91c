"""The one results format: a row per fit and split, and where a run keeps its files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.support.files import write_text

RESULTS = "results.csv"
DEFAULT = "default"  # the variation that changes no setting

LEADING = ["model", "k", "seed", "protocol", "split", "mse", "variation"]
SCORES = ["kl", "active_units", "mse_sampled", "nn_accuracy", "silhouette", "trustworthiness"]
CONTEXT = ["mse_of_mean", "rows", "data", "resize", "device", "precision", "threads"]
COLUMNS = [*LEADING, *SCORES, *CONTEXT, "epochs_run", "fit_seconds", "settings", "versions"]
COLUMNS += ["fold", "goal", "score"]


ERROR = "error.txt"  # why a job failed


def fit_name(model: str, k: int, seed: int, variation: str = DEFAULT) -> str:
    return f"{model}{'' if variation == DEFAULT else f'-{variation}'}-k{k}-seed{seed}"


def model_path(run: Path, model: str, k: int, seed: int, variation: str = DEFAULT) -> Path:
    return run / "models" / f"{fit_name(model, k, seed, variation)}.safetensors"


def verdict_row(goal: Any, losses: np.ndarray) -> dict[str, Any]:
    """What a fit adds to the verdict: its score under the goal, on the held-out rows."""
    scored = losses[~np.isnan(losses)]
    score = goal.shown(scored.mean()) if len(scored) else None
    row = {"split": "verdict", "rows": len(scored), "goal": goal.name, "score": score}
    return row | {"mse": score} if goal.squared else row


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, table.to_csv(index=False, float_format="%.8g", lineterminator="\n"))


def read(runs: Iterable[Path]) -> pd.DataFrame:
    """The results of these runs. Callers name the runs: a glob would find stale ones too."""
    text = dict.fromkeys(["model", "variation", "data"], str)
    return pd.concat([pd.read_csv(run / RESULTS, dtype=text) for run in runs], ignore_index=True)


def over_seeds(results: pd.DataFrame, by: Sequence[str], value: str = "mse") -> pd.DataFrame:
    """The mean of ``value``, its deviation, and Student's 95% interval for the mean."""
    from scipy.special import stdtrit

    grouped = results.groupby(list(by), sort=False, dropna=False)[value]
    table = grouped.agg(["mean", "std", "count"]).reset_index()
    mean, count = table.pop("mean"), table.pop("count")
    deviation = table.pop("std")
    half = stdtrit(count - 1, 0.975) * deviation / count**0.5
    return table.assign(
        **{value: mean, f"{value}_std": deviation},
        ci_low=mean - half,
        ci_high=mean + half,
        seeds=count,
    )
