"""`pca2vae outliers DATA`."""

import argparse
from pathlib import Path

from pca2vae.cli.options import (
    READ_FLAGS,
    add_data_arguments,
    add_jobs_argument,
    add_output_arguments,
    given_flags,
    image_size,
)

HELP = "give each row an outlier score, and name the cells most responsible for it"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the data, the history, the detector's settings, the output, --size and --jobs."""
    add_data_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument(
        "--reference",
        type=Path,
        metavar="HISTORY",
        help="a file of normal rows to learn from, read with the same flags, or a saved detector "
        "(.safetensors). Without it, the data is scored against itself",
    )
    parser.add_argument(
        "--false-alarms",
        type=float,
        metavar="SHARE",
        help="with --reference: add a column `flag`, which is 1 for this share of normal rows, "
        "such as 0.01, and for those that score higher",
    )
    parser.add_argument(
        "--support-fraction",
        type=float,
        metavar="SHARE",
        help="the share of the rows learnt from that is surely normal; the others may hold a "
        "cluster of outliers (default: 1 with --reference, and otherwise 0.75)",
    )
    parser.add_argument("--size", type=image_size, metavar="WxH", help="resize the images to this")
    add_jobs_argument(parser)


def run(options: argparse.Namespace) -> None:
    """Score the rows of the data."""
    from pca2vae.apply.cores import limit_threads, usable_cores
    from pca2vae.apply.outliers.command import outliers

    settings = given_flags(options, ["false_alarms", "support_fraction"])
    read_options = given_flags(options, [*READ_FLAGS, "size"])
    with limit_threads(usable_cores(options.n_jobs)):
        outliers(
            options.path, options.reference, settings, options.out, options.force, read_options
        )
