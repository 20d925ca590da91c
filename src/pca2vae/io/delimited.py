"""Reading CSV and other delimited text.

The first rows are read with the ``csv`` module, to find the separator, the header and the decimal
mark. pandas then parses the whole file with those settings.
"""

import csv
import gzip
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from pca2vae.errors import UserError
from pca2vae.io import blocks, header, limits, missing, wide
from pca2vae.io.header import Row
from pca2vae.io.numbers import (
    MISSING_MARKERS,
    detect_decimal_mark,
    is_number,
    is_text,
)
from pca2vae.io.options import ReadOptions, find_names
from pca2vae.io.sheet import Sheet, sheet_from_grid, too_many_cells_error

SEPARATORS = "\t;|,"  # on a tie the earlier wins, because a comma may be a decimal mark
TEXT_SEPARATORS = ",;\t|"  # the same, in the order for a table without numbers

# Samples are small, so that a very long or very wide file costs no more than a small one.
SEPARATOR_SAMPLE_LINES = 100
SEPARATOR_SAMPLE_CHARACTERS = 5000  # of each line
SEPARATOR_SAMPLE_CELLS = 12  # of each line
TEXT_SAMPLE_ROWS = 20
WIDTH_SAMPLE_ROWS = 9  # from the end of the first rows, where a title is least likely
BLOCK_BYTES = 2**18  # lines are counted a block at a time, so that counting needs little memory
# A file is wide if it has more columns than lines, and more than this. With fewer, the time that
# pandas spends on the settings of each column is too short to matter.
MIN_WIDE_COLUMNS = 100
# pandas parses a file in pieces to save memory, and then joins the pieces of each column. It gets
# a wide file of up to so many cells in one piece, which takes about 30 bytes for each.
MAX_CELLS_IN_ONE_PIECE = 10_000_000

# pandas matches missing values exactly, so it is given "na", "NA", "Na" and so on.
MISSING_SPELLINGS = sorted(
    {*MISSING_MARKERS, *map(str.upper, MISSING_MARKERS), *map(str.title, MISSING_MARKERS), "NaN"}
)
# No number holds this character. Given it as the decimal mark, pandas leaves 1.5 and 1,5 as text.
NO_DECIMAL_MARK = "\x01"

LINE_BREAK = re.compile(r"\r\n|\r|\n")
DECIMAL_MARK = re.compile(r"[.,]")
# Matches the start of "007", "Paris" and "$5", but not of "7", "0.5", "-3" or ".5".
NOT_PLAIN_NUMBER = re.compile(r"\s*(0\d|[^-+.,\d\s])")
NOT_PLAIN_NUMBER_IN_LINES = re.compile(r"\n" + NOT_PLAIN_NUMBER.pattern)
# These match pandas' errors "Expected 3 fields in line 302, saw 5" and "EOF inside string starting
# at row 2".
PANDAS_TOO_MANY_CELLS = re.compile(r"in line (?P<line>\d+), saw (?P<cells>\d+)")
PANDAS_OPEN_QUOTE = re.compile(r"starting at row (?P<row>\d+)")


def read_delimited(path: Path, options: ReadOptions) -> Sheet:
    """The sheet in a delimited text file, which may be compressed with gzip."""
    with _explaining_errors(options.encoding):
        with _open(path, "rt", encoding=options.encoding, newline="") as file:
            separator = options.sep or detect_separator(file)
            file.seek(0)
            top_rows = _read_top_rows(file, separator, options.header_line + header.SAMPLE_ROWS)
        width = header.usual_width(top_rows[-WIDTH_SAMPLE_ROWS:]) if top_rows else 0
        n_lines = _count_lines(path)
        limits.check_shape(n_lines - 1, width)

        # A spare column catches the first extra cell of a row, which pandas would only warn about.
        columns = range(max((len(row.cells) for row in top_rows), default=0) + 1)
        if options.transpose:
            grid = _read_csv(path, separator, options.encoding, columns, first_line=1, dtype=str)
            return sheet_from_grid(_indexed_by_line(grid, first_line=1), options)
        return _read_below_header(path, separator, columns, top_rows, options, n_lines)


def _read_below_header(
    path: Path,
    separator: str,
    columns: range,
    top_rows: list[Row],
    options: ReadOptions,
    n_lines: int,
) -> Sheet:
    notes: list[str] = []
    names, data = header.split_header(top_rows, options, "line", notes)
    text_columns = _text_columns(data, names, options)
    decimal_mark = options.decimal or _early_decimal_mark(data, text_columns, separator)
    if options.verbatim:
        text_columns = set(columns)

    # Commas between cells imply a decimal point. Otherwise the later rows must show the mark.
    default_decimal_mark = "." if separator == "," else NO_DECIMAL_MARK
    spellings = MISSING_SPELLINGS if options.na_values is None else ["", *options.na_values]

    is_wide = len(columns) > max(n_lines, MIN_WIDE_COLUMNS)
    parses_in_one_piece = is_wide and n_lines * len(columns) <= MAX_CELLS_IN_ONE_PIECE
    first_line = data[0].line
    decimal = decimal_mark or default_decimal_mark
    read = partial(
        _read_csv,
        path,
        separator,
        options.encoding,
        columns,
        first_line,
        decimal=decimal,
        low_memory=not parses_in_one_piece,
    )

    def read_with_text_in(text_columns: set[int]) -> pd.DataFrame:
        is_mostly_numbers = len(text_columns) < len(columns) / 2
        if is_wide and is_mostly_numbers:
            # If the csv module finds a fault, pandas finds it again below, and says where it is.
            with _open_at(path, options.encoding, first_line) as file, suppress(csv.Error):
                rows = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
                parsed = wide.parse_rows(rows, len(columns), text_columns, decimal, spellings)
                if parsed and parsed.columns_with_words:
                    return read_with_text_in(text_columns | parsed.columns_with_words)
                if parsed:
                    return parsed.frame
        # The first column keeps its "NA", to tell a row of missing values from an empty row.
        missing_values = {
            column: [""] if column == 0 or column in text_columns else spellings
            for column in columns
        }
        return read(dtype=dict.fromkeys(text_columns, str), na_values=missing_values)

    frame = read_with_text_in(text_columns)
    # Where words turn up further down a column, what pandas took for missing may be a level.
    with_words = frame.iloc[:, blocks.non_numeric_columns(frame)].drop(columns=0, errors="ignore")
    late_text_columns = set(with_words.columns[with_words.isna().any()]) - text_columns
    if late_text_columns:
        frame = read_with_text_in(text_columns | late_text_columns)

    # Whether "NA" is a level depends on how the columns of numbers spell their missing values.
    gaps: set[str] = set()
    if not options.verbatim and _has_na_among_words(frame):
        is_nan = frame.isna()
        with_nan = set(frame.columns[is_nan.any()])
        as_text = read_with_text_in(with_nan)
        for column in with_nan:
            gaps.update(missing.spellings_of(as_text[column][is_nan[column]].dropna()))

    return Sheet(
        _indexed_by_line(frame, first_line),
        names,
        width=len(names) if names else header.usual_width(data),
        unit="line",
        separator=separator,
        decimal_mark=decimal_mark,
        gaps_read_as_nan=gaps,
        notes=notes,
    )


def _has_na_among_words(frame: pd.DataFrame) -> bool:
    groups = blocks.stack_non_numeric(frame)
    return any(missing.is_spelled(cells, {"NA", "Na", "na"}).any() for _, cells in groups)


def read_lines(path: Path, encoding: str) -> list[str]:
    """The lines of a text file, which may be compressed with gzip."""
    with _explaining_errors(encoding), _open(path, "rt", encoding=encoding) as file:
        return list(file)


def _open(path: Path, mode: str, **settings: Any) -> IO[Any]:
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **settings)


@contextmanager
def _open_at(path: Path, encoding: str, first_line: int) -> Iterator[IO[str]]:
    """Open a text file, and move to the start of ``first_line``."""
    with _explaining_errors(encoding), _open(path, "rt", encoding=encoding, newline="") as file:
        # pandas' `skiprows` would lose a separator that follows a line ending in CR alone.
        for _ in range(first_line - 1):
            file.readline()
        yield file


def detect_separator(file: IO[str]) -> str:
    """The separator that splits the first lines into the most numbers.

    ``csv.Sniffer`` is not used, because titles and decimal commas mislead it.
    """
    lines = [line[:SEPARATOR_SAMPLE_CHARACTERS] for line in islice(file, SEPARATOR_SAMPLE_LINES)]
    n_numbers = {separator: _count_numbers(lines, separator) for separator in SEPARATORS}
    if any(n_numbers.values()):
        return max(SEPARATORS, key=lambda separator: n_numbers[separator])
    if _count_numbers(lines, " "):  # tried last, because spaces also occur inside cells
        return " "
    text = "".join(lines)
    return max(TEXT_SEPARATORS, key=text.count)


def _count_numbers(lines: list[str], separator: str) -> int:
    """How many cells are numbers, in the lines that the separator splits."""
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return 0
    split_rows = [row[:SEPARATOR_SAMPLE_CELLS] for row in rows if len(row) > 1]
    return sum(is_number(cell) for row in split_rows for cell in row)


def _read_top_rows(file: IO[str], separator: str, n_rows: int) -> list[Row]:
    """The first rows of the file, until ``n_rows`` of them are not empty."""
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    rows = []
    line = 1
    n_filled = 0
    for cells in reader:
        rows.append(Row(line, cells))
        line = reader.line_num + 1  # a row may span several lines
        if any(map(str.strip, cells)):
            n_filled += 1
        if n_filled >= n_rows:
            break
    return rows


def _count_lines(path: Path) -> int:
    """The number of line endings, whether they are LF, CR or both together."""
    n_line_feeds = 0
    n_carriage_returns = 0
    with _open(path, "rb") as file:
        while block := file.read(BLOCK_BYTES):
            characters = np.frombuffer(block, np.uint8)
            n_line_feeds += int(np.count_nonzero(characters == ord("\n")))
            n_carriage_returns += int(np.count_nonzero(characters == ord("\r")))
    return max(n_line_feeds, n_carriage_returns)


def _text_columns(data: list[Row], names: list[str] | None, options: ReadOptions) -> set[int]:
    """The columns that pandas must keep as text: labels, categories, words and codes like 007."""
    columns = set()
    for column, cells in enumerate(zip_longest(*(row.cells for row in data), fillvalue="")):
        # One search of the whole column clears most of them, which matters in a wide file.
        if NOT_PLAIN_NUMBER_IN_LINES.search("\n" + "\n".join(cells)) and _needs_text(cells):
            columns.add(column)
    with suppress(UserError):  # tables.read reports a name that is absent
        columns.update(find_names([*options.roles.values(), *options.categorical], names or []))
    return columns


def _needs_text(cells: Sequence[str]) -> bool:
    """Whether these first cells of a column would lose something if pandas read them as numbers."""
    for cell in cells[:TEXT_SAMPLE_ROWS]:
        # A missing value such as "NA" says nothing about its column.
        if NOT_PLAIN_NUMBER.match(cell) and (is_text(cell) or is_number(cell)):
            return True
    # A column that shows nothing but "NA" or "None" may be a category with that level.
    return not any(map(is_number, cells)) and any(cell.strip().isalpha() for cell in cells)


def _early_decimal_mark(data: list[Row], text_columns: set[int], separator: str) -> str | None:
    """The decimal mark, if the first rows of data show it."""
    cells = (
        (row.line, cell)
        for row in data
        if DECIMAL_MARK.search("".join(row.cells))  # a row of counts is passed over at once
        for column, cell in enumerate(row.cells)
        if column not in text_columns
    )
    try:
        return detect_decimal_mark(cells, separator, "line")
    except UserError:  # these rows are ambiguous, and later rows may yet decide
        return None


def _read_csv(
    path: Path, separator: str, encoding: str, columns: range, first_line: int, **settings: Any
) -> pd.DataFrame:
    """Parse the file from ``first_line`` on."""
    with (
        _open_at(path, encoding, first_line) as file,
        _explaining_errors(encoding, lines_skipped=first_line - 1),
        warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
    ):
        return pd.read_csv(
            file,
            sep=separator,
            names=columns,
            header=None,
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            **settings,
        )


def _indexed_by_line(frame: pd.DataFrame, first_line: int) -> pd.DataFrame:
    """Index each row, in place, by the line on which it starts."""
    lines_per_row = np.ones(len(frame), dtype=int)  # more where a quoted cell holds line breaks
    for _, column in frame.iloc[:, blocks.non_numeric_columns(frame)].items():
        lines_per_row += (
            column.astype("string").str.count(LINE_BREAK.pattern).fillna(0).to_numpy(int)
        )
    lines_above = lines_per_row.cumsum() - lines_per_row
    frame.index = pd.Index(first_line + lines_above)
    return frame


@contextmanager
def _explaining_errors(encoding: str, lines_skipped: int = 0) -> Iterator[None]:
    """Turn errors of decoding and parsing into messages that say what to do."""
    try:
        yield
    except (UnicodeError, LookupError):
        raise UserError(
            f"this is not {encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or name "
            "its encoding: --encoding cp1252, or --encoding utf-16."
        ) from None
    except (csv.Error, pd.errors.ParserError) as error:
        too_many = PANDAS_TOO_MANY_CELLS.search(str(error))
        if too_many:
            line = lines_skipped + int(too_many["line"])
            raise too_many_cells_error(f"line {line}", int(too_many["cells"])) from None
        open_quote = PANDAS_OPEN_QUOTE.search(str(error))
        place = f"line {lines_skipped + int(open_quote['row']) + 1}" if open_quote else "a line"
        raise UserError(f"{place} opens a quotation mark that is never closed.") from None
