"""The kinds of value that flags take, and the flags that say how to read a file."""

import argparse
import re
from pathlib import Path
from typing import Any


def count(text: str) -> int:
    if not re.fullmatch(r"\s*0*[1-9][0-9]*\s*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def counts(text: str) -> list[int]:
    return [count(piece) for piece in words(text) or [text]]


def words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d+)(?:\s*[x,\u00d7]\s*(\d+))?\s*", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTHxHEIGHT, such as 64x48")
    return count(match[2] or match[1]), count(match[1])


def header(text: str) -> int | str:
    return "none" if text.lower() == "none" else count(text)


def separator(text: str) -> str:
    return "\t" if text.lower() in ("tab", r"\t") else text


READING: dict[str, dict[str, Any]] = {
    "label": {"metavar": "COLUMN", "help": "a column that labels the rows, and is no feature"},
    "ignore": {"metavar": "COLUMN", "action": "append", "help": "leave a column out; repeatable"},
    "categorical": {
        "metavar": "COLUMN",
        "action": "append",
        "help": "a column of numbers that stand for categories; repeatable",
    },
    "missing": {
        "choices": ["drop", "mean"],
        "help": "drop rows with gaps, or give gaps the mean (default: models take them as hidden)",
    },
    "header": {"type": header, "metavar": "LINE", "help": "the header's line number, or none"},
    "sep": {"type": separator, "metavar": "CHARACTER", "help": "what separates cells, or tab"},
    "decimal": {"choices": [".", ","], "metavar": "MARK", "help": "the decimal mark: . or ,"},
    "encoding": {"help": "of a text file (default: UTF-8)"},
    "sheet": {"help": "the sheet of a workbook"},
    "array": {"help": "the array of an .npz file"},
    "transpose": {"action": "store_true", "help": "the table's columns are the samples"},
    "sequences": {
        "action": "store_true",
        "help": "a row is a sequence: (rows, steps) or (rows, steps, channels)",
    },
}
DATA_HELP = "a table (CSV, TSV, Excel, Parquet), an .npy or .npz file, or a folder of images"


def reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help=DATA_HELP)
    group = parser.add_argument_group("reading the data")
    for flag, arguments in READING.items():
        group.add_argument(f"--{flag}", **arguments)


def output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, help="a .csv file (default: print it), or a folder for images")
    add("--force", action="store_true", help="write over an existing --out")


def model_and_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a .safetensors file, as compare writes them")
    output(parser)


def model_and_data(parser: argparse.ArgumentParser) -> None:
    model_and_output(parser)
    reading(parser)


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}
