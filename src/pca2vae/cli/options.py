"""The flags that several commands share."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pca2vae.comparison.settings import Resources
from pca2vae.support.flags import Reading, add_flag, flags_of
from pca2vae.support.flags import image_size as image_size

READ_FLAGS = flags_of(Reading)


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the path of the data, and the flags that say how to read it."""
    parser.add_argument(
        "path",
        type=Path,
        help="a table (CSV, TSV, Excel, Parquet), an .npy or .npz file, or a folder of images",
    )
    add_section(parser, Reading)


def add_section(parser: argparse.ArgumentParser, section: Any) -> None:
    """Add the flags of a dataclass of options, under its docstring."""
    group = parser.add_argument_group(section.__doc__.removesuffix("."))
    for name, arguments in flags_of(section).items():
        add_flag(group, name, **arguments)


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
    add_flag(parser, "n_jobs", **flags_of(Resources)["n_jobs"])


def given_flags(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of the named flags, without those that are None, so that defaults apply."""
    values = {name: getattr(options, name) for name in names}
    return {name: value for name, value in values.items() if value is not None}
