"""Writing a number as the other numbers of its column are written."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np

# An imputed value is an estimate, so more digits than these would only be noise.
SIGNIFICANT_DIGITS = 6
MAX_SIGNIFICANT_DIGITS = 17  # these give any float64 exactly
# A few cells with many decimals, such as 0.30000000000000004, do not set the column's precision.
DECIMALS_QUANTILE = 0.9
MAX_PADDING = 2  # as in 5.0 and $5.00; more zeros only if every cell has equally many decimals
ROUNDING_RTOL = 1e-14  # 12.3% and 0.123 differ by less than this in float64

# Splits "($1,234.50)" into "($", "1,234.50" and ")", and "2.5e-3" into "", "2.5", "e-3" and "".
NUMBER_PARTS = re.compile(
    r"(?P<prefix>\D*?)(?P<digits>[.,]?\d(?:[\d.,'\u2019\s]*\d)?)[.,]?"
    r"(?P<exponent>[eE][-+]?\d+)?(?P<suffix>\D*)"
)
NEGATIVE_SIGNS = re.compile(r"[-\u2212()]")  # the hyphen, the minus sign, accountants' brackets
EXPONENT = re.compile(r"[eE][-+]?\d")
DIGITS_TO_ZEROS = str.maketrans("123456789", "000000000")


class _CellFormat(NamedTuple):
    """How one cell writes its number."""

    surroundings: str  # as in "${}"
    thousands_separator: str | None  # None if the number is too small to show it
    exponent_letter: str
    fraction_length: int  # the digits after the decimal mark
    decimals: int  # 2.5e-3 has 1 + 3


@dataclass(frozen=True)
class NumberFormat:
    """How a column writes its numbers. The defaults give 1234.57."""

    decimal_mark: str = "."
    thousands_separator: str = ""
    positive: str = "{}"  # what stands around the digits, as in "${}" and "{} %"
    negative: str = "-{}"
    exponent_letter: str = ""  # "e" or "E" for scientific notation
    min_decimals: int = 0  # zeros are added up to this many
    max_decimals: int | None = None  # None if the column does not show its precision

    @classmethod
    def of(cls, cells: Sequence[str], decimal_mark: str) -> Self:
        """The commonest format among cells that hold numbers."""
        formats = _cell_formats(cells, decimal_mark)
        if not formats:
            return cls(decimal_mark)

        surroundings = Counter(each.surroundings for each in formats)
        by_frequency = [text for text, _ in surroundings.most_common()]
        negatives = [text for text in by_frequency if NEGATIVE_SIGNS.search(text)]
        positives = [text for text in by_frequency if not NEGATIVE_SIGNS.search(text)]
        positive = positives[0] if positives else NEGATIVE_SIGNS.sub("", negatives[0])
        negative = negatives[0] if negatives else "-" + positive.replace("+", "")

        separators = [each.thousands_separator for each in formats]
        decimals = [each.decimals for each in formats]
        lengths = {each.fraction_length for each in formats}
        min_decimals = min(lengths) if len(lengths) == 1 else min(*lengths, MAX_PADDING)
        return cls(
            decimal_mark,
            thousands_separator=_commonest(each for each in separators if each is not None),
            positive=positive,
            negative=negative,
            exponent_letter=_commonest(each.exponent_letter for each in formats),
            min_decimals=min_decimals,
            max_decimals=int(np.quantile(decimals, DECIMALS_QUANTILE, method="higher")),
        )

    @property
    def is_percent(self) -> bool:
        """Whether 0.5 is written as 50%."""
        return "%" in self.positive

    def round(self, value: float, low: float, high: float) -> float:
        """Round to the column's precision, with more digits if needed to stay in [low, high].

        The range's width counts too, so that a small spread around a large mean keeps its digits.
        """
        width = high - low
        size = min(abs(value), width) if width > 0 else abs(value)
        if size == 0:
            return 0.0
        first_digit = -math.floor(math.log10(size))  # 2 for 0.05, and -1 for 50
        decimals = max(0, first_digit + SIGNIFICANT_DIGITS - 1)
        if self.max_decimals is not None:
            decimals = min(decimals, self.max_decimals + (2 if self.is_percent else 0))

        tolerance = ROUNDING_RTOL * abs(value)
        for n_decimals in range(decimals, first_digit + MAX_SIGNIFICANT_DIGITS):
            rounded = round(value, n_decimals)
            is_outside = rounded < low - tolerance or rounded > high + tolerance
            if not is_outside:
                return rounded
        return value

    def write(self, value: float) -> str:
        """The text of a value that is already rounded."""
        size = Decimal(repr(abs(value)))  # in decimal arithmetic, 0.123 * 100 is exactly 12.3
        if self.is_percent:
            size *= 100
        notation = "e" if self.exponent_letter else "f"
        digits, _, exponent = format(size.normalize(), notation).partition("e")
        whole_part, _, fraction = digits.partition(".")

        text = f"{int(whole_part):,}".replace(",", self.thousands_separator)
        fraction = fraction.ljust(self.min_decimals, "0")
        if fraction:
            text += self.decimal_mark + fraction
        if exponent:
            text += f"{self.exponent_letter}{int(exponent):+03d}"
        return (self.negative if value < 0 else self.positive).format(text)


def _cell_formats(cells: Sequence[str], decimal_mark: str) -> list[_CellFormat]:
    """The format of each cell that holds a number."""
    # 12.5 and 73.1 have the format of 00.0, so a column has only a few patterns to take apart.
    # The digits of an exponent do matter, since they move the decimal mark.
    patterns = Counter(
        cell if EXPONENT.search(cell) else cell.translate(DIGITS_TO_ZEROS) for cell in cells
    )
    formats = []
    for pattern, count in patterns.items():
        if number := NUMBER_PARTS.fullmatch(pattern.strip()):
            formats += [_cell_format(number, decimal_mark)] * count
    return formats


def _cell_format(number: re.Match[str], decimal_mark: str) -> _CellFormat:
    whole_part, _, fraction = number["digits"].partition(decimal_mark)
    exponent = number["exponent"] or ""
    return _CellFormat(
        surroundings=number["prefix"] + "{}" + number["suffix"],
        thousands_separator=re.sub(r"\d", "", whole_part)[:1] if len(whole_part) > 3 else None,
        exponent_letter=exponent[:1],
        fraction_length=len(fraction),
        decimals=len(fraction) - int(exponent[1:] or 0),
    )


def _commonest(texts: Iterable[str]) -> str:
    """The text that occurs most often, or "" if there is none."""
    counts = Counter(texts)
    return max(counts, key=counts.__getitem__, default="")
