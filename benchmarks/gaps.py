"""The time and the memory of `outliers` and `impute` on a table with gaps, as the table grows."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from measuring import Row, run_benchmarks
from speed import resources_used

from pca2vae.data.preprocessing import chunks

COMMANDS = ["outliers", "impute"]
BASE_SHAPE = (5000, 200)
LARGER_SHAPES = [(50_000, 200), (5000, 2000)]
RANK = 10
GAP_SHARE = 0.03
BASE_REPEATS = 5  # a run on the base table takes seconds, and varies by a fifth
# A child's peak memory starts at that of its parent, so a table is made this many cells at a time.
BLOCK_CELLS = 100_000


class Table(NamedTuple):
    """A generated CSV file."""

    file: Path
    shape: str  # as in "5,000 x 200"
    gap_share: float


def write_table(folder: Path, n_rows: int, n_columns: int, gap_share: float) -> Table:
    """Write a table of rank ``RANK`` plus unit noise, with this share of its cells empty."""
    generator = np.random.default_rng(0)
    loadings = generator.standard_normal((RANK, n_columns))
    factors = generator.standard_normal((n_rows, RANK))
    file = folder / f"{n_rows}x{n_columns} with gaps of {gap_share}.csv"
    for block in chunks(n_rows, n_columns, cells=BLOCK_CELLS):
        values = factors[block] @ loadings
        values += generator.standard_normal(values.shape)
        values[generator.random(values.shape) < gap_share] = np.nan
        rows = pd.DataFrame(values.round(5)).add_prefix("x")
        rows.to_csv(file, mode="a", header=block.start == 0, index=False)
    return Table(file, f"{n_rows:,} x {n_columns:,}", gap_share)


def gaps() -> Iterator[Row]:
    """Each command's cost, and its ratios to the cost of the run that the last column names."""
    with TemporaryDirectory() as scratch:
        complete = write_table(Path(scratch), *BASE_SHAPE, gap_share=0)
        base = write_table(Path(scratch), *BASE_SHAPE, GAP_SHARE)
        larger_tables = [write_table(Path(scratch), *shape, GAP_SHARE) for shape in LARGER_SHAPES]
        measure("outliers", complete)  # the first run also reads the libraries from the disk

        without_gaps, *with_gaps_by_command = median_runs(
            [("outliers", complete), *((command, base) for command in COMMANDS)]
        )
        yield without_gaps
        for command, with_gaps in zip(COMMANDS, with_gaps_by_command, strict=True):
            yield with_gaps | ratios(with_gaps, without_gaps, "outliers without gaps")
            base_name = f"{command} on {base.shape}"
            for table in larger_tables:
                larger = measure(command, table)
                yield larger | ratios(larger, with_gaps, base_name)
            (on_one_core,) = median_runs([(command, base)], "--jobs", "1")
            yield on_one_core | ratios(on_one_core, with_gaps, base_name)


def median_runs(jobs: list[tuple[str, Table]], *flags: str) -> list[Row]:
    """For each command and table, the run with the median time.

    The jobs take turns, so that a slow minute of the machine affects all of them.
    """
    runs_by_job: list[list[Row]] = [[] for _ in jobs]
    for _ in range(BASE_REPEATS):
        for (command, table), runs in zip(jobs, runs_by_job, strict=True):
            runs.append(measure(command, table, *flags))
    for runs in runs_by_job:
        runs.sort(key=lambda run: run["seconds"])
    return [runs[BASE_REPEATS // 2] for runs in runs_by_job]


def measure(command: str, table: Table, *flags: str) -> Row:
    """Run a command in a new process, so that its start, its reading and its writing count too."""
    output_flags = ["--out", table.file.with_name("out.csv"), "--force"]
    command_line = [sys.executable, "-m", "pca2vae", command, table.file, *output_flags, *flags]
    return {
        "command": " ".join([command, *flags]),
        "table": table.shape,
        "missing, %": round(100 * table.gap_share),
        **resources_used(command_line),
    }


def ratios(run: Row, reference: Row, reference_name: str) -> Row:
    """The time and the peak memory of a run, as multiples of those of another."""
    return {
        "time ratio": run["seconds"] / reference["seconds"],
        "memory ratio": run["peak, GB"] / reference["peak, GB"],
        "relative to": reference_name,
    }


if __name__ == "__main__":
    run_benchmarks(__doc__, gaps)
