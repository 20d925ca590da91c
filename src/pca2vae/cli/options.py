"""The flags that several commands share, and the functions that parse their values."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

POSITIVE_INT = re.compile(r"\s*0*[1-9][0-9]*\s*")
# A width, and perhaps a height after an x, a comma or a multiplication sign.
IMAGE_SIZE = re.compile(r"\s*(?P<width>\d+)(?:\s*[x,\u00d7]\s*(?P<height>\d+))?\s*")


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


#: The flags that say how to read a file: the name of each, and its arguments to ``add_argument``.
READ_FLAGS: dict[str, dict[str, Any]] = {
    "label": {"metavar": "COLUMN", "help": "a column that labels the rows and is not a feature"},
    "ignore": {"metavar": "COLUMN", "action": "append", "help": "leave a column out; repeatable"},
    "categorical": {
        "metavar": "COLUMN",
        "action": "append",
        "help": "a column of numbers that stand for categories; repeatable",
    },
    "missing": {
        "choices": ["drop", "mean"],
        "help": "drop the rows with missing values, or impute the column's mean "
        "(default: the models use the observed values)",
    },
    "na_values": {
        "type": comma_separated,
        "action": "extend",
        "metavar": "NA,-999",
        "help": "what means a missing value besides an empty cell, in place of the usual NA, ?, "
        'null and so on; repeatable; "" for nothing else',
    },
    "header": {"type": header_line, "metavar": "LINE", "help": "the header's line number, or none"},
    "skip": {
        "type": positive_ints,
        "action": "extend",
        "metavar": "LINE,LINE",
        "help": "lines below the header that are not data",
    },
    "keep": {
        "type": positive_ints,
        "action": "extend",
        "metavar": "LINE,LINE",
        "help": "lines that are data, although they look like totals or notes",
    },
    "sep": {"type": separator, "metavar": "CHARACTER", "help": "what separates cells, or tab"},
    "decimal": {"choices": [".", ","], "metavar": "MARK", "help": "the decimal mark: . or ,"},
    "encoding": {"help": "the encoding of a text file (default: UTF-8)"},
    "sheet": {"help": "the sheet of a workbook"},
    "array": {"help": "the array of an .npz file"},
    "transpose": {"action": "store_true", "help": "the table's columns are the samples"},
    "sequences": {
        "action": "store_true",
        "help": "a row is a sequence: (rows, steps) or (rows, steps, channels)",
    },
}


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the path of the data, and the flags that say how to read it."""
    parser.add_argument(
        "path",
        type=Path,
        help="a table (CSV, TSV, Excel, Parquet), an .npy or .npz file, or a folder of images",
    )
    group = parser.add_argument_group("reading the data")
    for name, arguments in READ_FLAGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **arguments)


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    """Add the path of a saved model."""
    parser.add_argument("model", type=Path, help="a .safetensors file, as compare writes them")


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --out and --force, for a command that writes a table or images."""
    parser.add_argument(
        "--out", type=Path, help="a .csv file (default: print it), or a folder for images"
    )
    parser.add_argument("--force", action="store_true", help="overwrite an existing --out")


def add_jobs_argument(parser: argparse.ArgumentParser) -> None:
    """Add --jobs, which is ``n_jobs`` among the parsed options."""
    parser.add_argument(
        "--jobs",
        dest="n_jobs",
        type=positive_int,
        metavar="N",
        help="the most cores to use (default: all, or as many as OMP_NUM_THREADS allows)",
    )


def given_flags(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of the named flags, without those that are None, so that defaults apply."""
    values = {name: getattr(options, name) for name in names}
    return {name: value for name, value in values.items() if value is not None}
