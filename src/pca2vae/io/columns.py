"""What each column of a table is: numbers, a category, the rows' names, a time, or of no use."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted
from pca2vae.io.numbers import MISSING, as_written, either, is_number

if TYPE_CHECKING:
    from pca2vae.io.cells import Cells

NUMBERS, CATEGORY = "numbers", "category"
MAX_LEVELS = 100  # of one category. Rarer ones count as gaps

DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{4}-\d\d\b|\d{1,2}:\d\d|\d{1,2}[- ][A-Za-z]{3}[- ]\d"
    r"|[A-Za-z]{3,9} \d{1,2}, \d{4}"
)
DATE_NAME = re.compile(r"day|(.*[ _-])?(date|datum|datetime)", re.IGNORECASE)
DATE_NUMBERS = [(30_000, 60_000), (19_000_101, 21_001_231)]  # a spreadsheet's days, and YYYYMMDD
INDEX = re.compile(
    r"(?i:(^|[ _.-])(id|no|nr|idx|#)\.?$|^id[ _.]|^(index|row ?(num.*|id)?|name|unnamed: \d+)$)"
    r"|[a-z](Id|ID|No)$"
)


def kind(cells: "Cells", at: int) -> str:
    """NUMBERS, CATEGORY, or why the column is neither."""
    values, text = cells.values[:, at], cells.text[:, at]
    numbers = len(values) - np.count_nonzero(np.isnan(values))
    if numbers and DATE_NAME.fullmatch(cells.names[at]):
        low, high = np.nanmin(values), np.nanmax(values)
        if any(first <= low and high <= last for first, last in DATE_NUMBERS):
            return "dates"
    if not text.any():
        return NUMBERS if numbers else "empty"
    cell, column = as_written(cells.frame.iat[text.argmax(), at]), cells.frame.iloc[:, at]
    if is_number(cell):
        return NUMBERS  # with another decimal mark
    counts = column[text | ~np.isnan(values)].value_counts()
    # A few numbers that recur with a word, as in 1, 2, 3+, are levels. Others have a bad cell.
    if numbers >= text.sum() and (len(counts) > 10 or column[text].value_counts().min() < 5):
        return NUMBERS
    if DATE.match(cell):
        return "dates"
    cells_filled, common = counts.sum(), counts[:MAX_LEVELS].sum()
    varied = (
        len(counts) > max(10, cells_filled / 2) or 2 * common < cells_filled or counts.max() == 1
    )
    return "free text" if varied else CATEGORY


def naming(cells: "Cells", free: Sequence[int]) -> Iterator[int]:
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
            counts = first and len(values) >= 10 and values[0] in (0, 1)
            whole = np.array_equal(values, values.round()) and pd.Index(values).is_unique
            names_rows = whole and (
                bool(INDEX.search(name)) or (counts and set(np.diff(values)) == {1})
            )
        first, found = False, found or names_rows
        if names_rows:
            yield at


def category(
    cells: "Cells", at: int, known: tuple[str, ...] | None
) -> tuple[tuple[str, ...], np.ndarray, list[str]]:
    """The levels, each row's place among them, and the values that are none of them."""
    places, distinct = pd.factorize(cells.frame.iloc[:, at])
    written = [as_written(cell) for cell in distinct.tolist()]
    # In a category "none" is an answer, and so is "-" beside "+".
    gaps = MISSING - {"none", "-" if "+" in [*written, *(known or ())] else "none"}
    counts = np.bincount(places[places >= 0], minlength=len(written))
    spellings: dict[object, Counter[str]] = {}
    for text, count in zip(written, counts, strict=True):
        if text.casefold() not in gaps:
            spellings.setdefault(_level(text), Counter())[text] += count
    common = sorted(spellings.values(), key=lambda own: -own.total())[:MAX_LEVELS]
    levels = known or tuple(sorted(own.most_common(1)[0][0] for own in common))
    numbered = {_level(level): float(number) for number, level in enumerate(levels)}
    codes = [np.nan if t.casefold() in gaps else numbered.get(_level(t), np.nan) for t in written]
    others = [next(iter(own)) for key, own in spellings.items() if key not in numbered]
    return levels, np.array([*codes, np.nan])[places], others


def _level(text: str) -> object:
    """What two spellings of one level share. In a short code, such as Aa, case has a meaning."""
    if is_number(text):
        return either(text)
    text = unicodedata.normalize("NFKC", text).removesuffix(".")
    return text if len(text) < 3 and text.casefold() != "no" else " ".join(text.casefold().split())


def times(cells: "Cells", at: int) -> np.ndarray:
    """Each row's place in time, as a number."""
    values, name = cells.values[:, at], quoted(cells.names[at])
    if cells.text[:, at].any():
        written = pd.Series(cells.written(at))
        forms: list[dict[str, Any]] = [
            {"format": "ISO8601"},
            {"dayfirst": False},
            {"dayfirst": True},
        ]
        with warnings.catch_warnings(action="ignore"):
            tried = [pd.to_datetime(written, errors="coerce", utc=True, **f).rank() for f in forms]
        whole = [order for order in tried if order.notna().all()]
        if len(whole) == 2 and whole[0] is not tried[0] and not whole[0].equals(whole[1]):
            raise UserError(
                f"the dates in {name} may have the day or month first. Write them as 2024-01-31."
            )
        values = (whole or [max(tried, key=pd.Series.count)])[0].to_numpy()
    if np.isnan(values).any():
        line = cells.frame.index[np.isnan(values).argmax()]
        raise UserError(
            f"column {name} has no time at {cells.sheet.unit} {line}. Give a number or a date."
        )
    return values
