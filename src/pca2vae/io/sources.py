"""Each kind of table file as one frame of cells. pandas does the parsing."""

import csv
import gzip
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted_list
from pca2vae.io import header, limits
from pca2vae.io.numbers import MISSING, as_written, decimal_mark, either, is_number
from pca2vae.io.options import ReadOptions, find

SEPARATORS = "\t;|,"  # on a tie the earlier wins: a comma may be a decimal mark
GAPS = sorted({form for gap in MISSING for form in (gap, gap.upper(), gap.title())} | {"NaN"})
PARQUET = (".parquet", ".pq")


@dataclass(frozen=True)
class Sheet:
    frame: pd.DataFrame  # the rows below the header, with their lines as the index
    names: list[str] | None
    width: int  # the frame may be wider, where a row has too many cells
    unit: str = "row"
    typed: bool = False  # no person wrote it, so it has no titles, empty rows or notes
    separator: str = ","
    mark: str | None = None
    notes: list[str] = field(default_factory=list)


def delimited(path: Path, options: ReadOptions) -> Sheet:
    with _explained(options.encoding):
        with _opened(path, "rt", encoding=options.encoding, newline="") as file:
            separator = options.sep or _separator([line[:5000] for line in islice(file, 100)])
            file.seek(0)
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            head, line, filled = [], 1, 0
            for cells in reader:
                head.append((line, cells))
                line, filled = reader.line_num + 1, filled + any(map(str.strip, cells))
                if filled >= header.LOOKED_AT + options.header_line:
                    break
        with _opened(path, "rb") as file:
            chunks = (np.frombuffer(b, np.uint8) for b in iter(lambda: file.read(2**18), b""))
            length = sum(int(np.count_nonzero(block == ord("\n"))) for block in chunks)
        limits.check_shape(length - 1, header.usual_width(head[-9:]) if head else 0)
        # A spare column takes the first cell too many, of which pandas would only warn.
        widest = max((len(cells) for _, cells in head), default=0) + 1
        calls = {"sep": separator, "encoding": options.encoding, "names": range(widest)}
        if options.transpose:
            return replace(_from_grid(_parsed(path, 1, dtype=str, **calls), options), unit="column")

        notes: list[str] = []
        names, data = header.read(head, options.header, "line", notes)
        width, mark = len(names) if names else header.usual_width(data), options.decimal
        text = _text_columns(data, names, options)
        with suppress(UserError):  # the later rows may yet settle it
            shown = ((n, c) for n, cells in data for at, c in enumerate(cells) if at not in text)
            mark = mark or decimal_mark(shown, separator, "line")
        text = set(range(widest)) if options.verbatim else text
        frame = _parsed(
            path,
            data[0][0],
            skiprows=head.index(data[0]),
            # Until the mark is known, cells that have one stay text.
            decimal=mark or ("." if separator == "," else "\x01"),
            dtype=dict.fromkeys(text, str),
            # The first column tells an empty row from one whose cells are all marked as missing.
            na_values={at: GAPS if at and at not in text else [""] for at in range(widest)},
            **calls,
        )
    return Sheet(frame, names, width, "line", separator=separator, mark=mark, notes=notes)


def _opened(path: Path, mode: str, **options: Any) -> IO[Any]:
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **options)


def _parsed(path: Path, first_line: int, **options: Any) -> pd.DataFrame:
    fixed = {"skipinitialspace": True, "skip_blank_lines": False, "keep_default_na": False}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(path, header=None, index_col=False, **fixed, **options)
    heights = np.ones(len(frame), dtype=int)  # a quoted cell may hold line breaks
    for _, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        heights += column.astype("string").str.count("\n").fillna(0).to_numpy(int)
    frame.index = pd.Index(first_line + heights.cumsum() - heights)
    return frame


def _text_columns(
    data: list[header.Row], names: list[str] | None, options: ReadOptions
) -> set[int]:
    """Those whose cells are kept as written: labels, words, and codes such as 007."""
    wordy = re.compile(r"\s*(0\d|[^-+.,\d\s])")
    cells = ((at, cell) for _, row in data[:20] for at, cell in enumerate(row) if wordy.match(cell))
    places = {at for at, cell in cells if either(cell) is None or is_number(cell)}
    with suppress(UserError):  # an absent label is named later
        places |= set(find([*options.roles.values(), *options.categorical], names or []))
    return places


@contextmanager
def _explained(encoding: str) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, LookupError):
        raise UserError(
            f"this is not {encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or name "
            "its encoding: --encoding cp1252, or --encoding utf-16."
        ) from None
    except (csv.Error, pd.errors.ParserError) as error:
        if wide := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise too_wide(f"line {wide[1]}", int(wide[2])) from None
        row = re.search(r"starting at row (\d+)", str(error))
        place = f"line {int(row[1]) + 1}" if row else "a line"
        raise UserError(f"{place} opens a quotation mark that is never closed.") from None


def too_wide(place: str, cells: int) -> UserError:
    return UserError(
        f"{place} has {cells} cells, more than the table has columns. Quote cells that hold the "
        "separator, or pass --sep or --header."
    )


def _separator(lines: list[str]) -> str:
    """The one that yields the most numbers. csv.Sniffer is misled by titles and decimal commas."""

    def numbers(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            return sum(is_number(cell) for row in rows if len(row) > 1 for cell in row[:12])
        return 0

    counts = {separator: numbers(separator) for separator in SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    if counts[best] or numbers(" "):
        return best if counts[best] else " "
    return max(",;\t|", key="".join(lines).count)  # a table of words alone


def workbook(path: Path, options: ReadOptions) -> Sheet:
    with readable("an Excel workbook"), pd.ExcelFile(path) as book:

        def cells(name: str, rows: int | None = None) -> pd.DataFrame:
            return pd.read_excel(book, name, header=None, nrows=rows, dtype=object, na_filter=False)

        names = [str(name) for name in book.sheet_names]
        if options.sheet is not None:
            names = [names[find([options.sheet], names, "sheet")[0]]]
        # A cover or a sheet of notes has no row with two numbers.
        tops = {name: cells(name, 50).to_numpy() for name in names}
        data = [n for n in names if any(sum(map(is_number, row)) > 1 for row in tops[n])]
        if len(filled := data or [name for name in names if tops[name].size] or names[:1]) > 1:
            raise UserError(f"the sheets {quoted_list(filled)} hold data. Pick one with --sheet.")
        grid = cells(filled[0])
    return _from_grid(grid.set_axis(grid.index + 1), options)


def _from_grid(grid: pd.DataFrame, options: ReadOptions) -> Sheet:
    """A table from all the cells of a file, its title and header among them."""
    if options.transpose:
        filled = grid.map(as_written).ne("").sum(axis=1)
        grid = grid[(2 * filled > filled.max()).cummax()].T  # without the title
        grid = grid.set_axis(np.arange(len(grid)) + 1)
    top = grid[: options.header_line + 10 * header.LOOKED_AT].astype(object).fillna("")
    notes: list[str] = []
    unit = "column" if options.transpose else "row"
    rows = list(zip(top.index, top.to_numpy().tolist(), strict=True))
    names, data = header.read(rows, options.header, unit, notes)
    return Sheet(grid.loc[data[0][0] :], names, grid.shape[1], unit, notes=notes)


def parquet(path: Path, options: ReadOptions) -> Sheet:
    """A file, or a folder of parts."""
    from pyarrow.dataset import dataset

    with readable("a Parquet file"):
        parts = dataset(path)
        limits.check_shape(parts.count_rows(), len(parts.schema))
        return from_frame(pd.read_parquet(path), options)


def from_frame(frame: pd.DataFrame, options: ReadOptions) -> Sheet:
    if not frame.index.equals(pd.RangeIndex(len(frame))):
        name = frame.index.name or ""
        frame = pd.concat([frame.index.to_flat_index().to_series(frame.index, name), frame], axis=1)
    # Lists and records, which Parquet can hold, are of no more use than text.
    frame = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == np.object_], "string"))
    names = [as_written(name) for name in frame.columns]
    if options.transpose:
        return _from_grid(pd.DataFrame([names, *frame.to_numpy(object)]), options)
    return Sheet(frame.set_axis(np.arange(len(frame)) + 1), names, len(names), typed=True)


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


BY_SUFFIX: dict[str, Callable[[Path, ReadOptions], Sheet]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".gz"], delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], workbook),
    **dict.fromkeys(PARQUET, parquet),
}
