"""Reading a graph's edges, as pairs of a table's rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError, quoted, quoted_list
from pca2vae.io import naming_path_in_errors
from pca2vae.io.edge_files import read_edge_list

DEFAULT_HEADER = ["0", "1"]  # what pandas writes for two columns without names
UNCLEAR_NUMBERING = "the rows may be numbered from 0 or from 1. Pass --first-row."


def read_edges(
    name: Path,
    dataset: Dataset,
    first_row: int | None,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
) -> np.ndarray:
    """The distinct undirected edges, without loops, as row positions from 0: (edges, 2).

    The file gives rows by their names, if the table has names and ``first_row`` is None. Otherwise
    it gives them by numbers that start at ``first_row``, which is inferred if it is None.
    ``columns`` are the two that hold an edge's ends. A guess goes into the dataset's notes.
    """
    n_rows = len(dataset.values)
    by_name = dataset.names.dtype.kind == "U" and first_row is None
    nodes = pd.Index(dataset.names if by_name else np.arange(n_rows + 1).astype(str))
    with naming_path_in_errors(name) as path:
        if not nodes.is_unique:
            raise UserError("the table's rows do not have distinct names. Pass --first-row.")
        endpoints, has_header = read_edge_list(path, set(nodes), columns, encoding)
        pairs = nodes.get_indexer(endpoints.ravel()).reshape(-1, 2)  # -1 where there is no node

        may_be_header = not has_header and path.suffix.lower() not in (".npy", ".npz")
        if may_be_header and len(pairs) > 1 and endpoints[0].tolist() == DEFAULT_HEADER:
            if (pairs[0] < 0).any() or (
                not by_name and _starts_at_one(pairs[1:], n_rows, first_row)
            ):
                endpoints = endpoints[1:]
                pairs = pairs[1:]
            else:
                dataset.notes.append('Taken as an edge, not as a header: the first line, "0", "1".')

        if (pairs < 0).any():
            raise _unknown_node_error(endpoints, pairs)
        if not by_name:
            pairs = _counted_from_zero(pairs, n_rows, first_row)
    is_loop = pairs[:, 0] == pairs[:, 1]
    return np.unique(np.sort(pairs[~is_loop], axis=1), axis=0)


def _unknown_node_error(endpoints: np.ndarray, pairs: np.ndarray) -> UserError:
    edge, end = np.argwhere(pairs < 0)[0]
    node = endpoints[edge, end]
    problem = f"{quoted(node)} is no row of the table" if node else "an end is missing"
    return UserError(
        f"{problem}, in edge {edge + 1} ({quoted_list(endpoints[edge].tolist())}). Correct that "
        "line, or remove it."
    )


def _starts_at_one(numbers: np.ndarray, n_rows: int, first_row: int | None) -> bool:
    """Whether the edges below a first line of 0, 1 count from 1, which makes that line a header."""
    if first_row is not None:
        return first_row == 1
    counts_from_zero = numbers.min() <= 0 or numbers.max() == n_rows - 1
    if counts_from_zero or numbers.max() == n_rows:
        return not counts_from_zero
    raise UserError(UNCLEAR_NUMBERING)


def _counted_from_zero(numbers: np.ndarray, n_rows: int, first_row: int | None) -> np.ndarray:
    """Turn row numbers that start at ``first_row`` into positions."""
    if first_row is None:
        starts_at_zero = numbers.min() == 0
        starts_at_one = numbers.max() == n_rows
        if starts_at_zero == starts_at_one:
            raise UserError(UNCLEAR_NUMBERING)
        first_row = 0 if starts_at_zero else 1
    positions = numbers - first_row
    if positions.min() < 0 or positions.max() >= n_rows:
        raise UserError(f"the edges name rows beyond the table's {n_rows:,}.")
    return positions
