"""What the benchmarks share."""

import argparse
import multiprocessing
import platform
import resource
import sys
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
import torch

from pca2vae.support.process import tune
from pca2vae.training.hardware import has_native_bf16

ROOT = Path(__file__).parents[1]
Row = dict[str, Any]


class Skipped(Exception):
    """What a benchmark needs is not on this machine."""


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that no contender inherits another's heap or peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2**20 if sys.platform == "darwin" else peak / 2**10


def hardware() -> str:
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    bf16 = "with" if has_native_bf16(torch.device("cpu")) else "without"
    return f"{processor} {bf16} bf16, {joblib.cpu_count()} cores, torch {torch.__version__}"


def publish(name: str, table: pd.DataFrame) -> None:
    """Print a benchmark's table, and keep it where `make docs` finds it."""
    print(
        f"{name}, on {hardware()}\n\n{table.to_markdown(index=False, floatfmt='.3g')}\n", flush=True
    )
    path = ROOT / "outputs" / "benchmarks" / f"{name}.csv"
    path.parent.mkdir(exist_ok=True)
    table.assign(hardware=hardware()).to_csv(path, index=False, float_format="%.5g")


def main(about: str | None, *benchmarks: Callable[[], Iterable[Row]]) -> None:
    """Run the benchmarks that the command line names, or all. Each yields its table's rows."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(by_name)}")
    tune()
    warnings.simplefilter("ignore", UserWarning)  # compare's, about data made to deserve them
    for name in parser.parse_args().names or by_name:
        try:
            rows = []
            for row in by_name[name]():
                print(*row.values(), sep=" | ", file=sys.stderr, flush=True)
                rows.append(row)
            publish(name, pd.DataFrame(rows))
        except Skipped as cause:
            print(f"Skipped {name}: {cause}\n")
