"""The sheet: the form that every table takes once its header is found, whatever its file type."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pca2vae.errors import UserError
from pca2vae.io import frames, header
from pca2vae.io.missing import is_spelled
from pca2vae.io.numbers import as_written
from pca2vae.io.options import ReadOptions

# Empty rows do not count towards the header's sample, so more rows than that are passed to it.
TOP_ROWS = 10 * header.SAMPLE_ROWS


@dataclass(frozen=True)
class Sheet:
    """The cells below a table's header, as pandas read them."""

    frame: pd.DataFrame  # its index holds each row's line number in the file
    names: list[str] | None  # None if there is no header
    width: int  # the number of columns; the frame may have spare ones, to catch extra cells
    unit: str = "row"  # what messages call a row: "line", "row" or, if transposed, "column"
    typed: bool = False  # from a DataFrame or Parquet, so it has no titles, totals or notes
    n_index_columns: int = 0  # how many of the first columns hold a DataFrame's index
    separator: str = ","
    decimal_mark: str | None = None  # the decimal mark, if it was given or any cell shows it
    gaps_read_as_nan: Collection[str] = ()  # spellings, such as "NA", that the frame does not show
    notes: list[str] = field(default_factory=list)  # what the reader decided, for the user


def sheet_from_frame(frame: pd.DataFrame, options: ReadOptions) -> Sheet:
    """The sheet of a DataFrame. An index other than 0, 1, 2, ... becomes the first columns."""
    names = [as_written(name) for name in frame.columns]
    n_index_columns = 0
    if not frames.has_default_index(frame):
        index = frames.index_as_columns(frame)
        n_index_columns = index.shape[1]
        names = [*index.columns, *names]
        frame = pd.concat([index, frame.reset_index(drop=True)], axis=1, ignore_index=True)
    frame = frames.with_plain_columns(frame)
    if options.transpose:
        return sheet_from_grid(pd.DataFrame([names, *frame.to_numpy(object)]), options)
    frame = _numbered_from_one(frame)
    return Sheet(frame, names, width=len(names), typed=True, n_index_columns=n_index_columns)


def sheet_from_grid(grid: pd.DataFrame, options: ReadOptions) -> Sheet:
    """The sheet in a grid that holds all of a file's cells, its title and header among them."""
    unit = "row"
    if options.transpose:
        unit = "column"
        # As objects, the cells stay in one array. pandas would make one for each column of strings.
        grid = _numbered_from_one(_without_title(grid.astype(object)).T)
    top = grid[: options.header_line + TOP_ROWS]
    rows = list(map(header.Row, top.index, top.astype(object).to_numpy(na_value="").tolist()))
    notes: list[str] = []
    names, data = header.split_header(rows, options, unit, notes)
    return Sheet(grid.loc[data[0].line :], names, width=grid.shape[1], unit=unit, notes=notes)


def too_many_cells_error(place: str, n_cells: int) -> UserError:
    """The error for a row that is wider than its table. ``place`` is such as "line 5"."""
    return UserError(
        f"{place} has {n_cells} cells, more than the table has columns. Quote cells that hold the "
        "separator, or pass --sep or --header."
    )


def _without_title(grid: pd.DataFrame) -> pd.DataFrame:
    """The grid from its first row that is over half as full as the fullest."""
    is_empty = is_spelled(pd.Series(grid.to_numpy().ravel(), dtype=object), {""})
    n_filled = (~is_empty).reshape(grid.shape).sum(axis=1)
    is_wide = n_filled > n_filled.max(initial=0) / 2
    return grid[np.logical_or.accumulate(is_wide)]


def _numbered_from_one(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(np.arange(len(frame)) + 1)
