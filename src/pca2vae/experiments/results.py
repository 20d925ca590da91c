"""The results table, which has a row for each fit and split, and the files of a run."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.support.files import write_text

RESULTS = "results.csv"
LOSSES = "losses.csv"
ERROR = "error.txt"  # says why a job failed
CONFIG = ".hydra/config.yaml"
OVERRIDES = ".hydra/overrides.yaml"  # says which job of a sweep a folder belongs to
DEFAULT = "default"  # the variation that changes no setting
# Fits in float64 agree to about ten digits on all machines, so these few hardly ever differ.
EXACT_DIGITS = 6

LEADING = ["model", "k", "seed", "protocol", "split", "mse", "variation"]
SCORES = ["kl", "active_units", "mse_sampled", "nn_accuracy", "silhouette", "trustworthiness"]
CONTEXT = ["mse_of_mean", "rows", "data", "resize", "device", "precision", "threads"]
TRAINING = ["epochs_run", "fit_seconds", "settings", "versions"]
CROSS_VALIDATION = ["fold", "goal", "score"]
COLUMNS = [*LEADING, *SCORES, *CONTEXT, *TRAINING, *CROSS_VALIDATION, "commit", "mig"]


def fit_name(model: str, k: int, seed: int, variation: str = DEFAULT) -> str:
    """A name such as ``vae-k10-seed0``. Any variation but the default follows the model."""
    if variation == DEFAULT:
        return f"{model}-k{k}-seed{seed}"
    return f"{model}-{variation}-k{k}-seed{seed}"


def model_path(run: Path, model: str, k: int, seed: int, variation: str = DEFAULT) -> Path:
    """Where the run with the folder ``run`` saves a fitted model."""
    return run / "models" / f"{fit_name(model, k, seed, variation)}.safetensors"


def preview_path(run: Path, model: str, k: int, seed: int, variation: str = DEFAULT) -> Path:
    """Where it saves what the figures show of a fit."""
    return run / "previews" / f"{fit_name(model, k, seed, variation)}.safetensors"


def verdict_row(goal: Any, losses: np.ndarray) -> dict[str, Any]:
    """The row of results that holds a fit's score under ``goal``, from its held-out losses."""
    scored = losses[~np.isnan(losses)]
    score = goal.to_score(scored.mean()) if len(scored) else None
    row = {"split": "verdict", "rows": len(scored), "goal": goal.name, "score": score}
    if goal.loss_is_squared_error:
        row["mse"] = score
    return row


def write_csv(path: Path, table: pd.DataFrame, digits: int = 8) -> None:
    """Write a table with so many significant digits, and the same line ends on every system."""
    write_text(path, table.to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n"))


def read(runs: Iterable[Path]) -> pd.DataFrame:
    """The results in these folders, as one table.

    The caller lists the folders, because a glob would also find those of an earlier, larger grid.
    """
    text_columns = {"model": str, "variation": str, "data": str, "commit": str}
    tables = [pd.read_csv(run / RESULTS, dtype=text_columns) for run in runs]
    return pd.concat(tables, ignore_index=True)


def over_seeds(results: pd.DataFrame, by: Sequence[str], value: str = "mse") -> pd.DataFrame:
    """Summarize the column ``value`` over the seeds of each group.

    The result has the columns ``by``, the mean (named as ``value``), the standard deviation
    (``{value}_std``), Student's 95% interval for the mean (``ci_low``, ``ci_high``) and the
    number of ``seeds``.
    """
    # SciPy is imported here so that a launcher that only submits jobs does not wait for it.
    from scipy.special import stdtrit as t_quantile

    groups = results.groupby(list(by), sort=False, dropna=False)[value]
    table = groups.agg(["mean", "std", "count"]).reset_index()
    mean = table.pop("mean")
    std = table.pop("std")
    count = table.pop("count")
    # t_{n-1, 0.975} s / sqrt(n)
    half_width = t_quantile(count - 1, 0.975) * std / count**0.5

    table[value] = mean
    table[f"{value}_std"] = std
    table["ci_low"] = mean - half_width
    table["ci_high"] = mean + half_width
    table["seeds"] = count
    return table
