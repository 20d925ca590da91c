"""Writing a number as the other numbers of its column are written."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import mode
from typing import Self

import numpy as np

SIGNIFICANT_DIGITS = 6  # an imputed value is an estimate, so more would only be noise
MAX_SIGNIFICANT_DIGITS = 17  # these give any float64 exactly
# A few cells with many decimals, such as 0.30000000000000004, do not set the column's precision.
DECIMALS_QUANTILE = 0.9
MAX_PADDING = 2  # as in 5.0 and $5.00; more zeros only if every cell has equally many decimals
ROUNDING_RTOL = 1e-14  # 12.3% and 0.123 differ by less than this in float64

# Splits "($1,234.50)" into "($", "1,234.50" and ")", and "2.5e-3" into "", "2.5", "e", "-3" and "".
NUMBER_PARTS = re.compile(
    r"(?P<prefix>\D*?)(?P<digits>[.,]?\d(?:[\d.,'\u2019\s]*\d)?)[.,]?"
    r"(?:(?P<letter>[eE])(?P<exponent>[-+]?\d+))?(?P<suffix>\D*)"
)
NEGATIVE_SIGNS = re.compile(r"[-\u2212()]")  # the hyphen, the minus sign, accountants' brackets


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
        numbers = [match for cell in cells if (match := NUMBER_PARTS.fullmatch(cell))]
        if not numbers:
            return cls(decimal_mark)
        surroundings = [number["prefix"] + "{}" + number["suffix"] for number in numbers]
        negatives = [text for text in surroundings if NEGATIVE_SIGNS.search(text)]
        positives = [text for text in surroundings if not NEGATIVE_SIGNS.search(text)]
        positive = mode(positives) if positives else NEGATIVE_SIGNS.sub("", mode(negatives))

        parts = [number["digits"].partition(decimal_mark) for number in numbers]
        separators = [re.sub(r"\d", "", whole)[:1] for whole, _, _ in parts if len(whole) > 3]
        lengths = np.array([len(fraction) for _, _, fraction in parts])
        decimals = lengths - [int(number["exponent"] or 0) for number in numbers]  # 2.5e-3 has 4
        return cls(
            decimal_mark,
            thousands_separator=mode(separators or [""]),
            positive=positive,
            negative=mode(negatives) if negatives else "-" + positive.replace("+", ""),
            exponent_letter=mode(number["letter"] or "" for number in numbers),
            min_decimals=min(lengths.min(), MAX_PADDING) if np.ptp(lengths) else lengths[0],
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
            if not (rounded < low - tolerance or rounded > high + tolerance):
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
