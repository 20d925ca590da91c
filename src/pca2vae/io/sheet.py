"""The sheet: the grid of cells that every table becomes, whatever it was read from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pca2vae.errors import UserError, quoted
from pca2vae.io.cells import MISSING_MARKERS, as_written, is_number, parse_leniently, parse_number
from pca2vae.io.options import ReadOptions

# The kinds of cell. Code relies on their order: those up to TEXT hold a value.
NUMBER = 0  # as programs write it: -1.5e-3
FORMATTED = 1  # a number as people write it: $1,200
TEXT = 2
MARKER = 3  # a spelling of a missing value: NA
DASH = 4  # a dash before spaces, which may be missing or an accountant's 0
EMPTY = 5
HIDDEN = 6  # unknown, but not to be filled, such as a formula without a stored result

PLAIN_NUMBER = r"^(?i)[-+]?(\d+\.?\d*(e[-+]?\d+)?|inf|infinity)$"
TWO_WAY_NUMBER = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"  # 1,234 is a number with either decimal mark
CELLS_PER_TASK = 2**16
LONG_COLUMN = 2000
TOP_ROWS = 200  # these hold the header, and most often show the decimal mark
MAX_VOTES = 1000


@dataclass(frozen=True)
class Sheet:
    """A grid of cells, each with its kind, its text and, if it is a number, its value.

    ``take`` drops rows from every field but ``texts``, ``widths`` and ``frame``. Those keep all
    the source's rows, and ``rows`` points into them.
    """

    numbers: np.ndarray  # (rows, columns), NaN where a cell is not a number
    kinds: np.ndarray  # (rows, columns)
    texts: list[pa.ChunkedArray]  # each whole column, with null for empty cells and stored numbers
    rows: np.ndarray  # (rows,) each row's position in the source, from 0
    lines: np.ndarray  # (rows,) its number in messages
    unit: str = "row"  # what messages call a row: "line", "row" or, if transposed, "column"
    decimal_mark: str = "."
    separator: str = ""  # of a text file
    widths: np.ndarray | None = None  # the cells in each row of a text file, by its position
    names: list[str] | None = None  # of the columns, with "" for none. None if there is no header
    frame: pd.DataFrame | None = None  # the cells with their types, if they came with types
    n_index_columns: int = 0  # how many of the first columns hold a DataFrame's index
    top: int = 0  # if it is transposed, the source's row that became the first column

    @property
    def is_number(self) -> np.ndarray:
        """Which cells are numbers: (rows, columns)."""
        return self.kinds <= FORMATTED

    @property
    def is_filled(self) -> np.ndarray:
        """Which cells show anything, if only "NA": (rows, columns)."""
        return self.kinds < EMPTY

    @cached_property
    def is_numeric(self) -> np.ndarray:
        """Which columns have more numbers than words, and not just a stray one: (columns,)."""
        n_numbers = np.count_nonzero(self.is_number, axis=0)
        n_words = np.count_nonzero(self.kinds == TEXT, axis=0)
        return (n_numbers > n_words) & (n_numbers >= min(2, n_numbers.max()))

    @cached_property
    def declared_categories(self) -> set[int]:
        """The columns to which a DataFrame gives the dtype ``category``."""
        dtypes = [] if self.frame is None else self.frame.dtypes.tolist()
        return {column for column, dtype in enumerate(dtypes) if dtype.name == "category"}

    def take(self, rows: np.ndarray) -> Self:
        """These rows only, which are given as ascending indices."""
        is_one_run = len(rows) > 0 and rows[-1] - rows[0] == len(rows) - 1
        chosen = slice(rows[0], rows[-1] + 1) if is_one_run else rows  # a slice copies nothing
        return replace(
            self,
            numbers=self.numbers[chosen],
            kinds=self.kinds[chosen],
            rows=self.rows[chosen],
            lines=self.lines[chosen],
        )

    def take_columns(self, columns: slice) -> Self:
        """These columns only."""
        return replace(
            self,
            numbers=self.numbers[:, columns],
            kinds=self.kinds[:, columns],
            texts=self.texts[columns],
            names=self.names and self.names[columns],
        )

    def column(self, column: int, rows: Any = slice(None)) -> np.ndarray:
        """The text of a column's cells, without the spaces around it: (rows,) Python strings."""
        cells = self.texts[column].take(self.rows[rows]).fill_null("").combine_chunks()
        encoded = pc.utf8_trim_whitespace(cells).dictionary_encode()  # equal cells share a string
        texts = encoded.dictionary.to_numpy(zero_copy_only=False)[encoded.indices.to_numpy()]
        numbers = self.numbers[rows, column]
        is_stored = (pc.binary_length(cells).to_numpy() == 0) & ~np.isnan(numbers)
        texts[is_stored] = [as_written(number) for number in numbers[is_stored].tolist()]
        return texts

    def row(self, row: int) -> list[str]:
        """The text of a row's cells."""
        texts = (column[self.rows[row]].as_py() for column in self.texts)
        numbers = self.numbers[row].tolist()
        pairs = zip(texts, numbers, strict=True)
        return [(text or as_written(number)).strip() for text, number in pairs]

    def copy_cells(self, column: int, rows: np.ndarray) -> None:
        """Give each cell of a column the contents of that in ``rows``: (rows,)."""
        positions = np.arange(len(self.texts[column]))
        positions[self.rows] = self.rows[rows]
        self.texts[column] = self.texts[column].take(positions)
        self.numbers[:, column] = self.numbers[rows, column]
        self.kinds[:, column] = self.kinds[rows, column]

    def place(self, row: int) -> str:
        """Where a row is, such as "line 5"."""
        return f"{self.unit} {self.lines[row]}"

    def transposed(self) -> "Sheet":
        """The sheet with a row for each column. A title above the table is left behind."""
        n_filled = self.is_filled.sum(axis=1)
        top = int(np.argmax(n_filled > n_filled.max() / 2))
        height, width = self.kinds.shape
        # Cell (row, column) is at column * height + row when the columns are end to end.
        by_row = np.arange(height * width).reshape(width, height).T[top:]
        cells = _end_to_end(self.texts).cast(pa.large_string()).take(by_row.ravel())
        texts = [cells[start : start + width] for start in range(0, len(cells), width)]
        rows = np.arange(width)
        numbers = self.numbers[top:].T
        kinds = self.kinds[top:].T
        return Sheet(numbers, kinds, texts, rows, rows + 1, "column", self.decimal_mark, top=top)

    def position(self, row: int, column: int) -> tuple[int, int]:
        """The row and the column of a cell in the source, both from 0."""
        if self.unit == "column":
            return self.top + column, int(self.rows[row])
        return int(self.rows[row]), column


class Fill(NamedTuple):
    """An imputed value, and the gap that it goes into. Positions count from 0."""

    row: int
    column: int
    gap: str  # what the cell holds now, such as "NA"
    text: str
    number: float | None  # None for a level that is not a number
    example: tuple[int, int] | None  # a known cell like it, to take a type and a style from


def parse_sheet(
    texts: list[pa.ChunkedArray],
    options: ReadOptions,
    stored: np.ndarray | None = None,
    lines: np.ndarray | None = None,
    separator: str = "",
) -> Sheet:
    """Parse columns of text. They are taken end to end, so that wide and long tables are alike.

    ``stored`` has the cells that are numbers already, and NaN elsewhere. It is filled in place.
    """
    shape = (len(texts[0]) if texts else 0, len(texts))
    if 0 in shape:
        raise UserError("there are no rows of data.")
    rows = np.arange(shape[0])
    unit = "line" if separator else "row"
    lines = rows + 1 if lines is None else lines
    decimal_mark = options.decimal or _find_decimal_mark(texts, lines, unit, separator)

    cells = _end_to_end(texts)
    numbers = np.empty(len(cells)) if stored is None else stored.ravel(order="F")
    kinds = np.zeros(len(cells), np.int8)

    def parse(part: slice) -> None:
        if stored is None:
            numbers[part] = np.nan
        _parse_cells(cells[part], numbers[part], kinds[part], decimal_mark, options.na_values)

    # Any word makes its whole part slower to parse, so a long column's header gets its own part.
    starts = {*range(0, len(cells), CELLS_PER_TASK), len(cells)}
    if len(rows) > LONG_COLUMN:
        starts |= {top + row for top in range(0, len(cells), len(rows)) for row in (0, TOP_ROWS)}
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(parse, starmap(slice, pairwise(sorted(starts)))))
    grids = (numbers.reshape(shape, order="F"), kinds.reshape(shape, order="F"))
    return Sheet(*grids, texts, rows, lines, unit, decimal_mark, separator)


def numeric_codes(na_values: Sequence[str]) -> np.ndarray:
    """The spellings that are numbers, such as -999. They match by value, so -999.0 as well."""
    return np.array([parse_leniently(text) for text in na_values if is_number(text)], np.float64)


def mark_missing(array: np.ndarray, na_values: Sequence[str] | None) -> np.ndarray:
    """An array of numbers, with NaN in place of those among ``na_values``."""
    if not na_values:
        return array
    codes = numeric_codes(na_values)
    if array.dtype.kind == "f":
        codes = codes.astype(array.dtype)  # a float32 holds -999.9 as -999.90002
    return np.where(np.isin(array, codes), np.nan, array)


@contextmanager
def reading_as(file_type: str) -> Iterator[None]:
    """Turn any error in the block into a ``UserError``: each library has its own for a bad file."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        first_line, _, _ = str(error).partition("\n")
        raise UserError(f"cannot be read as {file_type} ({first_line}).") from None


def _end_to_end(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pa.chunked_array(
        [chunk for column in columns for chunk in column.chunks], columns[0].type
    )


def _parse_cells(
    cells: pa.ChunkedArray,
    numbers: np.ndarray,
    kinds: np.ndarray,
    decimal_mark: str,
    na_values: Sequence[str] | None,
) -> None:
    """Fill in ``numbers`` and ``kinds``. pyarrow parses the plain numbers, and Python the rest."""
    if cells.null_count < len(cells):
        np.fmin(numbers, _plain_numbers(cells, decimal_mark), out=numbers)  # fmin skips NaN
    others = np.flatnonzero(np.isnan(numbers))
    if len(others) > 0:
        words = cells.take(others).fill_null("").combine_chunks().dictionary_encode()
        parsed = [_parse_word(word, decimal_mark, na_values) for word in words.dictionary.tolist()]
        kinds[others], numbers[others] = np.array(parsed)[words.indices.to_numpy()].T
    if na_values:
        is_code = np.isin(numbers, numeric_codes(na_values))
        kinds[is_code] = MARKER
        numbers[is_code] = np.nan


def _plain_numbers(cells: pa.ChunkedArray, decimal_mark: str) -> np.ndarray:
    """The values of the cells that are plain numbers, and NaN for the others."""
    if decimal_mark == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        cells = pc.ascii_trim_whitespace(cells)
        is_plain = pc.match_substring_regex(cells, PLAIN_NUMBER)
        return pc.if_else(is_plain, cells, None).cast(pa.float64()).to_numpy()


def _parse_word(text: str, decimal_mark: str, na_values: Sequence[str] | None) -> tuple[int, float]:
    """The kind and the value of a cell that is not a plain number."""
    word = text.strip()
    if not word:
        return EMPTY, np.nan
    if na_values is not None and word in na_values:
        return MARKER, np.nan
    number = parse_number(text, decimal_mark)
    if number is not None:
        return FORMATTED, number
    if word == "-" and text.endswith(" "):
        return (DASH, np.nan) if na_values is None else (FORMATTED, 0.0)
    is_marker = na_values is None and word.casefold() in MISSING_MARKERS
    return (MARKER if is_marker else TEXT), np.nan


def _find_decimal_mark(
    texts: list[pa.ChunkedArray], lines: np.ndarray, unit: str, separator: str
) -> str:
    """The mark that most cells show. A cell such as 1,5 shows one, but 1,234 does not."""
    with_text = [column for column in texts if column.null_count < len(column)] or texts[:1]
    for n_rows in (min(TOP_ROWS, len(lines)), len(lines)):
        cells = _end_to_end([column[:n_rows] for column in with_text])
        marked = cells.filter(pc.match_substring_regex(cells, r"[.,]\d"))
        is_two_way = pc.match_substring_regex(marked, TWO_WAY_NUMBER)
        voters = marked.filter(pc.invert(is_two_way))
        sample = voters[:: len(voters) // MAX_VOTES + 1].to_pylist()
        votes = Counter(mark for cell in sample for mark in ".," if parse_number(cell, mark))
        if votes["."] != votes[","]:
            return "." if votes["."] > votes[","] else ","

    # The locales that group thousands with points also separate cells with semicolons.
    doubtful = marked.filter(is_two_way)
    if separator != ";":
        doubtful = doubtful.filter(pc.match_substring(doubtful, ","))
    for cell in filter(is_number, doubtful[:MAX_VOTES].to_pylist()):
        line = lines[pc.index(cells, cell).as_py() % len(lines)]
        raise UserError(
            f"{quoted(cell)} ({unit} {line}) may have decimals or thousands. Say which is the "
            'decimal mark: --decimal "," or --decimal ".".'
        )
    return "."
