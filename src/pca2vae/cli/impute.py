"""`pca2vae impute MODEL DATA`."""

import argparse
import sys

from pca2vae.cli.options import (
    READ_FLAGS,
    add_data_arguments,
    add_model_argument,
    add_output_arguments,
    given_flags,
)

HELP = "fill in the missing values of a table, and leave every other cell as it is"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the saved model, the output, the data and --alone."""
    add_model_argument(parser)
    add_output_arguments(parser)
    add_data_arguments(parser)
    parser.add_argument(
        "--alone", action="store_true", help="use the model alone, without the file's similar rows"
    )


def run(options: argparse.Namespace) -> None:
    """Impute the table's missing values with the saved model."""
    from pca2vae.apply.impute import impute

    # --missing would drop or fill the very values that are to be imputed, so it is not passed on.
    if options.missing:
        print("--missing has no effect here: impute fills every missing value.", file=sys.stderr)
    read_options = given_flags(options, READ_FLAGS.keys() - {"missing"})
    impute(options.model, options.path, options.out, options.force, read_options, options.alone)
