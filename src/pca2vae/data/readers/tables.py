"""Which columns of a table are features, labels and names, and what to do about gaps."""

import re

import numpy as np

from pca2vae.data.dataset import Dataset, Layout, row_numbers
from pca2vae.data.readers.cells import Cells, Column, scan
from pca2vae.data.readers.numbers import is_number
from pca2vae.data.readers.options import NO_LABEL, Options, find, listed, quoted
from pca2vae.data.readers.sources import Source
from pca2vae.errors import UserError

DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{4}-\d\d\b|\d{1,2}:\d\d|\d{1,2}[- ][A-Za-z]{3}[- ]\d"
    r"|[A-Za-z]{3,9} \d{1,2}, \d{4}"
)
DATE_NAME = re.compile(r"day|(.*[ _-])?(date|datum|datetime)", re.IGNORECASE)
DATE_NUMBERS = [(30_000, 60_000), (19_000_101, 21_001_231)]  # a spreadsheet's days, and YYYYMMDD
UNNAMED = re.compile(r"column \d+")
INDEX = re.compile(r"id|index|row|name|unnamed: \d+", re.IGNORECASE)
LARGEST = 1e150  # its square must still be a float64


def read(source: Source, options: Options, like: Layout | None) -> Dataset:
    if options.size or (like and like.image_shape):
        raise UserError(f"this is a table, and {'the model' if like else '--size'} is for images.")
    cells = scan(source, options)
    columns, notes = cells.columns, cells.notes
    names = [column.name for column in columns]
    counts = (~np.isnan(cells.values)).sum(axis=0)

    left_out = dict.fromkeys(find(options.ignore, names), "as asked")
    labels = None
    if options.label is not None:
        (at,) = find([options.label], names)
        left_out[at] = "the label"
        labels = np.array([text or NO_LABEL for text in columns[at].text or []])
    # Where the file or the model has no names, columns are matched by their order.
    by_name = like and cells.has_header and not all(map(UNNAMED.fullmatch, like.columns))
    wanted = find(like.columns, names) if like and by_name else []
    naming = _naming_column(cells, counts, {*left_out, *wanted})
    if naming is not None:
        left_out[naming] = "the rows' names"
    for at, column in enumerate(columns):
        if wanted and at not in wanted:
            left_out.setdefault(at, "not in the model")
        elif not wanted and (reason := _not_numeric(column, cells.values[:, at])):
            left_out.setdefault(at, reason)
    used = wanted or [at for at in range(len(columns)) if at not in left_out]
    for at in used:
        _check_numeric(columns[at], source.unit)
    if not used:
        raise UserError("no column holds numbers. If cells are split otherwise, pass --sep.")

    for reason in dict.fromkeys(left_out.values()):
        those = [at for at, why in left_out.items() if why == reason]
        if shown := [names[at] for at in those if columns[at].named or reason != "empty"]:
            notes.append(f"Left out ({reason}): {listed(shown, most=30)}.")
    row_names = row_numbers(len(cells.lines)) if naming is None else np.array(columns[naming].text)
    own = tuple(names[at] for at in used)
    values = cells.values if used == list(range(len(columns))) else cells.values[:, used]
    dataset = Dataset(values, table_layout(own, len(used), like), row_names, labels, notes)
    return settle_gaps(dataset, cells.lines, source.unit, options.missing)


def table_layout(names: tuple[str, ...] | None, width: int, like: Layout | None) -> Layout:
    if like and width != len(like.columns):
        raise UserError(f"{width} columns of numbers, where the model has {len(like.columns)}.")
    return like or Layout(names or tuple(f"column {n}" for n in range(1, width + 1)))


def settle_gaps(dataset: Dataset, lines: np.ndarray, unit: str, missing: str | None) -> Dataset:
    """Refuse infinities, and refuse, drop or keep missing values as ``missing`` says."""
    values, columns = dataset.values, dataset.layout.columns

    def first(mask: np.ndarray) -> tuple[int, str, str]:
        row, at = np.unravel_index(mask.argmax(), mask.shape)
        name = f"column {quoted(columns[at])}" if columns else f"pixel {at + 1}"
        return int(mask[:, at].sum()), name, f"{unit} {lines[row]}"

    limit = min(LARGEST, float(np.finfo(values.dtype).max))
    if (huge := (values > limit) | (values < -limit)).any():
        _, name, place = first(huge)
        raise UserError(f"{name} is infinite or beyond {LARGEST:g} at {place}. Mend or empty it.")
    if (gaps := np.isnan(values)).any():
        count, name, place = first(gaps)
        whole = ~gaps.any(axis=1)
        if missing is None:
            raise UserError(
                f"{name} is empty in {count:,} row{'s' * (count > 1)} (first: {place}). "
                "Pass --missing drop or --missing mean."
            )
        if missing == "mean":
            dataset.notes.append(f"Missing values, given the training mean: {gaps.sum():,}.")
        elif not whole.any():
            raise UserError("every row has a missing value. Pass --missing mean, or --ignore.")
        else:
            dataset.notes.append(f"Rows dropped for missing values: {(~whole).sum():,}.")
            dataset.values, dataset.names = values[whole], dataset.names[whole]
            dataset.labels = None if dataset.labels is None else dataset.labels[whole]
    if columns:
        shape = f"{len(dataset.values):,} rows and {len(columns):,} columns"
        dataset.notes.insert(0, f"Read {shape}: {listed(columns, most=30)}.")
    return dataset


def _naming_column(cells: Cells, counts: np.ndarray, taken: set[int]) -> int | None:
    """The first column of distinct values that is text, or an index by its name or lack of one."""
    filled = [at for at, column in enumerate(cells.columns) if counts[at] or column.text_cells]
    for at in filled:
        column, values = cells.columns[at], cells.values[:, at]
        if at in taken or column.text is None or not cells.has_header:
            continue
        whole = np.array_equal(values, values.round(), equal_nan=True)
        if at == filled[0] and whole and (not column.named or column.name.startswith("Unnamed: ")):
            return at  # pandas' index, which need not be distinct
        distinct = len(set(column.text)) == len(column.text)
        if distinct and (not counts[at] or (whole and INDEX.fullmatch(column.name))):
            return at
    return None


def _not_numeric(column: Column, values: np.ndarray) -> str | None:
    values = values[~np.isnan(values)]
    numbers = len(values)
    if numbers and DATE_NAME.fullmatch(column.name):
        spans = ((values.min() >= low and values.max() <= high) for low, high in DATE_NUMBERS)
        if any(spans):
            return "dates"
    if column.first_text is None:
        return None if numbers else "empty"
    if numbers >= column.text_cells or is_number(column.first_text[1]):
        return None  # numbers with bad cells among them
    if DATE.match(column.first_text[1]):
        return "dates"
    return "mostly text" if numbers else "text"


def _check_numeric(column: Column, unit: str) -> None:
    if column.first_text:
        line, cell = column.first_text
        remedy = "Mend it, or leave the column out with --ignore."
        if is_number(cell):
            remedy = "Its decimal mark is not that of the other cells: mend it, or pass --decimal."
        elif not column.named:
            remedy = f"Mend it or, if that {unit} is the header, pass --header {line}."
        raise UserError(
            f"column {quoted(column.name)} has {quoted(cell)} at {unit} {line}, which is not a "
            f"number. {remedy}"
        )
