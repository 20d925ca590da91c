"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from pca2vae.data.readers.options import quoted
from pca2vae.errors import UserError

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
_PLAIN = {mark: re.compile(rf"[-+0-9eE{mark}|]*") for mark in ".,"}


class Typed(str):
    """A number that the file stores as a number: its point is a point, whatever the locale."""

    __slots__ = ()


def parse(cell: str, mark: str) -> float | None:
    """The value with ``mark`` as the decimal mark: NaN where it is missing, None for text."""
    if isinstance(cell, Typed):
        return float(cell)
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


def is_number(cell: str) -> bool:
    """Under either decimal mark."""
    values = (parse(cell, mark) for mark in ".,")
    return any(value is not None and not math.isnan(value) for value in values)


def is_text(cell: str) -> bool:
    return parse(cell, ".") is None and parse(cell, ",") is None


def parse_column(cells: Sequence[str], mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The values, and a mask of the cells that are text."""
    joined = "|".join(cells)
    if _PLAIN[mark].fullmatch(joined) and joined.count("|") == len(cells) - 1:
        try:  # a fast way through the usual column
            values = np.array(joined.replace(",", ".").split("|"), dtype=np.float64)
            return values, np.zeros(len(cells), dtype=bool)
        except ValueError:
            pass  # an empty cell, or a date
    known = {cell: parse(cell, mark) for cell in set(cells)}
    parsed = [known[cell] for cell in cells]
    return np.array(parsed, dtype=np.float64), np.array([value is None for value in parsed])


def decimal_mark(cells: Iterable[tuple[str, str]], separator: str | None) -> str:
    """The mark that (place, cell) pairs show. 1,234 alone does not show one."""
    votes, unsure = {".": 0, ",": 0}, None
    for place, cell in cells:
        if isinstance(cell, Typed) or not ("." in cell or "," in cell):
            continue
        readable = [mark for mark in votes if parse(cell, mark) is not None]
        if len(readable) == 1:
            votes[readable[0]] += 1
            if max(votes.values()) >= 1000:
                break
        # Whoever groups thousands with points also separates cells with semicolons.
        elif readable and is_number(cell) and ("," in cell or separator == ";"):
            unsure = unsure or (place, cell)
    if unsure and not any(votes.values()):
        raise UserError(
            f"{quoted(unsure[1])} ({unsure[0]}) may have decimals or thousands. Say which is the "
            'decimal mark: --decimal "," or --decimal ".".'
        )
    return max(votes, key=votes.__getitem__)
