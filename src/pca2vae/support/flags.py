"""Defining an option once, for its flag, its Python argument and its line in the reference.

An option is a field of a dataclass. Those for reading a file are here, as all commands share them.
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

POSITIVE_INT = re.compile(r"\s*0*[1-9][0-9]*\s*")
# A width, and perhaps a height after an x, a comma or a multiplication sign.
IMAGE_SIZE = re.compile(r"\s*(?P<width>\d+)(?:\s*[x,\u00d7]\s*(?P<height>\d+))?\s*")


def option(default: Any, meaning: str, compare: bool = True, **flag: Any) -> Any:
    """A field that has a flag if ``flag`` gives arguments for argparse's ``add_argument``.

    Without ``compare``, the option changes no result.
    """
    return field(default=default, compare=compare, metadata={"help": meaning, **flag})


def positive_int(text: str) -> int:
    """Parse a whole number that is at least 1."""
    if not POSITIVE_INT.fullmatch(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def positive_ints(text: str) -> list[int]:
    """Parse a list such as "2,10". An empty list is an error."""
    pieces = words(text) or [text]
    return [positive_int(piece) for piece in pieces]


def words(text: str) -> list[str]:
    """Split at commas and spaces, into lower-case words."""
    return text.lower().replace(",", " ").split()


def comma_separated(text: str) -> list[str]:
    """Split at commas only, keeping the case."""
    return [piece.strip() for piece in text.split(",")]


def image_size(text: str) -> tuple[int, int]:
    """Parse "WIDTHxHEIGHT", or one number for a square, into an array's (height, width)."""
    match = IMAGE_SIZE.fullmatch(text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTHxHEIGHT, such as 64x48")
    height = positive_int(match["height"] or match["width"])
    width = positive_int(match["width"])
    return height, width


def header_line(text: str) -> int | str:
    """Parse a line number, or "none" for a table with no header."""
    return "none" if text.lower() == "none" else positive_int(text)


def separator(text: str) -> str:
    """Parse a separator. A tab is hard to type, so it can be given by name."""
    return "\t" if text.lower() in ("tab", r"\t") else text


COLUMN: dict[str, Any] = {"metavar": "COLUMN"}
COLUMNS: dict[str, Any] = {"metavar": "COLUMN", "action": "append"}
COUNT: dict[str, Any] = {"metavar": "N", "type": positive_int}
LINES: dict[str, Any] = {"metavar": "LINE,LINE", "type": positive_ints, "action": "extend"}
SWITCH: dict[str, Any] = {"action": "store_true"}


def one_of(choices: str) -> dict[str, Any]:
    """The arguments for a flag that takes one of these words, in any case."""
    return {"choices": choices.split(), "type": str.lower}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Reading the data."""

    label: object = option(None, "a column that labels the rows, and is no feature.", **COLUMN)
    ignore: str | Sequence[str] = option((), "a column to leave out, or several.", **COLUMNS)
    categorical: str | Sequence[str] = option((), "a column of numbers for levels.", **COLUMNS)
    missing: str | None = option(
        None,
        "drop rows with gaps, or fill in the mean. Models need neither.",
        **one_of("drop mean"),
    )
    na_values: str | Sequence[Any] | None = option(
        None,
        "what means a missing value besides an empty cell, in place of NA, ?, null and so on.",
        type=comma_separated,
        action="extend",
        metavar="NA,-999",
    )
    header: int | str | None = option(
        None, "the number of the header's line, or none.", type=header_line, metavar="LINE"
    )
    skip: int | Sequence[int] = option((), "lines below the header that are not data.", **LINES)
    keep: int | Sequence[int] = option((), "lines that only look like totals or notes.", **LINES)
    sep: str | None = option(None, "what separates cells.", type=separator, metavar="CHAR")
    decimal: str | None = option(None, "a point or a comma.", choices=[".", ","], metavar="MARK")
    encoding: str | None = option(None, "that of a text file, if it is not UTF-8.", type=str)
    sheet: str | None = option(None, "which sheet of a workbook.", type=str)
    array: str | None = option(None, "which array of an .npz file.", type=str)
    transpose: bool = option(False, "the table's columns are the samples.", **SWITCH)
    sequences: bool = option(False, "a row is (steps,) or (steps, channels).", **SWITCH)
