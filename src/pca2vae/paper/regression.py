"""Compare the paper's fits with a committed reference: ``paper.regression check|refresh``.

The reference gives each statistic of each fit a band, the range in which its value must lie.
"""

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
FIT_KEYS = ["experiment", "model", "k"]
KEYS = [*FIT_KEYS, "statistic"]

# The reference is fitted with each of these seeds and precisions. The checked seed is not one.
SEEDS = [1, 2, 3, 4, 5]
PRECISIONS = ["float32", "bf16"]

# PCA is deterministic, so its band allows only for rounding.
PCA_TOLERANCE = 1e-4
# Other hardware rounds differently, which after hundreds of steps has the effect of another seed.
# Ten fits give only a rough standard deviation, and Adam's error has spikes, so a network's band
# reaches five standard deviations to each side, and at least a factor of 1.1.
BAND_STANDARD_DEVIATIONS = 5
MIN_BAND_RATIO = 1.1


def statistics(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for the MSE of every fit, and one for the KL of each fit that has a KL."""
    values = fits.melt(id_vars=FIT_KEYS, value_vars=["mse", "kl"], var_name="statistic")
    return values.dropna(subset="value")


def bands(fits: pd.DataFrame) -> pd.DataFrame:
    """The band of each statistic, from repeated fits.

    Errors are positive and vary by factors, so a network's band is symmetric in their logarithm.
    """
    values = statistics(fits)
    logs = values.assign(value=np.log(values.value)).groupby(KEYS, sort=False).value
    summary = logs.agg(["mean", "std", "count"]).reset_index()
    centre = np.exp(summary["mean"])
    ratio = np.maximum(np.exp(BAND_STANDARD_DEVIATIONS * summary["std"]), MIN_BAND_RATIO)
    is_pca = summary.model == "pca"
    return summary[KEYS].assign(
        centre=centre,
        low=np.where(is_pca, centre - PCA_TOLERANCE, centre / ratio),
        high=np.where(is_pca, centre + PCA_TOLERANCE, centre * ratio),
        fits=summary["count"],
    )


def compare(fits: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Every statistic with its band, and whether it passed. One that either side lacks fails."""
    table = reference.merge(statistics(fits), on=KEYS, how="outer")
    return table.assign(passed=table.value.between(table.low, table.high))


def check() -> None:
    """Print how the paper's fits compare with the reference, and exit with 1 if any fails."""
    fits = pipelines.read_grid("paper", Path("outputs/paper/fits"))
    table = compare(fits, pd.read_csv(REFERENCE))
    print(table[[*KEYS, "low", "value", "high", "passed"]].to_string(index=False))
    print(f"regression: {table.passed.sum()} passed, {(~table.passed).sum()} failed")
    sys.exit(0 if table.passed.all() else 1)


def refresh() -> None:
    """Fit the paper's grid with every seed and precision, and write the bands as the reference."""
    experiments, models = pipelines.axes("paper")
    fits = []
    with TemporaryDirectory() as scratch:
        for precision, experiment, model in product(PRECISIONS, experiments, models):
            run = Path(scratch, precision, experiment, model)
            overrides = [
                f"experiment={experiment}",
                f"model={model}",
                f"precision={precision}",
                "study=seeds",
                f"seed={SEEDS}",
                f"hydra.run.dir='{run}'",
            ]
            subprocess.run([sys.executable, "pipelines/stage.py", "job", *overrides], check=True)
            fits.append(results.read([run]).assign(experiment=experiment))
    results.write_csv(REFERENCE, bands(pd.concat(fits)))


if __name__ == "__main__":
    commands = {"check": check, "refresh": refresh}
    command = commands[sys.argv[1]]
    with without_traceback():
        command()
