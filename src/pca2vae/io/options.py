"""The options that say how to read a file, and the look-up of the names that they give."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pca2vae.errors import UserError, check_choice, check_count, quoted_list
from pca2vae.io.cells import as_written

NO_LABEL = "(no label)"
ROLES = ("label", "group", "time")
#: The options that a model remembers, to read the next file as its own was read.
REMEMBERED = ("na_values", "header", "sep", "decimal", "encoding", "sheet", "array", "transpose")


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about their files. Each field is a keyword argument of ``read``."""

    label: Any = None  # the name of a column or of an array of an .npz, or a value for each row
    group: Any = None  # likewise for each row's group
    time: Any = None  # likewise for each row's time
    ignore: Sequence[str] = ()  # columns to leave out
    categorical: Sequence[str] = ()  # columns of numbers that stand for categories
    missing: str | None = None  # "drop" the rows with missing values, or impute the "mean"
    na_values: Sequence[str] | None = None  # what means a missing value, besides an empty cell
    header: int | str | None = None  # the header's line number, or "none"
    sep: str | None = None  # the character between cells
    decimal: str | None = None  # the decimal mark: "." or ","
    encoding: str = "utf-8-sig"  # UTF-8, with or without a byte-order mark
    sheet: str | None = None  # which sheet of a workbook
    array: str | None = None  # which array of an .npz
    size: Sequence[int] | None = None  # the (height, width) to resize images to
    transpose: bool = False  # the samples are the table's columns
    sequences: bool = False  # each row is a sequence of steps in time
    skip: Sequence[int] = ()  # the numbers of lines that are not data
    keep: Sequence[int] = ()  # and of lines that are, although they look like totals or notes
    every_row: bool = False  # all rows are data, as an estimator that answers row by row needs

    def __post_init__(self) -> None:
        if self.missing is not None:
            check_choice("missing", self.missing, ("drop", "mean"))
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.header not in (None, "none"):
            check_count("header", self.header)
        if self.sep is not None and not (len(self.sep) == 1 and self.sep.isascii()):
            raise UserError(f"sep={self.sep!r} must be one ASCII character.")
        for line in [*self.skip, *self.keep]:
            check_count("a line to skip or keep", line)
        if self.na_values is not None:
            # One value stands for a list of one. A frozen dataclass sets fields through ``object``.
            given = np.atleast_1d(np.array(self.na_values, dtype=object))
            object.__setattr__(self, "na_values", [as_written(cell).strip() for cell in given])

    @property
    def roles(self) -> dict[str, str]:
        """The column named for each role: label, group or time. Such columns are not features."""
        given = {role: getattr(self, role) for role in ROLES if role not in self.roles_by_row}
        return {role: str(name) for role, name in given.items() if name is not None}

    @property
    def roles_by_row(self) -> dict[str, Any]:
        """The roles that were given as a value for each row, and not as a name."""
        given = {role: getattr(self, role) for role in ROLES}
        return {role: values for role, values in given.items() if np.ndim(values) > 0}

    @property
    def names_columns(self) -> bool:
        """Whether any option names a column."""
        return bool(self.roles or self.ignore or self.categorical)

    @property
    def remembered(self) -> dict[str, Any]:
        """Those of ``REMEMBERED`` that were given."""
        given = {name: getattr(self, name) for name in REMEMBERED}
        return {name: value for name, value in given.items() if value != getattr(ReadOptions, name)}


def as_flag(name: str, value: Any) -> str:
    """An option as the command line has it, such as ``--na-values NA,9``."""
    flag = "--" + name.replace("_", "-")
    text = ",".join(value) if isinstance(value, list) else str(value)
    return flag if value is True else f"{flag} {text.strip() or repr(text)}"


def unnamed_columns(width: int) -> tuple[str, ...]:
    """The names that columns get where a table has no header: "column 1", "column 2"."""
    return tuple(f"column {number}" for number in range(1, width + 1))


def are_unnamed(names: Sequence[str]) -> bool:
    """Whether all the names are of that kind."""
    return all(re.fullmatch(r"column \d+", name) for name in names)


def find_names(wanted: Sequence[str], names: Sequence[str], noun: str = "column") -> list[int]:
    """The position in ``names`` of each wanted name.

    An exact match is preferred. Failing that, case and spacing are ignored, and "3" finds the
    unnamed "column 3". ``noun`` says in the error message what the names are of.
    """
    exact = {name: position for position, name in enumerate(names)}
    # Reversed, so that the first of several similar names wins.
    similar = {_normalize(name): position for position, name in reversed(list(enumerate(names)))}
    by_number = {name.removeprefix("column "): position for name, position in similar.items()}
    loose = by_number | similar

    positions = []
    absent = []
    for name in map(str, wanted):
        position = exact.get(name, loose.get(_normalize(name)))
        if position is None:
            absent.append(name)
        else:
            positions.append(position)
    if absent:
        raise UserError(f"no {noun} {quoted_list(absent)}. There are: {quoted_list(names)}.")
    return positions


def find_name(wanted: str, names: Sequence[str], noun: str = "column") -> int:
    """The position in ``names`` of one name, matched as in ``find_names``."""
    return find_names([wanted], names, noun)[0]


def _normalize(name: str) -> str:
    """The form in which names are compared: "Body_Mass " becomes "body mass"."""
    name = unicodedata.normalize("NFKC", name).casefold()
    name = name.lstrip("'")  # our output has '=x for =x, so that a spreadsheet sees no formula
    return " ".join(name.replace("_", " ").split())
