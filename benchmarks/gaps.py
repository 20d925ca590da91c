"""The time and the memory of `outliers` and `impute` on a table with gaps, as the table grows."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import Row, run_benchmarks
from speed import resources_used

from pca2vae.data.preprocessing import chunks

COMMANDS = ["outliers", "impute"]
SHAPES = [(5000, 200), (50_000, 200), (5000, 2000)]
RANK = 10
GAP_SHARE = 0.03
# A child's peak memory starts at that of its parent, so a table is made this many cells at a time.
BLOCK_CELLS = 100_000


def write_table(file: Path, n_rows: int, n_columns: int) -> None:
    """Write a table of rank ``RANK`` plus unit noise, with some of its cells empty."""
    generator = np.random.default_rng(0)
    loadings = generator.standard_normal((RANK, n_columns))
    factors = generator.standard_normal((n_rows, RANK))
    for block in chunks(n_rows, n_columns, cells=BLOCK_CELLS):
        values = factors[block] @ loadings
        values += generator.standard_normal(values.shape)
        values[generator.random(values.shape) < GAP_SHARE] = np.nan
        rows = pd.DataFrame(values.round(5)).add_prefix("x")
        rows.to_csv(file, mode="a", header=block.start == 0, index=False)


def gaps() -> Iterator[Row]:
    """The cost of each whole command, and its ratios to the cost on the smallest table."""
    with TemporaryDirectory() as scratch:
        files = {
            f"{rows:,} x {columns:,}": Path(scratch, f"{rows}x{columns}.csv")
            for rows, columns in SHAPES
        }
        for file, shape in zip(files.values(), SHAPES, strict=True):
            write_table(file, *shape)
        for command in COMMANDS:
            out = Path(scratch, "out.csv")
            start = [sys.executable, "-m", "pca2vae", command, "--force", "--out", out]
            runs = {shape: resources_used([*start, file]) for shape, file in files.items()}
            smallest, *_ = runs.values()
            for size, run in runs.items():
                yield {
                    "command": command,
                    "table": size,
                    **run,
                    "time ratio": run["seconds"] / smallest["seconds"],
                    "memory ratio": run["peak, GB"] / smallest["peak, GB"],
                }


if __name__ == "__main__":
    run_benchmarks(__doc__, gaps)
