"""`pca2vae outliers DATA`."""

import argparse

from pca2vae.cli.options import (
    READ_FLAGS,
    add_data_arguments,
    add_output_arguments,
    given_flags,
    image_size,
)

HELP = "give each row an outlier score, and name the cells most responsible for it"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the data, the output and --size."""
    add_data_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument("--size", type=image_size, metavar="WxH", help="resize the images to this")


def run(options: argparse.Namespace) -> None:
    """Score the rows of the data."""
    from pca2vae.apply.outliers import outliers

    read_options = given_flags(options, [*READ_FLAGS, "size"])
    outliers(options.path, options.out, options.force, read_options)
