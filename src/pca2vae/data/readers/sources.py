"""Each kind of table file as numbered rows of text."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from pca2vae.data.readers import limits
from pca2vae.data.readers.numbers import Typed, is_number
from pca2vae.data.readers.options import Options, find, listed
from pca2vae.errors import UserError

Row = tuple[int, list[str]]  # a line's number, and its cells

SEPARATORS = "\t;|,"  # on a tie the earlier wins: a comma may be a decimal mark


@dataclass(frozen=True)
class Source:
    rows: Iterator[Row]
    length: int  # about so many rows
    unit: str = "line"
    separator: str | None = None
    header: list[str] | None = None  # where the format itself has one


def delimited(path: Path, options: Options) -> Source:
    def lines() -> Iterator[str]:
        try:
            with path.open(encoding=options.encoding, newline="") as file:
                yield from file
        except (UnicodeError, LookupError):
            raise UserError(
                f"this is not {options.encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, "
                "or name its encoding: --encoding cp1252, or --encoding utf-16."
            ) from None

    def rows() -> Iterator[Row]:
        reader, line = csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1
        try:
            for cells in reader:
                if len(cells) > 0 and cells[-1].count("\n") > 1 and cells[-1].endswith("\n"):
                    _check_quotes_close(cells[-1], separator, line)
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise UserError(f"line {line}: {error}. Is a quotation mark left open?") from None

    separator = options.sep or _separator([line[:5000] for line in islice(lines(), 100)])
    return Source(rows(), sum(1 for _ in lines()), separator=separator)


def _check_quotes_close(cell: str, separator: str, line: int) -> None:
    """An open quotation mark makes the rest of the file one cell, and would lose those rows."""
    if all(separator in text for text in cell.splitlines()[1:] if text):
        raise UserError(f"line {line} opens a quotation mark that is never closed.")


def _separator(lines: list[str]) -> str:
    """The one that yields the most numbers. csv.Sniffer is misled by titles and decimal commas."""

    def numbers(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            return sum(is_number(cell) for row in rows if len(row) > 1 for cell in row)
        except csv.Error:
            return 0

    best = max(SEPARATORS, key=numbers)
    if numbers(best):
        return best
    return " " if numbers(" ") else ","


def workbook(path: Path, options: Options) -> Source:
    with readable("an Excel workbook"), pd.ExcelFile(path) as book:
        names = [str(name) for name in book.sheet_names]
        if options.sheet is None:
            filled = [
                name for name in names if pd.read_excel(book, name, header=None, nrows=50).size
            ]
            if len(filled) > 1:
                filled = [name for name in filled if _has_numbers(book, name)] or filled
            if len(filled) > 1:
                raise UserError(f"the sheets {listed(filled)} hold data. Pick one with --sheet.")
            sheet = (filled or names)[0]
        else:
            sheet = names[find([options.sheet], names, "sheet")[0]]
        frame = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
    return Source(_rows(frame), len(frame), "row")


def _has_numbers(book: pd.ExcelFile, sheet: str) -> bool:
    """Whether a sheet is more than a cover or notes."""
    frame = pd.read_excel(book, sheet, header=None, nrows=50, dtype=object, na_filter=False)
    return any(sum(map(is_number, cells)) > 1 for _, cells in _rows(frame))


def parquet(path: Path, options: Options) -> Source:
    from pyarrow.parquet import read_metadata

    with readable("a Parquet file"):
        about = read_metadata(path)
        limits.check_shape(about.num_rows, about.num_columns)
        frame = pd.read_parquet(path)
    if not isinstance(frame.index, pd.RangeIndex):
        frame.insert(0, "", frame.index.to_flat_index(), allow_duplicates=True)
    return Source(_rows(frame), len(frame), "row", header=[str(name) for name in frame.columns])


def _rows(frame: pd.DataFrame) -> Iterator[Row]:
    step = max(1, 2**18 // max(1, frame.shape[1]))
    for start in range(0, len(frame), step):
        values = frame.iloc[start : start + step].astype(object).to_numpy().tolist()
        yield from enumerate(([_text(value) for value in row] for row in values), start + 1)


def _text(value: Any) -> str:
    if type(value) in (float, int) or (isinstance(value, Real) and not isinstance(value, bool)):
        return Typed(value) if value == value else ""
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


@contextmanager
def readable(kind: str) -> Iterator[None]:
    """Each library fails on a damaged file in its own ways."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"cannot be read as {kind} ({cause}).") from None


BY_SUFFIX: dict[str, Callable[[Path, Options], Source]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".dat", ".data"], delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], workbook),
    **dict.fromkeys([".parquet", ".pq"], parquet),
}
