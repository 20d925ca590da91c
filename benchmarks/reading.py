"""Time reading a table beside pandas on the same file."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import Row, run_benchmarks

from pca2vae.io import read

ROW_COUNTS = [20_000, 200_000]
COLUMNS = 100
MISSING_SHARE = 0.001
REPEATS = 3


def seconds_to_read(reader: Callable[[Path], object], path: Path) -> float:
    """The time of one call of ``reader``."""
    start = time.perf_counter()
    reader(path)
    return time.perf_counter() - start


def time_readers(path: Path, pandas_reader: Callable[[Path], object]) -> Row:
    """The median seconds that pandas and pca2vae take to read a file. They take turns."""
    pandas_times = []
    our_times = []
    for _ in range(REPEATS):
        pandas_times.append(seconds_to_read(pandas_reader, path))
        our_times.append(seconds_to_read(read, path))
    pandas_seconds = np.median(pandas_times)
    our_seconds = np.median(our_times)
    return {
        "pandas, s": pandas_seconds,
        "ours, s": our_seconds,
        "ratio": our_seconds / pandas_seconds,
    }


def reading() -> Iterator[Row]:
    """Tables of random numbers: as CSV, as CSV with missing values, and as Parquet."""
    with TemporaryDirectory() as scratch:
        csv = Path(scratch, "table.csv")
        parquet = Path(scratch, "table.parquet")
        for rows in ROW_COUNTS:
            generator = np.random.default_rng(0)
            table = pd.DataFrame(generator.standard_normal((rows, COLUMNS))).add_prefix("x")

            table.to_csv(csv, index=False)
            yield {"file": "CSV", "rows": rows, **time_readers(csv, pd.read_csv)}

            table.mask(generator.random(table.shape) < MISSING_SHARE).to_csv(csv, index=False)
            name = f"CSV, {MISSING_SHARE:.1%} empty"
            yield {"file": name, "rows": rows, **time_readers(csv, pd.read_csv)}

            table.to_parquet(parquet, index=False)
            yield {"file": "Parquet", "rows": rows, **time_readers(parquet, pd.read_parquet)}


if __name__ == "__main__":
    run_benchmarks(__doc__, reading)
