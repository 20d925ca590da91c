"""What the benchmarks share."""

import multiprocessing
import platform
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import torch


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that no contender inherits another's heap or peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2**20 if sys.platform == "darwin" else peak / 2**10


def hardware() -> str:
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"{processor}, {torch.get_num_threads()} threads, torch {torch.__version__}"


def publish(name: str, table: pd.DataFrame) -> None:
    """Print a benchmark's table, and keep it where `make docs` finds it."""
    print(f"{name}, on {hardware()}\n\n{table.to_markdown(index=False, floatfmt='.3g')}\n")
    path = Path(__file__).parents[1] / "outputs" / "benchmarks" / f"{name}.csv"
    path.parent.mkdir(exist_ok=True)
    table.assign(hardware=hardware()).to_csv(path, index=False, float_format="%.5g")
