"""The command `outliers`: a score for every row of a file, with no labels and no earlier run."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.outlier_scores import MAX_FAULTS, Faults, outlier_scores
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import standardize
from pca2vae.errors import UserError
from pca2vae.io import writing
from pca2vae.io.rows import original_cell
from pca2vae.selection.screening import mask_extreme_values

MIN_ROWS = 10  # fewer rows do not show what a typical one is
PRINTED_ROWS = 5


def outliers(path: Path, out: Path | None, force: bool, read_options: Mapping[str, Any]) -> None:
    """Write every row's outlier score, and print the rows with the highest."""
    writing.check_output(out, force, [path], table=True)
    dataset = io.read(path, **read_options)
    print(*dataset.notes, sep="\n", file=sys.stderr)
    table = outlier_table(dataset)
    writing.write_rows(out, dataset, table)
    _print_top_outliers(dataset, table)


def outlier_table(dataset: Dataset) -> pd.DataFrame:
    """A table of each row's outlier score and, unless it is an image, its least expected cells."""
    schema = dataset.schema
    rows = np.arange(len(dataset.values))
    if len(rows) < MIN_ROWS:
        raise UserError(
            f"{len(rows)} rows are too few to find outliers. At least {MIN_ROWS} are needed."
        )
    is_table = schema.columns and not schema.channels
    without_extremes, _ = mask_extreme_values(dataset)
    no_test_rows = rows[:0]
    data = standardize(
        without_extremes, rows, no_test_rows, "none", scale="each" if is_table else "shared"
    )
    result = outlier_scores(data, dataset.values)

    table = pd.DataFrame({"score": result.scores.round(4)})
    if dataset.lines is not None:
        table.insert(0, "line", dataset.lines)
    if schema.columns:
        faults = result.faults(rows)
        for rank in range(MAX_FAULTS):
            suffix = "" if rank == 0 else f"_{rank + 1}"
            names = [f"column{suffix}", f"value{suffix}", f"expected{suffix}"]
            table[names] = _describe_faults(dataset, faults, rank)
    return table


def _describe_faults(dataset: Dataset, faults: Faults, rank: int) -> np.ndarray:
    """The column name, value and expected value of each row's fault of this rank: (rows, 3).

    The three are empty where a row has fewer faults.
    """
    schema = dataset.schema
    columns = faults.columns[:, rank]
    text = np.full((len(columns), 3), "", dtype=object)
    for row in np.flatnonzero(columns >= 0).tolist():
        column = columns[row]
        value = original_cell(dataset, row, column)
        expected = schema.format_value(faults.expected[row, rank], column)
        text[row] = (schema.columns[column], value, expected)
    return text


def _print_top_outliers(dataset: Dataset, table: pd.DataFrame) -> None:
    print("\nThe highest outlier scores, where a typical row scores 0:", file=sys.stderr)
    for row, outlier in table.nlargest(PRINTED_ROWS, "score").iterrows():
        line = f"{outlier.score:6.1f}  {dataset.describe_row(row)}"
        if outlier.get("column"):
            line += f"  {outlier.column} is {outlier.value}, where {outlier.expected} is expected"
        print(line, file=sys.stderr)
