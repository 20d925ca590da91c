"""What each column holds: numbers, a category, identifiers, dates, free text or nothing."""

import re
from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd

from pca2vae.io.categories import MAX_LEVELS
from pca2vae.io.cells import DATE_OR_TIME, is_number
from pca2vae.io.sheet import EMPTY, TEXT, Sheet
from pca2vae.io.times import YEARS, holds_numbered_days

FEW_LEVELS = 10  # so many distinct values may be a category, however short the table is
MIN_WORD_COUNT = 5  # a word among numbers is a level, as in 1, 2, 3+, if it occurs this often
MAX_SHARE_REMARKS = 0.2  # of the rows
MIN_ROWS_FOR_COUNTER = 10  # in a shorter table, a real measurement may well run 1, 2, 3
MIN_SHARE_DISTINCT = 0.9  # of identifiers, since a record may have been entered twice
MIN_SERIAL_NUMBER = 100  # smaller numbers in even steps may be ages or sizes
MIN_SHARE_EVEN = 0.7  # of the steps between serial numbers, since a dropped row leaves a hole
MIN_BLANKS_OF_GROUPS = 5  # fewer blanks below labels may well be gaps
MAX_NAME_LENGTH = 200  # longer text is a comment, and no name
SAMPLE_ROWS = 200  # so many cells show how a column is written

NUMBER_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*\s?(?P<unit>[^\d\s.,]+)")  # 39.2 mm, 5kg
# ID, patient_id, id_patient and PassengerId. Case matters in the last, or "paid" would match.
ID_NAME = re.compile(r"(?i:(^|[ _.-])u?id\.?$|^id[ _.]|^identifi)|[a-z](Id|ID)$")
PERSON_NAME = re.compile(
    r"(?i)(patient|subject|participant|respondent|student|customer|client|employee|member|user|mrn)"
    r"[ _]?(id|no|nr|number|code)?\.?"
)
# Sample No., Index, Row number, and the Unnamed: 0 of a saved index.
NUMBERING_NAME = re.compile(
    r"(?i:(^|[ _.-])(no|nr|idx|#|code|key)\.?$|([ _]number|nummer|nr\.?)$|^unnamed: \d+$"
    r"|^(index|row ?(num|id)?|name|case|record|sample|account|serial|sku|zip|phone)$)"
    r"|[a-z](No|Number)$"
)
# Nobody measures to 16 digits, or pads a measurement with zeros.
CODE = re.compile(r"\d{16,}|0\d{3,}")
FIRST_COLUMN_CODE = re.compile(r"\d{8,}|0\d+")


class ColumnType(StrEnum):
    """What a column holds. The value is the reason that users see if the column is left out."""

    NUMBERS = "numbers"
    CATEGORY = "category"
    DATES = "dates"
    FREE_TEXT = "free text"
    WITH_UNITS = "numbers with a unit in each cell, which is to be removed"
    EMPTY = "empty"


FEATURE_TYPES = (ColumnType.NUMBERS, ColumnType.CATEGORY)


def find_types(sheet: Sheet, names: list[str], columns: Sequence[int]) -> dict[int, ColumnType]:
    """Decide what each of the columns holds."""
    has_text = (sheet.kinds == TEXT).any(axis=0)
    has_number = np.any(sheet.kinds < TEXT, axis=0)
    is_days = holds_numbered_days(sheet, names)
    types = {}
    for column in columns:
        if has_text[column]:
            types[column] = _type_of_text(sheet, column)
        elif not has_number[column]:
            types[column] = ColumnType.EMPTY
        elif column in sheet.declared_categories:
            types[column] = ColumnType.CATEGORY
        else:
            types[column] = ColumnType.DATES if is_days[column] else ColumnType.NUMBERS
    return types


def _type_of_text(sheet: Sheet, column: int) -> ColumnType:
    """The type of a column that has text. NUMBERS means that the text will be an error."""
    cells = pd.Series(sheet.column(column), dtype=object)
    counts = cells[sheet.kinds[:, column] <= TEXT].value_counts()
    words = cells[sheet.kinds[:, column] == TEXT].value_counts()
    if is_number(words.index[0]):  # it has the other decimal mark
        return ColumnType.NUMBERS
    are_levels = len(counts) <= FEW_LEVELS and words.min() >= MIN_WORD_COUNT
    if words.sum() <= counts.sum() / 2 and not are_levels:
        return ColumnType.NUMBERS
    if np.mean([bool(DATE_OR_TIME.match(word)) for word in words.index[:SAMPLE_ROWS]]) > 0.5:
        return ColumnType.DATES

    half = counts.sum() / 2
    most_are_distinct = counts.max() == 1 or len(counts) > max(FEW_LEVELS, half)
    # A few different remarks, beside many blanks.
    is_sparse = len(counts) > 1 and counts.sum() < min(FEW_LEVELS, MAX_SHARE_REMARKS * len(cells))
    is_free_text = most_are_distinct or is_sparse or counts.iloc[:MAX_LEVELS].sum() < half
    matches = [NUMBER_WITH_UNIT.fullmatch(cell) for cell in counts.index[:SAMPLE_ROWS]]
    units = {match["unit"] for match in matches if match}
    # Rounded measurements recur as levels do. But levels such as 1A, 2B are few, or differ in unit.
    if all(matches) and (is_free_text or (len(units) == 1 and len(counts) > FEW_LEVELS)):
        return ColumnType.WITH_UNITS
    return ColumnType.FREE_TEXT if is_free_text else ColumnType.CATEGORY


def index_columns(sheet: Sheet) -> list[int]:
    """The columns of a DataFrame's index, and the unnamed ones at the left that a saved one has."""
    is_unnamed = [not name or name.startswith("Unnamed: ") for name in sheet.names or []]
    n_columns = sheet.n_index_columns
    if False in is_unnamed[n_columns:]:
        n_columns = is_unnamed.index(False, n_columns)
    return np.flatnonzero(sheet.is_filled[:, :n_columns].any(axis=0)).tolist()


def find_identifiers(sheet: Sheet, candidates: Sequence[int]) -> list[int]:
    """The candidate columns that identify rows, and so are no features. They may have blanks.

    They are an index, distinct whole numbers that are codes or are called an id, and, if no
    identifier comes before it, a column of distinct text.
    """
    identifiers = [column for column in index_columns(sheet) if column in candidates]
    has_text = (sheet.kinds == TEXT).any(axis=0)
    is_filled = sheet.kinds.min(axis=0) <= TEXT
    candidates = [
        column for column in candidates if is_filled[column] and column not in identifiers
    ]
    for column in candidates:
        if has_text[column]:
            is_identifier = sheet.names and not identifiers and _is_distinct_text(sheet, column)
        else:
            is_first = column == candidates[0]
            is_identifier = _is_id_number(sheet, column, is_first)
        if is_identifier:
            identifiers.append(column)
    return identifiers


def _is_distinct_text(sheet: Sheet, column: int) -> bool:
    kinds = sheet.kinds[:, column]
    cells = sheet.column(column, kinds <= TEXT)
    is_complete = len(cells) > len(kinds) / 2 and (kinds == TEXT).sum() > len(cells) / 2
    return is_complete and len(set(cells)) == len(cells) and max(map(len, cells)) <= MAX_NAME_LENGTH


def _is_id_number(sheet: Sheet, column: int, is_first: bool) -> bool:
    numbers = sheet.numbers[:, column]
    if (numbers > np.floor(numbers)).any() or np.isinf(numbers).any():
        return False
    rows = np.flatnonzero(~np.isnan(numbers))
    name = sheet.names[column] if sheet.names else ""
    is_long = len(rows) >= MIN_ROWS_FOR_COUNTER
    if is_first and is_long and sheet.names and _are_serial_numbers(numbers[rows]):
        return True

    if not (ID_NAME.search(name) or PERSON_NAME.fullmatch(name) or NUMBERING_NAME.search(name)):
        sample = sheet.column(column, rows[:SAMPLE_ROWS])
        code = FIRST_COLUMN_CODE if is_first and is_long and sheet.names else CODE
        has_one_length = all(map(str.isdigit, sample)) and len(set(map(len, sample))) == 1
        is_padded = has_one_length and any(map(code.fullmatch, sample))
        if not (is_padded or all(map(CODE.fullmatch, sample))):
            return False
    return len(set(sheet.column(column, rows))) >= MIN_SHARE_DISTINCT * len(rows)


def _are_serial_numbers(values: np.ndarray) -> bool:
    """Whether the values count from 0 or 1, or go in even steps from a large one, in any order."""
    steps = np.diff(np.sort(values))
    step = np.median(steps)
    if steps.min() == 0 or np.mean(steps == step) < MIN_SHARE_EVEN:
        return False
    if values.min() < MIN_SERIAL_NUMBER:
        return bool(values[0] == values.min() and values[0] in (0, 1) and step == 1)
    are_years = YEARS[0] <= values.min() and values.max() <= YEARS[1]
    return bool(not are_years and step % 5 > 0)  # doses and wavelengths go in round steps


def is_recurring_id(sheet: Sheet, column: int, name: str) -> bool:
    """Whether a feature says whose row it is, as a patient's number does over several visits."""
    if ID_NAME.search(name):
        return not (sheet.numbers[:, column] % 1 > 0).any()
    if not PERSON_NAME.fullmatch(name):
        return False
    cells = set(sheet.column(column, sheet.kinds[:, column] <= TEXT))
    return len(cells) > 2 and all(re.fullmatch(r"\D*\d+(\.0)?", cell) for cell in cells)


def spread_group_labels(sheet: Sheet) -> list[int]:
    """Copy down the labels that are written only where they change, and return their columns.

    Such a column is one of the first two, and is mostly blank. In a column with real gaps, a
    value would now and then equal the one before it. Numbers must count the groups, as years do.
    """
    columns = []
    for column in np.flatnonzero(sheet.is_filled.any(axis=0))[:2].tolist():
        is_blank = sheet.kinds[:, column] == EMPTY
        if is_blank[0] or is_blank.sum() < max(MIN_BLANKS_OF_GROUPS, len(is_blank) / 2):
            continue
        starts = np.flatnonzero(~is_blank)
        labels = sheet.column(column, starts)
        steps = np.diff(sheet.numbers[starts, column])
        is_counter = len(set(steps)) == 1 and (steps[0] == 1 or len(steps) > 1)
        are_words = len(starts) > 1 and (sheet.kinds[starts, column] == TEXT).all()
        if (are_words or is_counter) and (labels[1:] != labels[:-1]).all():
            sheet.copy_cells(column, starts[np.cumsum(~is_blank) - 1])
            columns.append(column)
    return columns
