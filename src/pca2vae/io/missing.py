"""Deciding which of a table's cells are missing values.

An empty cell always is. "None" and "NA" are missing among numbers, but among words they may be
levels: no payment plan, North America. A user who names the spellings is spared the guess.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from pca2vae.errors import quoted
from pca2vae.io.numbers import (
    MISSING_MARKERS,
    as_written,
    is_number,
    parse_leniently,
    parse_truth_values,
)

AMBIGUOUS_WORDS = ("none", "na")  # in lower case
# The codes among which a spelling is one more: "NA" among EU and APAC, and "Na" among K and Cl.
SIMILAR_CODE = {"NA": re.compile(r"[A-Z]{2,5}"), "Na": re.compile(r"[A-Z][a-z]?")}


def numeric_codes(na_values: Sequence[str]) -> np.ndarray:
    """The spellings that are numbers, such as -999. They match by value, so -999.0 as well."""
    return np.array([parse_leniently(text) for text in na_values if is_number(text)], np.float64)


def is_spelled(column: pd.Series, spellings: Collection[str]) -> np.ndarray:
    """Which cells have one of the spellings: (rows,). That of an empty cell is ""."""
    codes, distinct_cells = pd.factorize(column)
    matches = [as_written(cell) in spellings for cell in distinct_cells.tolist()]
    matches.append("" in spellings)  # an empty cell has the code -1, which picks this last entry
    return np.array(matches)[codes]


def spellings_of(column: pd.Series) -> list[str]:
    """The distinct cells of a column as text, in the order in which they first occur."""
    return list(dict.fromkeys(map(as_written, column.drop_duplicates().tolist())))


def is_level(spelling: str, values: Sequence[str], gaps: Collection[str]) -> bool:
    """Whether a usual spelling of a missing value is in fact a level of a category.

    ``values`` are the column's other values, and ``gaps`` are the spellings that surely mean a
    missing value in this table.
    """
    if spelling == "-":
        return "+" in values  # then it is a negative result
    if spelling.casefold() not in AMBIGUOUS_WORDS:
        return False
    if values and len(parse_truth_values(values)) == len(values):
        return False  # besides yes and no, there is only the unanswered
    similar_code = SIMILAR_CODE.get(spelling)
    if similar_code and values and all(map(similar_code.fullmatch, values)):
        return True
    if spelling.casefold() == "none":
        return True  # an answer, as in "payment plan: none"
    # A table writes its missing values in one way.
    return bool(gaps) and spelling not in gaps


def find_missing(column: pd.Series) -> np.ndarray:
    """Which cells of a category are missing, where there is no table around it: (rows,)."""
    spellings = spellings_of(column)
    values = [text for text in spellings if text.casefold() not in MISSING_MARKERS]
    markers = set(spellings) - set(values)
    gaps = {text for text in markers if not is_level(text, values, gaps=markers & {""})}
    return is_spelled(column, gaps)


def describe_guess(column_name: str, spelling: str, taken_as_level: bool) -> str:
    """The note that says how an ambiguous word was read, and how to have it read otherwise."""
    where = f"in {quoted(column_name)}: {quoted(spelling)}"
    if taken_as_level:
        return f"Taken as a value {where}. If it means a missing one, pass --na-values {spelling}."
    return (
        f"Taken as missing {where}. If it is a value, name what does mean a missing one with "
        '--na-values, or pass --na-values "".'
    )
