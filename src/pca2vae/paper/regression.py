"""Compare the paper's grid with a committed reference: ``paper.regression check|refresh``."""

import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from pca2vae.errors import without_traceback
from pca2vae.experiments import pipelines, results

REFERENCE = Path("tests/reference/paper.csv")
KEYS = ["experiment", "model", "k", "statistic"]

SEEDS = [1, 2, 3, 4, 5]  # not the seed that is checked
PRECISIONS = ["float32", "bf16"]
PCA_TOLERANCE = 1e-4
# Other hardware rounds otherwise, and hundreds of steps later that is as good as another seed.
# Ten fits estimate a deviation only roughly, and Adam's error has spikes: hence five, and a floor.
DEVIATIONS = 5
MIN_RATIO = 1.1


def statistics(rows: pd.DataFrame) -> pd.DataFrame:
    """The MSE of every fit, and the KL of those that have one."""
    return rows.melt(KEYS[:-1], ["mse", "kl"], var_name="statistic").dropna(subset="value")


def bands(rows: pd.DataFrame) -> pd.DataFrame:
    """Errors are positive and vary by factors, so a network's band is symmetric in their log."""
    values = statistics(rows)
    logs = values.assign(value=np.log(values.value)).groupby(KEYS, sort=False).value
    table = logs.agg(["mean", "std", "count"]).reset_index()
    centre = np.exp(table["mean"])
    ratio = np.maximum(np.exp(DEVIATIONS * table["std"]), MIN_RATIO)
    exact = table.model == "pca"
    return table[KEYS].assign(
        centre=centre,
        low=np.where(exact, centre - PCA_TOLERANCE, centre / ratio),
        high=np.where(exact, centre + PCA_TOLERANCE, centre * ratio),
        fits=table["count"],
    )


def compare(rows: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Every statistic beside its band. One that either side lacks fails."""
    both = reference.merge(statistics(rows), on=KEYS, how="outer")
    return both.assign(passed=both.value.between(both.low, both.high))


def check() -> None:
    table = compare(
        pipelines.read_grid("paper", Path("outputs/paper/fits")), pd.read_csv(REFERENCE)
    )
    print(table[[*KEYS, "low", "value", "high", "passed"]].to_string(index=False))
    print(f"regression: {table.passed.sum()} passed, {(~table.passed).sum()} failed")
    sys.exit(0 if table.passed.all() else 1)


def refresh() -> None:
    found = []
    with TemporaryDirectory() as scratch:
        for precision, experiment, model in product(PRECISIONS, *pipelines.axes("paper")):
            out = Path(scratch, precision, experiment, model)
            job = [f"experiment={experiment}", f"model={model}", f"precision={precision}"]
            job += ["study=seeds", f"seed={SEEDS}", f"hydra.run.dir='{out}'"]
            subprocess.run([sys.executable, "pipelines/stage.py", "job", *job], check=True)
            found.append(results.read([out]).assign(experiment=experiment))
    results.write_csv(REFERENCE, bands(pd.concat(found)))


if __name__ == "__main__":
    with without_traceback():
        {"check": check, "refresh": refresh}[sys.argv[1]]()
