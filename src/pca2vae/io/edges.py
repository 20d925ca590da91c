"""A list of edges, as pairs of a table's row numbers."""

from pathlib import Path

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError, quoted
from pca2vae.io import located, sources, table_cells
from pca2vae.io.options import ReadOptions, find


def read_edges(name: Path, dataset: Dataset, first_row: int | None) -> np.ndarray:
    """(m, 2) from 0, each once. An edge names two rows by their names, or else by their numbers."""
    with located(name) as path:
        ends, rows = _ends(path), len(dataset.values)
        named = dataset.names.dtype.kind == "U" and first_row is None
        nodes = pd.Index(dataset.names if named else np.arange(rows + 1).astype(str))
        if not nodes.is_unique:
            raise UserError("the table's rows do not have distinct names. Pass --first-row.")
        pairs = nodes.get_indexer(ends.ravel()).reshape(-1, 2)
        start = int((pairs >= 0).any(axis=1).argmax())  # below any title and header
        start += bool(
            start + 1 < len(ends)
            and list(ends[start]) == ["0", "1"]
            and pairs[start + 1 :].min() > 0
        )
        ends, pairs = ends[start:], pairs[start:]
        if (pairs < 0).any():
            raise UserError(f"{quoted(ends[pairs < 0][0])} is no row of the table.")
        if not named:
            if first_row is None and (pairs.min() == 0) == (pairs.max() == rows):
                raise UserError("the rows may be numbered from 0 or from 1. Pass --first-row.")
            pairs -= int(pairs.min() > 0) if first_row is None else first_row
            if not 0 <= pairs.min() <= pairs.max() < rows:
                raise UserError(f"the edges name rows beyond the table's {rows:,}.")
    return np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)


def _ends(path: Path) -> np.ndarray:
    """(m, 2) text. Further columns, such as weights, are passed over."""
    if cells := table_cells(path, ReadOptions(header="none", verbatim=True)):
        columns = [cells.written(at) for at in range(len(cells.names))]
        ends = np.column_stack(columns[columns[0][0] == "" and len(columns) > 2 :])  # pandas' index
    else:
        with sources.readable("NumPy arrays without pickle"):
            ends = np.load(path, allow_pickle=False)
            if not isinstance(ends, np.ndarray):
                ends = ends[ends.files[find(["edges"], ends.files, "array")[0]]]
        ends = (ends.T if ends.shape[:1] == (2,) else ends).astype(np.int64).astype(str)
    if ends.ndim != 2 or ends.shape[1] < 2:
        raise UserError("an edge is a line with two rows' names or numbers.")
    return ends[:, :2]
