"""`pca2vae encode MODEL DATA`."""

import argparse

from pca2vae.cli.options import (
    READ_FLAGS,
    add_data_arguments,
    add_model_argument,
    add_output_arguments,
    given_flags,
)

HELP = "write the latent code of each row, and its kept columns"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the saved model, the output and the data."""
    add_model_argument(parser)
    add_output_arguments(parser)
    add_data_arguments(parser)


def run(options: argparse.Namespace) -> None:
    """Encode the data with the saved model."""
    from pca2vae.apply.commands import encode

    read_options = given_flags(options, READ_FLAGS)
    encode(options.model, options.path, options.out, options.force, read_options)
