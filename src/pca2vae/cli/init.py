"""`pca2vae init DIR --data PATH`."""

import argparse
from pathlib import Path

from pca2vae.cli import options as flags

HELP = "write a DVC project that fits PCA, the AE and the VAE to your data"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the project's folder, its data, and the flags that say how to read that."""
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--data", type=Path, metavar="PATH", required=True, help="anything that compare reads"
    )
    group = parser.add_argument_group("reading the data")
    for name, arguments in flags.READ_FLAGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **arguments)
    group.add_argument(
        "--size", type=flags.image_size, metavar="WIDTHxHEIGHT", help="resize the images"
    )


def run(options: argparse.Namespace) -> None:
    """Write the project."""
    from pca2vae.new_project import write_project

    reading = flags.given_flags(options, [*flags.READ_FLAGS, "size"])
    write_project(options.folder, options.data, reading)
