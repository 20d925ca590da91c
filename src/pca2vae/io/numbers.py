"""Parsing numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted

# Ways to write a missing value, in lower case.
MISSING_MARKERS = {
    *("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"),
    *("?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
}
# Ways to write true and false, in lower case. A letter may also stand for something else.
TRUTH_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
TRUTH_LETTERS = {"t": 1.0, "y": 1.0, "f": 0.0, "n": 0.0}
# So many cells settle the decimal mark, which saves parsing all of a large file twice.
DECISIVE_VOTES = 200

_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
# Splits any text into a sign, a middle and a unit: "-$5" gives ("-", "5", None), and "12 %" gives
# ("", "12", "%").
_SIGN_DIGITS_UNIT = re.compile(rf"([-+]?)\s*{_CURRENCY}?\s*(.*?)\s*(%|{_CURRENCY})?", re.DOTALL)
_EXPONENT = r"(?:[eE][-+]?\d+)?"  # e-3, E+10, or nothing


def _plain_pattern(decimal_mark: str) -> re.Pattern[str]:
    """Matches a number as programs write it: 12, -0.5, 1.5e-3."""
    return re.compile(rf"-?\d+(?:[{decimal_mark}]\d+)?{_EXPONENT}")


def _general_pattern(decimal_mark: str, group_separator: str) -> re.Pattern[str]:
    """Matches a number as people write it: +12, 5., .5, 1,234.5, 1'234, 1 234 567."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{group_separator}'\u2019\s]\d{{3}})+"  # 1,234,567
    with_whole_part = rf"(?:\d+|{grouped})(?:[{decimal_mark}]\d*)?"  # 12, 5. or 1,234.5
    fraction_only = rf"[{decimal_mark}]\d+"  # .5
    return re.compile(rf"[-+]?(?:{with_whole_part}|{fraction_only}){_EXPONENT}")


_PLAIN_NUMBER = {".": _plain_pattern("."), ",": _plain_pattern(",")}
_GENERAL_NUMBER = {".": _general_pattern(".", ","), ",": _general_pattern(",", ".")}


def parse(cell: Any, decimal_mark: str) -> float | None:
    """A cell's value: a number, NaN if it is missing, or None if it is text."""
    if not isinstance(cell, str):  # a workbook stores numbers, dates and booleans as such
        is_real = isinstance(cell, Real) and not isinstance(cell, bool)
        return float(cell) if is_real else None
    if _PLAIN_NUMBER[decimal_mark].fullmatch(cell):  # the usual case, and a quick one
        return float(cell.replace(",", "."))
    # NFKC turns full-width digits and non-breaking spaces into ordinary ones.
    text = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
    if text.casefold() in MISSING_MARKERS:
        return math.nan
    if text.casefold().lstrip("+-") in ("inf", "infinity"):
        return float(text.lstrip("+-"))
    return _parse_formatted(_with_leading_minus(text), decimal_mark)


def _with_leading_minus(text: str) -> str:
    """Rewrite the accountants' negative numbers, "(5)" and "5-", as "-5"."""
    if text.startswith("(") and text.endswith(")"):
        return "-" + text[1:-1]
    if text.endswith("-"):
        return "-" + text[:-1]
    return text


def _parse_formatted(text: str, decimal_mark: str) -> float | None:
    """The value of text such as "$1,234.50" or "5%", or None if it is not a number."""
    parts = _SIGN_DIGITS_UNIT.fullmatch(text)
    assert parts  # the pattern matches any text
    sign, digits, unit = parts.groups()
    if not _GENERAL_NUMBER[decimal_mark].fullmatch(sign + digits):
        return None
    ungrouped = re.sub(rf"[^-+\deE{decimal_mark}]", "", digits)  # 1,234.5 becomes 1234.5
    value = float(sign + ungrouped.replace(",", "."))
    return value / 100 if unit == "%" else value


def parse_leniently(cell: Any) -> float | None:
    """Parse a cell with a decimal point or, if that gives text, with a decimal comma."""
    value = parse(cell, ".")
    return parse(cell, ",") if value is None else value


def is_number(cell: Any) -> bool:
    """Whether the cell is a number with either decimal mark. A missing value is not."""
    value = parse_leniently(cell)
    return value is not None and not math.isnan(value)


def is_text(cell: Any) -> bool:
    """Whether the cell is neither a number nor a missing value."""
    return parse_leniently(cell) is None


def parse_truth_values(texts: Collection[str]) -> dict[str, float]:
    """1 or 0 for each of a column's distinct values that means true or false.

    The other values decide: the 1 of 1, 2, 3 is not true, and the F of M, F is not false.
    """
    numbers = {text: parse_leniently(text) for text in texts if is_number(text)}
    if not set(numbers.values()) <= {0, 1}:
        return {}
    words = [text for text in texts if text not in numbers]
    meanings = TRUTH_WORDS | TRUTH_LETTERS
    if not all(word.casefold() in meanings for word in words):
        meanings = TRUTH_WORDS
    truths = {word: meanings[word.casefold()] for word in words if word.casefold() in meanings}
    return truths | {text: float(number == 1) for text, number in numbers.items()}


def is_real_dtype(dtype: Any) -> bool:
    """Whether a NumPy or pandas dtype is of integers or floats. Booleans do not count."""
    return dtype.kind in "iuf"


def parse_column(column: pd.Series, decimal_mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The values of a column that pandas did not read as numbers, and which cells are text.

    Both have shape (rows,). Text has the value NaN. Each distinct cell is parsed only once.
    """
    codes, distinct_cells = pd.factorize(column)
    parsed = [parse(cell, decimal_mark) for cell in distinct_cells.tolist()]
    parsed.append(math.nan)  # an empty cell has the code -1, which picks this last entry
    values = np.array(parsed, np.float64)  # None becomes NaN
    text = np.array([value is None for value in parsed])
    return values[codes], text[codes]


def as_written(cell: Any) -> str:
    """A cell as text: "3" for 3.0, "" for an empty cell, and no surrounding spaces."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    return str(cell).strip()


def detect_decimal_mark(cells: Iterable[tuple[int, Any]], separator: str, unit: str) -> str | None:
    """The decimal mark that most of the (line, cell) pairs show, or None if none shows one.

    A cell votes for a mark if it is a number with that mark alone, as 1,5 is. A cell such as 1,234
    is a number with both, and is an error unless other cells decide.
    """
    votes = {".": 0, ",": 0}
    first_ambiguous = None
    for line, cell in cells:
        if not isinstance(cell, str) or ("." not in cell and "," not in cell):
            continue
        possible = [symbol for symbol in votes if parse(cell, symbol) is not None]
        if len(possible) == 1:
            votes[possible[0]] += 1
            if votes[possible[0]] >= DECISIVE_VOTES:
                break
        elif possible and first_ambiguous is None and _may_group_thousands(cell, separator):
            first_ambiguous = f"{quoted(cell)} ({unit} {line})"
    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    if first_ambiguous:
        raise UserError(
            f"{first_ambiguous} may have decimals or thousands. Say which is the decimal mark: "
            '--decimal "," or --decimal ".".'
        )
    return None


def _may_group_thousands(cell: str, separator: str) -> bool:
    """Whether a cell such as 1,234 or 1.234 might mean 1234.

    The locales that group thousands with points also separate cells with semicolons.
    """
    return is_number(cell) and ("," in cell or separator == ";")
