"""Reading the cells of an edge file, and finding the two columns that hold an edge's ends."""

import csv
import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted_list
from pca2vae.io import arrays, sources
from pca2vae.io.delimited import read_lines
from pca2vae.io.numbers import as_written, is_number, parse_leniently
from pca2vae.io.options import ReadOptions, find_names

SEPARATORS = ",\t;| "  # on a tie the earlier wins
SEPARATOR_SAMPLE_LINES = 200  # enough to get past the comments at the top
COMMENT_SIGNS = ("#", "%")
TRAILING_COMMENT = re.compile(r"\s# .*")

# The usual names of an edge's ends. They match "source", "FromNodeId" and "node_1".
SOURCE_NAME = re.compile(
    r"(source|src|from|origin|start|head|citing|u|(node|vertex)[ _]?[1a])([ _]?node)?([ _]?id)?",
    re.IGNORECASE,
)
TARGET_NAME = re.compile(
    r"(target|tgt|dst|dest|destination|to|end|tail|cited|v|(node|vertex)[ _]?[2b])"
    r"([ _]?node)?([ _]?id)?",
    re.IGNORECASE,
)
WEIGHT_NAME = re.compile(r"w|weights?|value|count|strength|score|rating", re.IGNORECASE)


class EdgeList(NamedTuple):
    """The lines of an edge file below its header."""

    endpoints: np.ndarray  # (lines, 2) text
    has_header: bool


def read_edge_list(
    path: Path, nodes: Collection[str], columns: Sequence[str] | None, encoding: str | None
) -> EdgeList:
    """The two ends of each edge. ``nodes`` are the names by which the file may give a row."""
    if path.suffix.lower() in arrays.SUFFIXES:
        grid = _read_array(path)
    else:
        grid = _read_grid(path, nodes, encoding or ReadOptions.encoding)
    if grid.empty or grid.shape[1] < 2:
        raise UserError("an edge is a line with two rows' names or numbers.")
    grid = _spelled_as_nodes(grid, nodes)
    header, body = _split_header(grid, nodes)
    if columns:
        positions = _find_columns(columns, header, body.shape[1])
    else:
        positions = _detect_columns(header, body, nodes)
    return EdgeList(body.iloc[:, positions].to_numpy(str), has_header=header is not None)


def _read_array(path: Path) -> pd.DataFrame:
    with sources.reading_as(arrays.FILE_TYPE):
        edges = np.load(path, allow_pickle=False)
        if not isinstance(edges, np.ndarray):
            edges = arrays.named_array(edges, "edges")
        if edges.shape[:1] == (2,):  # (2, edges), as PyTorch Geometric stores them
            edges = edges.T
        return pd.DataFrame(edges.astype(np.int64).astype(str))


def _read_grid(path: Path, nodes: Collection[str], encoding: str) -> pd.DataFrame:
    """All cells as text, the header among them, without comments and empty rows and columns."""
    suffix = path.suffix.lower()
    if suffix in sources.WORKBOOK_SUFFIXES:
        rows = sources.read_workbook(path, ReadOptions(header="none")).frame.to_numpy().tolist()
    elif suffix in sources.PARQUET_SUFFIXES or path.is_dir():
        sheet = sources.read_parquet(path, ReadOptions())
        rows = [sheet.names, *sheet.frame.to_numpy(object).tolist()]
    else:
        rows = _split_lines(read_lines(path, encoding), nodes)
    rows = [list(map(as_written, row)) for row in rows]
    rows = [row for row in rows if any(row) and not _is_comment(row[0], nodes)]
    columns = zip_longest(*rows, fillvalue="")  # short rows are padded
    grid = pd.DataFrame(dict(enumerate(columns)), dtype=object)
    return grid.loc[:, grid.ne("").any()]


def _is_comment(first_cell: str, nodes: Collection[str]) -> bool:
    return first_cell.startswith(COMMENT_SIGNS) and first_cell not in nodes  # "#tag" may be a node


def _split_lines(lines: list[str], nodes: Collection[str]) -> list[list[str]]:
    """Split the lines at the separator that turns the most of their first cells into nodes."""
    lines = [TRAILING_COMMENT.sub("", line).rstrip() for line in lines]

    def split(lines: list[str], separator: str) -> list[list[str]]:
        if separator == " ":
            lines = [" ".join(line.split()) for line in lines]  # any run of spaces and tabs
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))

    def count_nodes(separator: str) -> int:
        rows = [row for row in split(lines[:SEPARATOR_SAMPLE_LINES], separator) if len(row) > 1]
        return sum(cell.strip() in nodes or is_number(cell) for row in rows for cell in row)

    try:
        return split(lines, max(SEPARATORS, key=count_nodes))
    except csv.Error:
        raise UserError("a line opens a quotation mark that is never closed.") from None


def _spelled_as_nodes(grid: pd.DataFrame, nodes: Collection[str]) -> pd.DataFrame:
    """The grid with "3" for "3.0" and for the "3.000e+00" that NumPy's savetxt writes."""
    respelled = {}
    for cell in set(grid.to_numpy().ravel()):
        if cell not in nodes and is_number(cell):
            number = as_written(parse_leniently(cell))
            if number in nodes:
                respelled[cell] = number
    return grid.map(lambda cell: respelled.get(cell, cell)) if respelled else grid


def _split_header(
    grid: pd.DataFrame, nodes: Collection[str]
) -> tuple[list[str] | None, pd.DataFrame]:
    """The line above the first that names a node, if there is one, and the lines from there on."""
    first = int(grid.isin(nodes).any(axis=1).argmax())
    top_row = grid.iloc[first].tolist()
    default_names = [str(number) for number in range(grid.shape[1] - 1)]
    if top_row == ["", *default_names] and len(default_names) >= 2:  # pandas' ",0,1"
        first += 1
    header = grid.iloc[first - 1].tolist() if first else None
    return header, grid.iloc[first:]


def _find_columns(wanted: Sequence[str], header: list[str] | None, width: int) -> list[int]:
    """The positions of the columns that the user gave by name, or by a number from 1."""
    numbers = [str(number) for number in range(1, width + 1)]
    names = header if header and not set(wanted) <= set(numbers) else numbers
    positions = find_names(wanted, names)
    if positions[0] == positions[1]:
        raise UserError("--edge-columns names one column twice. An edge has two ends.")
    return positions


def _detect_columns(
    header: list[str] | None, body: pd.DataFrame, nodes: Collection[str]
) -> list[int]:
    """The columns with the usual names or else the first two, unless a later one may hold nodes."""
    names = header or [str(number) for number in range(1, body.shape[1] + 1)]
    sources_found = [column for column, name in enumerate(names) if SOURCE_NAME.fullmatch(name)]
    targets_found = [column for column, name in enumerate(names) if TARGET_NAME.fullmatch(name)]
    if len(sources_found) == len(targets_found) == 1:
        return sources_found + targets_found

    columns = [column for column, name in enumerate(names) if not WEIGHT_NAME.fullmatch(name)]
    if len(columns) > 2 and not names[0]:  # pandas' index
        del columns[0]
    if len(columns) < 2:
        columns = [0, 1]
    later_may_be_nodes = any(
        body.iloc[:, column].isin(nodes).mean() > 0.5 for column in columns[2:]
    )
    # Without a header, "source target weight" is the custom, unless the first column is an id.
    is_customary = header is None and not body.iloc[:, 0].is_unique
    if later_may_be_nodes and not is_customary:
        raise UserError(
            f"it is unclear which of the columns {quoted_list(names)} hold an edge's two rows. "
            "Pass --edge-columns SOURCE TARGET."
        )
    return columns[:2]
