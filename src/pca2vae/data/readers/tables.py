"""Which columns of a table are features, labels and names, and what to do about gaps."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset, Layout, row_numbers
from pca2vae.data.readers.cells import Cells, scan
from pca2vae.data.readers.numbers import as_written, is_number
from pca2vae.data.readers.options import NO_LABEL, Options, find, listed, quoted
from pca2vae.data.readers.sources import Sheet
from pca2vae.errors import UserError

DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{4}-\d\d\b|\d{1,2}:\d\d|\d{1,2}[- ][A-Za-z]{3}[- ]\d"
    r"|[A-Za-z]{3,9} \d{1,2}, \d{4}"
)
DATE_NAME = re.compile(r"day|(.*[ _-])?(date|datum|datetime)", re.IGNORECASE)
DATE_NUMBERS = [(30_000, 60_000), (19_000_101, 21_001_231)]  # a spreadsheet's days, and YYYYMMDD
UNNAMED = re.compile(r"column \d+")
INDEX = re.compile(
    r"(?i:(^|[ _.-])(id|no|nr|idx|#)\.?$|^id[ _.]|^(index|row ?(num.*|id)?|name|unnamed: \d+)$)"
    r"|[a-z](Id|ID|No)$"
)
LARGEST = 1e150  # its square must still be a float64


def read(sheet: Sheet, options: Options, like: Layout | None) -> Dataset:
    if options.size or (like and like.image_shape):
        raise UserError(f"this is a table, and {'the model' if like else '--size'} is for images.")
    cells = scan(sheet, options)
    names, notes = cells.names, sheet.notes

    left_out = dict.fromkeys(find(options.ignore, names), "as asked")
    labels = None
    if options.label is not None:
        (at,) = find([options.label], names)
        left_out[at] = "the label"
        labels = np.array([text or NO_LABEL for text in cells.written(at)])
    # Where the file or the model has no names, columns are matched by their order.
    by_name = like and sheet.names and not all(map(UNNAMED.fullmatch, like.columns))
    wanted = find(like.columns, names) if like and by_name else []
    free = sorted(set(range(len(names))) - {*left_out, *wanted})
    reasons = {at: "not in the model" if wanted else _not_numeric(cells, at) for at in free}
    naming = list(_naming_columns(cells, free))
    left_out |= {at: "identifiers" if at != naming[0] else "the rows' names" for at in naming}
    left_out |= {at: why for at, why in reasons.items() if why and at not in naming}
    used = wanted or [at for at in free if at not in left_out]
    for at in used:
        _check_numeric(cells, at)
    if not used:
        raise UserError("no column holds numbers. If cells are split otherwise, pass --sep.")

    for reason in dict.fromkeys(left_out.values()):
        those = [at for at, why in left_out.items() if why == reason]
        if shown := [names[at] for at in those if cells.named(at) or reason != "empty"]:
            notes.append(f"Left out ({reason}): {listed(shown, most=30)}.")
    row_names = cells.written(naming[0]) if naming else row_numbers(len(cells.values))
    own = tuple(names[at] for at in used)
    values = cells.values if used == list(range(len(names))) else cells.values[:, used]
    dataset = Dataset(values, table_layout(own, len(used), like), row_names, labels, notes)
    return settle_gaps(dataset, cells.frame.index.to_numpy(), sheet.unit, options.missing)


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
    with np.errstate(all="ignore"):
        plain = np.linalg.norm(values) < limit  # one fast pass clears the usual table
    if not plain and (huge := (values > limit) | (values < -limit)).any():
        _, name, place = first(huge)
        raise UserError(f"{name} is infinite or beyond {LARGEST:g} at {place}. Mend or empty it.")
    if not plain and (gaps := np.isnan(values)).any():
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


def _naming_columns(cells: Cells, free: list[int]) -> Iterator[int]:
    """An index, whole numbers that are distinct and called an id, and the first distinct text."""
    first, found = True, False
    for at in free if cells.sheet.names else []:
        values, name = cells.values[:, at], cells.names[at]
        wordy = cells.text[:, at].any()
        if not (first or wordy or INDEX.search(name)) or not (wordy or np.isfinite(values).any()):
            continue
        if wordy:
            names_rows = not found and np.isnan(values).all() and cells.frame.iloc[:, at].is_unique
        elif first and (not cells.named(at) or name.startswith("Unnamed: ")):
            # pandas' index, which need not be distinct
            names_rows = np.array_equal(values, values.round(), equal_nan=True)
        else:
            counts = first and len(values) >= 10 and values[0] <= 1 and (np.diff(values) == 1).all()
            distinct = np.array_equal(values, values.round()) and pd.Index(values).is_unique
            names_rows = counts or (distinct and bool(INDEX.search(name)))
        first, found = False, found or names_rows
        if names_rows:
            yield at


def _not_numeric(cells: Cells, at: int) -> str | None:
    values, text = cells.values[:, at], cells.text[:, at]
    numbers = len(values) - np.count_nonzero(np.isnan(values))
    if numbers and DATE_NAME.fullmatch(cells.names[at]):
        low, high = np.nanmin(values), np.nanmax(values)
        if any(first <= low and high <= last for first, last in DATE_NUMBERS):
            return "dates"
    if not text.any():
        return None if numbers else "empty"
    cell = as_written(cells.frame.iat[text.argmax(), at])
    if numbers >= text.sum() or is_number(cell):
        return None  # numbers with bad cells among them
    return "dates" if DATE.match(cell) else "mostly text" if numbers else "text"


def _check_numeric(cells: Cells, at: int) -> None:
    if cells.text[:, at].any():
        row, unit = cells.text[:, at].argmax(), cells.sheet.unit
        line, cell = cells.frame.index[row], as_written(cells.frame.iat[row, at])
        remedy = "Mend it, or leave the column out with --ignore."
        if is_number(cell):
            remedy = "Its decimal mark is not that of the other cells: mend it, or pass --decimal."
        elif not cells.named(at):
            remedy = f"Mend it or, if that {unit} is the header, pass --header {line}."
        raise UserError(
            f"column {quoted(cells.names[at])} has {quoted(cell)} at {unit} {line}, which is not "
            f"a number. {remedy}"
        )
