"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "?", ".", "-", "--"}
MISSING |= {"\N{EN DASH}", "\N{EM DASH}"}

_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_DRESSED = re.compile(rf"([-+]?)\s*{_CURRENCY}?\s*(.*?)\s*(%|{_CURRENCY})?", re.DOTALL)
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}'\u2019\s]\d{{3}})+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+){_EXPONENT}"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: re.compile(rf"-?\d+(?:[{mark}]\d+)?{_EXPONENT}") for mark in ".,"}


def parse(cell: Any, mark: str) -> float | None:
    """The value with ``mark`` as the decimal mark: NaN where it is missing, None for text."""
    if not isinstance(cell, str):  # as a workbook stores it
        return float(cell) if isinstance(cell, Real) and not isinstance(cell, bool) else None
    if _PLAIN[mark].fullmatch(cell):
        return float(cell.replace(",", "."))
    cell = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
    if cell.casefold() in MISSING:
        return math.nan
    if cell.casefold().lstrip("+-") in ("inf", "infinity"):
        return float(cell.lstrip("+-"))
    if cell[0] == "(" and cell[-1] == ")":  # accountants' two ways to write a minus
        cell = "-" + cell[1:-1]
    elif cell[-1] == "-":
        cell = "-" + cell[:-1]
    dressed = _DRESSED.fullmatch(cell)
    assert dressed
    sign, digits, unit = dressed.groups()
    if not _NUMBER[mark].fullmatch(sign + digits):
        return None
    value = float(sign + re.sub(rf"[^-+\deE{mark}]", "", digits).replace(",", "."))
    return value / 100 if unit == "%" else value


def either(cell: Any) -> float | None:
    """The value under whichever decimal mark gives one."""
    return parse(cell, ",") if (value := parse(cell, ".")) is None else value


def is_number(cell: Any) -> bool:
    return (value := either(cell)) is not None and not math.isnan(value)


def parse_column(column: pd.Series, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The values of a column that pandas could not read as numbers, and which cells are text."""
    codes, cells = pd.factorize(column)
    parsed = [*(parse(cell, mark) for cell in cells.tolist()), math.nan]  # a gap's code is -1
    return np.array(parsed, np.float64)[codes], np.array([v is None for v in parsed])[codes]


def as_written(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell).strip()


def decimal_mark(cells: Iterable[tuple[int, Any]], separator: str, unit: str) -> str | None:
    """The mark that (line, cell) pairs show, if any. 1,234 alone is refused as ambiguous."""
    votes, unsure = {".": 0, ",": 0}, None
    for line, cell in cells:
        if not (isinstance(cell, str) and ("." in cell or "," in cell)):
            continue
        readable = [mark for mark in votes if parse(cell, mark) is not None]
        if len(readable) == 1:
            votes[readable[0]] += 1
            if max(votes.values()) >= 200:
                break
        # Whoever groups thousands with points also separates cells with semicolons.
        elif readable and is_number(cell) and ("," in cell or separator == ";"):
            unsure = unsure or f"{quoted(cell)} ({unit} {line})"
    if unsure and not any(votes.values()):
        raise UserError(
            f"{unsure} may have decimals or thousands. Say which is the decimal mark: "
            '--decimal "," or --decimal ".".'
        )
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
