"""Detecting what a column holds: numbers, a category, dates, free text or nothing."""

import re
from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd

from pca2vae.io.categories import MAX_LEVELS
from pca2vae.io.cells import Cells
from pca2vae.io.numbers import is_number

# A column with no more distinct values than this may be a category, however short the table is.
FEW_LEVELS = 10
# A word among numbers is a level, as in 1, 2, 3+, if it occurs this often. Otherwise it is a typo.
MIN_WORD_COUNT = 5

DATE_OR_TIME = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}"  # 2024-01-31, 31/1/24, 31.01.2024
    r"|\d{4}-\d\d\b"  # 2024-01
    r"|\d{1,2}:\d\d"  # 9:30
    r"|\d{1,2}[- ][A-Za-z]{3}[- ]\d"  # 31-Jan-24, 31 Jan 2024
    r"|[A-Za-z]{3,9} \d{1,2}, \d{4}"  # January 31, 2024
)
NUMBER_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*\s?(?P<unit>[^\d\s.,]+)")  # 39.2 mm, 5kg
# Matches "Day", "date" and "order_date", but not "update".
DATE_NAME = re.compile(r"day|(.*[ _-])?(date|datum|datetime)", re.IGNORECASE)
DATE_NUMBER_RANGES = [
    (30_000, 60_000),  # a spreadsheet's count of days, from 1982 to 2064
    (1900_01_01, 2100_12_31),  # YYYYMMDD
]


class ColumnType(StrEnum):
    """What a column holds. The value is the reason that users see if the column is left out."""

    NUMBERS = "numbers"
    CATEGORY = "category"
    DATES = "dates"
    FREE_TEXT = "free text"
    WITH_UNITS = "numbers with a unit in each cell, which is to be removed"
    EMPTY = "empty"


FEATURE_TYPES = (ColumnType.NUMBERS, ColumnType.CATEGORY)


def detect_column_types(cells: Cells, columns: Sequence[int]) -> dict[int, ColumnType]:
    """Decide what each of the columns holds, from its name and its cells."""
    with_text = cells.columns_with_text()
    has_no_numbers = np.isnan(cells.values).all(axis=0)  # (columns,)
    dtypes = cells.frame.dtypes.tolist()

    types = {}
    for column in columns:
        if _is_dates_as_numbers(cells, column):
            detected = ColumnType.DATES
        elif column in with_text:
            detected = _type_of_column_with_text(cells, column)
        elif has_no_numbers[column]:
            detected = ColumnType.EMPTY
        else:
            detected = ColumnType.NUMBERS
        if detected == ColumnType.NUMBERS and isinstance(dtypes[column], pd.CategoricalDtype):
            detected = ColumnType.CATEGORY
        types[column] = detected
    return types


def _is_dates_as_numbers(cells: Cells, column: int) -> bool:
    """Whether the column is named as a date, and its numbers all lie in a range that dates do."""
    if not DATE_NAME.fullmatch(cells.names[column]):
        return False
    values = cells.values[:, column]
    if np.isnan(values).all():
        return False
    low = np.nanmin(values)
    high = np.nanmax(values)
    return any(first <= low and high <= last for first, last in DATE_NUMBER_RANGES)


def _type_of_column_with_text(cells: Cells, column: int) -> ColumnType:
    """The type of a column that has text. NUMBERS means that the text will be an error."""
    _, first_text = cells.first_text(column)
    if is_number(first_text):  # it has the other decimal mark
        return ColumnType.NUMBERS

    written = cells.frame.iloc[:, column]
    if cells.has_category_dtype(column):
        written = written.astype(object)  # or its unused levels would be counted too
    is_text = cells.is_text[:, column]
    is_observed = ~cells.is_missing(column)
    counts = written[is_observed].value_counts()
    is_mostly_numbers = is_text.sum() <= is_observed.sum() / 2
    if is_mostly_numbers and not _are_levels(counts, written[is_text].value_counts()):
        return ColumnType.NUMBERS
    if DATE_OR_TIME.match(first_text):
        return ColumnType.DATES
    matches = [NUMBER_WITH_UNIT.fullmatch(str(cell)) for cell in counts.index]
    units = {match["unit"] for match in matches if match}
    if _is_free_text(counts):
        return ColumnType.WITH_UNITS if all(matches) else ColumnType.FREE_TEXT
    # Rounded measurements recur as levels do. But levels such as 1A, 2B are few, or differ in unit.
    if all(matches) and len(units) == 1 and len(counts) > FEW_LEVELS:
        return ColumnType.WITH_UNITS
    return ColumnType.CATEGORY


def _are_levels(counts: pd.Series, word_counts: pd.Series) -> bool:
    """Whether a mix of numbers and words is a few recurring levels, such as 1, 2, 3+."""
    return len(counts) <= FEW_LEVELS and word_counts.min() >= MIN_WORD_COUNT


def _is_free_text(counts: pd.Series) -> bool:
    """Whether values recur too seldom to be levels. ``counts`` is in descending order."""
    half_of_cells = counts.sum() / 2
    none_recurs = counts.max() == 1
    most_are_distinct = len(counts) > max(FEW_LEVELS, half_of_cells)
    most_would_be_too_rare = counts[:MAX_LEVELS].sum() < half_of_cells
    return none_recurs or most_are_distinct or most_would_be_too_rare
