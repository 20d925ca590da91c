"""Time whole commands: beside their peers."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import baselines
import pandas as pd
import public
import torch
from fit import flops_per_epoch, peak_flops_per_second
from measuring import ROOT, Row, run_benchmarks

Command = Sequence[object]

# What a user would do instead: choose PCA's K by its cross-validated likelihood.
GRID_SEARCH: Command = [
    sys.executable,
    "-c",
    """
import sys, pandas
from sklearn import decomposition, model_selection, preprocessing
X = preprocessing.scale(pandas.read_csv(sys.argv[1]))
model_selection.GridSearchCV(decomposition.PCA(), {"n_components": range(1, X.shape[1])}).fit(X)
""",
]

SMALL_TABLES = ["wine", "breast_cancer", "digits"]


def resources_used(command: Command) -> Row:
    """Run a command to its end, and measure its time, its mean use of cores and its peak memory."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    silent = subprocess.DEVNULL
    with subprocess.Popen(words, stdout=silent, stderr=silent, cwd=ROOT) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "cores": (usage.ru_utime + usage.ru_stime) / seconds,
        "peak, GB": usage.ru_maxrss / 2**20,  # Linux counts kilobytes
    }


def seconds_to_verdict_and_end(command: Command) -> tuple[float, float]:
    """When `compare` prints its recommendation, and when it ends."""
    start = time.perf_counter()
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        assert process.stdout is not None
        (verdict_time,) = [
            time.perf_counter() for line in process.stdout if line.startswith("Recommendation")
        ]
    return verdict_time - start, time.perf_counter() - start


def make() -> Iterator[Row]:
    """The seconds of `make` with nothing cached, beside those that its products would need."""
    rate_before = peak_flops_per_second(torch.float64)
    seconds = resources_used([sys.executable, "-m", "dvc", "repro", "--force"])["seconds"]
    rate = (rate_before + peak_flops_per_second(torch.float64)) / 2
    fits = pd.read_csv(ROOT / "outputs/paper/results.csv").dropna(subset="epochs_run")
    flops = sum(
        fit.epochs_run * flops_per_epoch(fit.rows, math.prod(baselines.IMAGE_SIZE), fit.k)
        for fit in fits.itertuples()
    )
    yield {
        "make, s": seconds,
        "product rate, GFLOP/s": rate / 1e9,
        "the products at that rate, s": flops / rate,
        "ratio": seconds * rate / flops,
    }


def comparisons() -> Iterator[Row]:
    """The seconds of `compare`, beside those of a grid search over PCA."""
    for name in SMALL_TABLES:
        with TemporaryDirectory() as folder:
            data = Path(folder, "table.csv")
            public.load_table(name).features.to_csv(data, index=False)
            command = [sys.executable, "-m", "pca2vae", "compare", data, "--out", f"{folder}/out"]
            to_verdict, to_end = seconds_to_verdict_and_end(command)
            yield {
                "data": name,
                "to the verdict, s": to_verdict,
                "whole command, s": to_end,
                "grid search, s": resources_used([*GRID_SEARCH, data])["seconds"],
            }


if __name__ == "__main__":
    run_benchmarks(__doc__, make, comparisons)
