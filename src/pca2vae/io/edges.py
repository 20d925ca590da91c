"""Reading a graph's edges, as pairs of a table's rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError, quoted
from pca2vae.io import arrays, naming_path_in_errors, table_cells
from pca2vae.io.cells import Cells
from pca2vae.io.options import ReadOptions
from pca2vae.io.sources import reading_as


def read_edges(name: Path, dataset: Dataset, first_row: int | None) -> np.ndarray:
    """The distinct undirected edges, without loops, as row positions from 0: (edges, 2).

    The file gives rows by their names, if the table has names and ``first_row`` is None. Otherwise
    it gives them by numbers that start at ``first_row``, which is inferred if it is None.
    """
    n_rows = len(dataset.values)
    with naming_path_in_errors(name) as path:
        endpoints = _read_endpoints(path)
        rows_have_names = dataset.names.dtype.kind == "U"
        if rows_have_names and first_row is None:
            pairs = _look_up(endpoints, dataset.names)
        else:
            numbers = _look_up(endpoints, np.arange(n_rows + 1).astype(str))
            pairs = _counted_from_zero(numbers, n_rows, first_row)
    is_loop = pairs[:, 0] == pairs[:, 1]
    return np.unique(np.sort(pairs[~is_loop], axis=1), axis=0)


def _read_endpoints(path: Path) -> np.ndarray:
    """The file's first two columns as text: (lines, 2). Others, such as weights, are ignored."""
    cells = table_cells(path, ReadOptions(header="none", verbatim=True))
    columns = _array_columns(path) if cells is None else _table_columns(cells)
    if columns.ndim != 2 or columns.shape[1] < 2:
        raise UserError("an edge is a line with two rows' names or numbers.")
    return columns[:, :2]


def _table_columns(cells: Cells) -> np.ndarray:
    columns = [cells.column_as_written(column) for column in range(len(cells.names))]
    top_left_cell = columns[0][0]
    if top_left_cell == "" and len(columns) > 2:  # the first column is pandas' index
        del columns[0]
    return np.column_stack(columns)


def _array_columns(path: Path) -> np.ndarray:
    with reading_as(arrays.FILE_TYPE):
        edges = np.load(path, allow_pickle=False)
        if not isinstance(edges, np.ndarray):
            edges = arrays.named_array(edges, "edges")
    if edges.shape[:1] == (2,):  # (2, edges), as PyTorch Geometric stores them
        edges = edges.T
    return edges.astype(np.int64).astype(str)


def _look_up(endpoints: np.ndarray, node_names: np.ndarray) -> np.ndarray:
    """Each endpoint's position in ``node_names``, without any title and header: (edges, 2)."""
    nodes = pd.Index(node_names)
    if not nodes.is_unique:
        raise UserError("the table's rows do not have distinct names. Pass --first-row.")
    pairs = nodes.get_indexer(endpoints.ravel()).reshape(-1, 2)  # -1 where there is no such node
    start = _first_edge(endpoints, pairs)
    unknown = endpoints[start:][pairs[start:] < 0]
    if len(unknown):
        raise UserError(f"{quoted(unknown[0])} is not a row of the table.")
    return pairs[start:]


def _first_edge(endpoints: np.ndarray, pairs: np.ndarray) -> int:
    """The first line that names a node, unless that is pandas' default header, "0,1"."""
    first = int((pairs >= 0).any(axis=1).argmax())
    later_pairs = pairs[first + 1 :]
    # "0,1" is taken as a header if no later edge has a node 0.
    if len(later_pairs) and list(endpoints[first]) == ["0", "1"] and later_pairs.min() > 0:
        return first + 1
    return first


def _counted_from_zero(numbers: np.ndarray, n_rows: int, first_row: int | None) -> np.ndarray:
    """Turn row numbers that start at ``first_row`` into positions."""
    if first_row is None:
        starts_at_zero = numbers.min() == 0
        starts_at_one = numbers.max() == n_rows
        if starts_at_zero == starts_at_one:
            raise UserError("the rows may be numbered from 0 or from 1. Pass --first-row.")
        first_row = 0 if starts_at_zero else 1
    positions = numbers - first_row
    if positions.min() < 0 or positions.max() >= n_rows:
        raise UserError(f"the edges name rows beyond the table's {n_rows:,}.")
    return positions
