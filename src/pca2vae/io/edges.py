"""Reading a graph's edges, as pairs of a table's rows."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError, quoted, quoted_list
from pca2vae.io import arrays, naming_path_in_errors, open_table
from pca2vae.io.cells import as_written, parse_leniently
from pca2vae.io.delimited import TextFile
from pca2vae.io.options import ReadOptions, find_names

DEFAULT_HEADER = ["0", "1"]  # what pandas writes for two columns without names
# A comment after an edge, or the attributes that networkx writes there.
AFTER_EDGE = re.compile(r"\s(# .*|\{.*\})\s*$")
FIRST_CELL = re.compile(r"[^,;|\s]*")

# The usual names of an edge's ends. They match "source", "FromNodeId" and "node_1".
END_NAME = r"(?i)({}|(node|vertex)[ _]?[{}])([ _]?node)?([ _]?id)?"
SOURCE_NAME = re.compile(END_NAME.format("source|src|from|origin|start|head|citing|u", "1a"))
TARGET_NAME = re.compile(
    END_NAME.format("target|tgt|dst|dest|destination|to|end|tail|cited|v", "2b")
)
WEIGHT_NAME = re.compile(r"w|weights?|value|count|strength|score|rating", re.IGNORECASE)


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
        is_array = path.suffix.lower() in arrays.SUFFIXES
        grid = _read_array(path) if is_array else _read_cells(path, set(nodes), encoding)
        if grid.empty or grid.shape[1] < 2:
            raise UserError("an edge is a line with two rows' names or numbers.")
        header, body = _split_header(grid, nodes)
        endpoints = body.iloc[:, _find_ends(header, body, nodes, columns)].to_numpy(object)
        pairs = nodes.get_indexer(endpoints.ravel()).reshape(-1, 2)  # -1 where there is no node

        may_be_header = not (header or is_array) and endpoints[:1].tolist() == [DEFAULT_HEADER]
        _check_nodes(endpoints[int(may_be_header) :], pairs[int(may_be_header) :])
        if not by_name and first_row is None:
            first_row = _first_row(pairs, may_be_header, n_rows)
        if may_be_header and (first_row == 1 or (pairs[0] < 0).any()):
            pairs = pairs[1:]
        elif may_be_header:
            dataset.notes.append('Taken as an edge, not as a header: the first line, "0", "1".')
        pairs -= first_row or 0
        if ((pairs < 0) | (pairs >= n_rows)).any():
            raise UserError(f"the edges name rows beyond the table's {n_rows:,}.")
    is_loop = pairs[:, 0] == pairs[:, 1]
    return np.unique(np.sort(pairs[~is_loop], axis=1), axis=0)


def _read_array(path: Path) -> pd.DataFrame:
    edges, _ = arrays.load(path, ReadOptions(array="edges"))
    if edges.ndim != 2:
        return pd.DataFrame()
    if len(edges) == 2:  # (2, edges), as PyTorch Geometric stores them
        edges = edges.T
    return pd.DataFrame(edges).map(as_written)


def _read_cells(path: Path, nodes: Collection[str], encoding: str | None) -> pd.DataFrame:
    """All cells as text, the header among them, without comments and empty rows and columns."""

    def is_comment(line: str) -> bool:  # "#tag" may be a node
        return line.startswith(("#", "%")) and FIRST_CELL.findall(line)[0] not in nodes

    def as_node(cell: str) -> str:  # "3" for "3.0", and for the "3.0e+00" of NumPy's savetxt
        number = cell if cell in nodes else as_written(parse_leniently(cell))
        return number if number in nodes else cell

    options = ReadOptions(encoding=encoding or ReadOptions.encoding, decimal=".")
    source = open_table(path, options) or TextFile(path, options)
    if isinstance(source, TextFile):
        lines = [AFTER_EDGE.sub("", line) for line in source.as_utf8().decode().splitlines()]
        text = "\n".join(line.strip() for line in lines if not is_comment(line.lstrip()))
        if not re.search("[,;|]", text) and not any(" " in node for node in nodes):
            text = text.replace("\t", " ")  # any run of spaces and tabs separates
        sheet = source.parse(text.encode(), options)
    else:
        sheet = source.read(options)
    rows = np.column_stack([sheet.column(column) for column in range(len(sheet.texts))])
    grid = pd.DataFrame(np.vstack([sheet.names, rows]) if sheet.names else rows, dtype=object)
    is_filled = grid.ne("")
    grid = grid.loc[is_filled.any(axis=1) & ~grid[0].map(is_comment), is_filled.any()]
    return grid.map(as_node)


def _split_header(grid: pd.DataFrame, nodes: pd.Index) -> tuple[list[str] | None, pd.DataFrame]:
    """The line above the first that names a node, if there is one, and the lines from there on."""
    first = int(grid.isin(nodes).any(axis=1).argmax())
    default_names = [str(number) for number in range(grid.shape[1] - 1)]
    if grid.iloc[first].tolist() == ["", *default_names] and len(default_names) >= 2:
        first += 1  # pandas' ",0,1"
    return (grid.iloc[first - 1].tolist() if first else None), grid.iloc[first:]


def _find_ends(
    header: list[str] | None, body: pd.DataFrame, nodes: pd.Index, wanted: Sequence[str] | None
) -> list[int]:
    """The columns that the user named, or those with the usual names, or else the first two."""
    numbers = [str(number) for number in range(1, body.shape[1] + 1)]
    names = header or numbers
    if wanted:
        positions = find_names(wanted, numbers if set(wanted) <= set(numbers) else names)
        if positions[0] == positions[1]:
            raise UserError("--edge-columns names one column twice. An edge has two ends.")
        return positions
    sources = [column for column, name in enumerate(names) if SOURCE_NAME.fullmatch(name)]
    targets = [column for column, name in enumerate(names) if TARGET_NAME.fullmatch(name)]
    if len(sources) == len(targets) == 1:
        return sources + targets

    columns = [column for column, name in enumerate(names) if not WEIGHT_NAME.fullmatch(name)]
    if len(columns) > 2 and not names[0]:  # pandas' index
        del columns[0]
    later_may_be_nodes = any(body.iloc[:, later].isin(nodes).mean() > 0.5 for later in columns[2:])
    # Without a header, "source target weight" is the custom, unless the first column is an id.
    is_customary = header is None and not body.iloc[:, 0].is_unique
    if later_may_be_nodes and not is_customary:
        raise UserError(
            f"it is unclear which of the columns {quoted_list(names)} hold an edge's two rows. "
            "Pass --edge-columns SOURCE TARGET."
        )
    return columns[:2] if len(columns) >= 2 else [0, 1]


def _check_nodes(endpoints: np.ndarray, pairs: np.ndarray) -> None:
    for edge, end in np.argwhere(pairs < 0)[:1]:
        node = endpoints[edge, end]
        problem = f"{quoted(node)} is no row of the table" if node else "an end is missing"
        raise UserError(
            f"{problem}, in edge {edge + 1} ({quoted_list(endpoints[edge].tolist())}). Correct "
            "that line, or remove it."
        )


def _first_row(numbers: np.ndarray, may_be_header: bool, n_rows: int) -> int:
    """Whether rows count from 0 or 1. A first line of 0, 1 that may be a header proves little."""
    starts_at_zero = 0 in numbers[int(may_be_header) :]
    starts_at_zero |= may_be_header and numbers.max() == n_rows - 1
    if starts_at_zero == (numbers.max() == n_rows):
        raise UserError("the rows may be numbered from 0 or from 1. Pass --first-row.")
    return 0 if starts_at_zero else 1
