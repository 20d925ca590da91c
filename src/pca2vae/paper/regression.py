"""Compare the paper's fits with a committed reference: ``paper.regression check|refresh``.

The fits are in float64, so every machine must give the reference's values. The paper holds no rows
out, so a few short fits on held-out photos are added, which guard the split and the scaling.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from pca2vae.errors import without_traceback
from pca2vae.experiments import jobs, results
from pca2vae.paper import grids
from pca2vae.support.settings import compose

REFERENCE = Path("tests/reference/paper.csv")
FIT_KEYS = ["experiment", "model", "k", "split"]
KEYS = [*FIT_KEYS, "statistic"]
# Relative. Machines differ by about 1e-10, and results.csv has eight digits.
TOLERANCE = 1e-6

HELD_OUT_MODELS = ("pca", "vae")
HELD_OUT_SETTINGS = (
    "data.fetched=data/olivetti.safetensors",
    "experiment=table2",
    "protocol=photos",
    "k=10",
    "epochs=40",
    "save_models=false",
)


def statistics(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for the MSE of every fit and split, and one for the KL of each that has a KL."""
    values = fits.melt(id_vars=FIT_KEYS, value_vars=["mse", "kl"], var_name="statistic")
    return values.dropna(subset="value")


def compare(values: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Every statistic beside its reference, and whether it passed. One that either lacks fails."""
    table = reference.merge(values, on=KEYS, how="outer", suffixes=("_reference", ""))
    table["difference"] = np.abs(table.value / table.value_reference - 1)
    return table.assign(passed=table.difference <= TOLERANCE)


def measure() -> pd.DataFrame:
    """The statistics of the fits that `make` last made, and of new ones on held-out photos."""
    fits = [grids.read_grid("paper", Path("outputs/paper/fits"))]
    for model in HELD_OUT_MODELS:
        with TemporaryDirectory() as folder:
            jobs.run(compose([f"model={model}", *HELD_OUT_SETTINGS]), Path(folder))
            fits.append(results.read([Path(folder)]).assign(experiment="held_out"))
    return statistics(pd.concat(fits))


def check() -> None:
    """Print how the fits compare with the reference, and exit with 1 if any fails."""
    table = compare(measure(), pd.read_csv(REFERENCE))
    print(table.to_string(index=False, float_format="{:.8g}".format))
    print(f"regression: {table.passed.sum()} passed, {(~table.passed).sum()} failed")
    sys.exit(0 if table.passed.all() else 1)


def refresh() -> None:
    """Write the present values as the reference."""
    results.write_csv(REFERENCE, measure())


if __name__ == "__main__":
    commands = {"check": check, "refresh": refresh}
    command = commands[sys.argv[1]]
    with without_traceback():
        command()
