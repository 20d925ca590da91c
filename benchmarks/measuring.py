"""Running benchmarks from the command line, and writing their tables.

A benchmark is a function that yields the rows of a table. Its name is the name of its CSV file,
and of the table in docs/.
"""

import argparse
import platform
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
import torch

from pca2vae.support.process import tune
from pca2vae.training.hardware import has_native_bf16

ROOT = Path(__file__).parents[1]
OUTPUTS = ROOT / "outputs" / "benchmarks"

Row = dict[str, Any]
Benchmark = Callable[[], Iterable[Row]]


class MissingDataError(Exception):
    """The data that a benchmark needs are not on this machine."""


def describe_hardware() -> str:
    """The processor, its cores, any CUDA card and the version of torch, which every table names."""
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    bf16 = "with bf16" if has_native_bf16(torch.device("cpu")) else "without bf16"
    parts = [f"{processor} {bf16}", f"{joblib.cpu_count()} cores"]
    if torch.cuda.is_available():
        parts.append(torch.cuda.get_device_name())
    return ", ".join([*parts, f"torch {torch.__version__}"])


def lowest_error(results: pd.DataFrame) -> float:
    """The lowest held-out reconstruction error of any model and K."""
    return results.query("split == 'test'").groupby(["model", "k"]).mse.mean().min()


def publish(name: str, table: pd.DataFrame) -> None:
    """Print a benchmark's table, and write it where `make docs` finds it."""
    hardware = describe_hardware()
    markdown = table.to_markdown(index=False, floatfmt=".3g")
    print(f"{name}, on {hardware}\n\n{markdown}\n", flush=True)
    OUTPUTS.mkdir(exist_ok=True)
    path = OUTPUTS / f"{name}.csv"
    table.assign(hardware=hardware).to_csv(path, index=False, float_format="%.5g")


def in_parallel(measure: Callable[[Any], Row], cases: Iterable[Any]) -> Iterator[Row]:
    """Measure each case, with a process for each core. This is not for timings."""
    calls = (joblib.delayed(_measure_in_worker)(measure, case) for case in cases)
    return joblib.Parallel(n_jobs=-1, batch_size=1, return_as="generator")(calls)


def _measure_in_worker(measure: Callable[[Any], Row], case: Any) -> Row:
    tune()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return measure(case)


def collect_rows(benchmark: Benchmark) -> pd.DataFrame:
    """Run a benchmark, printing each row as it comes, since a table can take many minutes."""
    rows = []
    for row in benchmark():
        print(*row.values(), sep=" | ", file=sys.stderr, flush=True)
        rows.append(row)
    return pd.DataFrame(rows)


def run_benchmarks(description: str | None, *benchmarks: Benchmark) -> None:
    """Run and publish the benchmarks that the command line names, or all of them."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(by_name)}")
    names = parser.parse_args().names or list(by_name)
    tune()
    # Many of the inputs are made to mislead, so compare's warnings about them are expected.
    warnings.simplefilter("ignore", UserWarning)
    for name in names:
        try:
            publish(name, collect_rows(by_name[name]))
        except MissingDataError as error:
            print(f"Skipped {name}: {error}\n")
