"""What one cell holds: a number as people and spreadsheets write it, a missing value, or text."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

# Ways to write a missing value, in lower case.
MISSING_MARKERS = {
    *("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"),
    *("?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
}
# Ways to write true and false, in lower case. A letter may also stand for something else.
TRUTH_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
TRUTH_LETTERS = {"t": 1.0, "y": 1.0, "f": 0.0, "n": 0.0}

MAX_LISTED = 4
MAX_SAMPLE = 10_000  # so many cells show what those of a column look like
MIN_CELLS_PER_FORM = 3  # if forms recur so often, a new one is a surprise

CURRENCY = r"(?:R\$|[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF)"
UNIT = re.compile(rf"(?<![\d.,]){CURRENCY}\s*|\s*(?:{CURRENCY}|%)(?!\s*\d)")  # before or after
# The accounting format writes 0 as "$ -", or as a dash with room for the decimals behind it.
ACCOUNTING_ZERO = re.compile(rf"\s*(?:{CURRENCY}\s*-|-\s*{CURRENCY})\s*| +-   ")
DATE_OR_TIME = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}"  # 2024-01-31, 31/1/24, 31.01.2024
    r"|\d{4}-\d\d\b"  # 2024-01
    r"|\d{1,2}:\d\d"  # 9:30
    r"|\d{1,2}\.?[- ][^\W\d]{3,9}\.?[- ]\d"  # 31-Jan-24, 3. März 2024
    r"|[A-Za-z]{3,9} \d{1,2}, \d{4}"  # January 31, 2024
    r"|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[- ]\d\d"  # Jan-24
    r"|\d{4}[年년]"
)


def _number_pattern(decimal_mark: str, group_separator: str) -> re.Pattern[str]:
    """Matches +12, 5., .5, 1.5e-3, 1,234.5, 1'234 and 1 234 567."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{group_separator}'\u2019\s]\d{{3}})+"
    with_whole_part = rf"(?:\d+|{grouped})(?:[{decimal_mark}]\d*)?"
    return re.compile(rf"[-+]?(?:{with_whole_part}|[{decimal_mark}]\d+)(?:[eE][-+]?\d+)?")


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def parse_number(text: str, decimal_mark: str) -> float | None:
    """The value of text such as "$1,234.50", "5%" or "(5)", or None if it is not a number."""
    if ACCOUNTING_ZERO.fullmatch(text):
        return 0.0
    if not text.isascii() and "No" in map(unicodedata.category, text):
        return None  # a raised digit marks a footnote, and must not join the number
    # NFKC turns full-width digits and non-breaking spaces into ordinary ones.
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    digits = UNIT.sub("", text, count=1).strip()
    if digits.startswith("(") and digits.endswith(")"):  # an accountant's negative number
        digits = "-" + digits[1:-1]
    elif digits.endswith("-"):
        digits = "-" + digits[:-1]
    digits = re.sub(r"^([-+])\s+", r"\1", digits)
    if not NUMBER[decimal_mark].fullmatch(digits):
        return None
    ungrouped = re.sub(rf"[^-+\deE{decimal_mark}]", "", digits)
    value = float(ungrouped.replace(",", "."))
    return value / 100 if "%" in text else value


def parse_leniently(text: str) -> float | None:
    """The value with a decimal point or, if that gives none, with a decimal comma."""
    value = parse_number(text, ".")
    return parse_number(text, ",") if value is None else value


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return parse_leniently(text) is not None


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


class Neighbours:
    """A column's ordinary cells of text, with which another cell is compared."""

    def __init__(self, cells: np.ndarray) -> None:
        cells = cells[cells != ""]
        sample = cells[:: len(cells) // MAX_SAMPLE + 1].tolist()
        self.values = set(cells.tolist())
        self.forms = set(map(_form, set(sample)))
        self.shapes = set(map(_shape, self.forms))
        self.most_words = max((len(form.split()) for form in self.forms), default=1)
        # Codes, dates and levels are regular. Names and free text are not.
        self.is_regular = len(sample) >= MIN_CELLS_PER_FORM * max(1, len(self.forms))

    def confirms(self, cell: str) -> bool:
        """Whether the cell is one of the column's values, or one more of its codes or dates."""
        return cell in self.values or _form(cell) in self.forms

    def resembles(self, cell: str) -> bool:
        """Whether the cell could be a new value of the column."""
        return _shape(_form(cell)) in self.shapes


def _form(cell: str) -> str:
    """What codes or dates of one kind share: "AB-123" gives "AB-9"."""
    return "9-9" if DATE_OR_TIME.match(cell) else re.sub(r"\d+", "9", cell)


def _shape(form: str) -> str:
    """The pattern of letters, digits and other signs: "AB-9" gives "a-9"."""
    return re.sub(r"[^\W\d_]+", "a", form)


def as_written(cell: Any) -> str:
    """A cell of any type as text: "3" for 3.0, and "" for an empty cell."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(cell)


def short_list(items: Sequence[Any], describe: Callable[[Any], str] = str) -> str:
    """The first few items in words, and a count of the rest, so that a note stays short."""
    text = "; ".join(map(describe, items[:MAX_LISTED]))
    return f"{text}; and {len(items) - MAX_LISTED:,} more" if len(items) > MAX_LISTED else text
