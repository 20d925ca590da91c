"""Reading a text file that is to be written back, without parsing each of its cells in Python.

Such a file is read as text, since a fill must be written as the cells around it are. Most columns
hold only plain numbers, such as -12.50, and empty cells. pyarrow converts each of those at once.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pca2vae.io.cells import Cells, parse_sheet
from pca2vae.io.delimited import read_delimited
from pca2vae.io.options import ReadOptions

# By decimal mark. While that is unknown, a cell such as 1.234 must stay text, to help decide it.
# The lengths are bounded, so that no match overflows a float.
PLAIN_NUMBER = {
    ".": r"^-?\d{1,99}(\.\d+)?([eE][-+]?\d\d?)?$",
    ",": r"^-?\d{1,99}(,\d+)?([eE][-+]?\d\d?)?$",
    None: r"^-?\d{1,99}$",
}


def read_text_cells(path: Path, options: ReadOptions) -> Cells:
    """The same cells as ``io.table_cells`` gives for a delimited file, in less time."""
    sheet = read_delimited(path, options)
    texts = sheet.frame
    decimal_mark = options.decimal or sheet.decimal_mark
    columns = {name: _as_numbers_if_plain(column, decimal_mark) for name, column in texts.items()}
    converted = pd.DataFrame(columns, index=texts.index, copy=False)
    cells = parse_sheet(replace(sheet, frame=converted), options)
    return replace(
        cells, sheet=replace(cells.sheet, frame=texts), frame=texts.loc[cells.frame.index]
    )


def _as_numbers_if_plain(column: pd.Series, decimal_mark: str | None) -> pd.Series | np.ndarray:
    """The column as floats if each cell is a plain number or empty, and otherwise as it is."""
    cells = pa.array(column, pa.large_string(), from_pandas=True)
    is_plain = pc.match_substring_regex(cells, PLAIN_NUMBER[decimal_mark])
    if not pc.all(is_plain).as_py():  # this skips the empty cells
        return column
    if decimal_mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    return np.asarray(pc.cast(cells, pa.float64()))
