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
from pca2vae.io.sheet import reading_as

DEFAULT_HEADER = ["0", "1"]  # what pandas writes for two columns without names
UNCLEAR_NUMBERING = "the rows may be numbered from 0 or from 1. Pass --first-row."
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

        if not (header or is_array) and len(pairs) > 1 and endpoints[0].tolist() == DEFAULT_HEADER:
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


def _read_array(path: Path) -> pd.DataFrame:
    with reading_as(arrays.FILE_TYPE):
        edges = np.load(path, allow_pickle=False)
        if not isinstance(edges, np.ndarray):
            edges = arrays.named_array(edges, "edges")
        if edges.shape[:1] == (2,):  # (2, edges), as PyTorch Geometric stores them
            edges = edges.T
        return pd.DataFrame(edges.astype(np.int64).astype(str))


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
