"""`pca2vae outliers`: a score for every row of a file, with no labels and no earlier run."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.outlier_scores import FAULTS, outlier_scores
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import standardize
from pca2vae.errors import UserError
from pca2vae.io import writing
from pca2vae.io.rows import original_cell
from pca2vae.selection.screening import screened

MIN_ROWS = 10
NAMED = 5


def outliers(path: Path, out: Path | None, force: bool, reading: Mapping[str, Any]) -> None:
    writing.check_free(out, force, [path], table=True)
    dataset = io.read(path, **reading)
    print(*dataset.notes, sep="\n", file=sys.stderr)
    table = scored(dataset)
    writing.rows(out, dataset, table)
    print("\nThe strangest rows, where 0 is a typical score:", file=sys.stderr)
    for row, own in table.nlargest(NAMED, "score").iterrows():
        cell = (
            "{column} is {value}, where {expected} is expected".format(**own)
            if own.get("column")
            else ""
        )
        print(f"{own.score:6.1f}  {dataset.place(row)}  {cell}".rstrip(), file=sys.stderr)


def scored(dataset: Dataset) -> pd.DataFrame:
    schema, rows = dataset.schema, np.arange(len(dataset.values))
    if len(rows) < MIN_ROWS:
        raise UserError(
            f"{len(rows)} rows are too few to say which are strange. It takes {MIN_ROWS}."
        )
    scale = "each" if schema.columns and not schema.channels else "shared"
    data = standardize(screened(dataset)[0], rows, rows[:0], "none", scale=scale)
    found = outlier_scores(data, dataset.values)
    table = pd.DataFrame({"score": found.scores.round(4)})
    if dataset.lines is not None:
        table.insert(0, "line", dataset.lines)
    if not schema.columns:
        return table
    faults = found.faults(rows)
    for turn in range(FAULTS):
        at, suffix = faults.columns[:, turn], f"_{turn + 1}" * bool(turn)
        guilty, cells = np.flatnonzero(at >= 0), np.full((len(rows), 3), "", dtype=object)
        for row, own in zip(guilty.tolist(), at[guilty], strict=True):
            cells[row] = (
                schema.columns[own],
                original_cell(dataset, row, own),
                schema.format_value(faults.expected[row, turn], own),
            )
        table[[f"column{suffix}", f"value{suffix}", f"expected{suffix}"]] = cells
    return table
