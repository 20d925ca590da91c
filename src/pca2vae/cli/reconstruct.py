"""`pca2vae reconstruct MODEL DATA`."""

import argparse

from pca2vae.cli.options import (
    READ_FLAGS,
    add_data_arguments,
    add_model_argument,
    add_output_arguments,
    given_flags,
)

HELP = "reconstruct each row from its latent code, and give its error"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the saved model, the output and the data."""
    add_model_argument(parser)
    add_output_arguments(parser)
    add_data_arguments(parser)


def run(options: argparse.Namespace) -> None:
    """Reconstruct the data with the saved model."""
    from pca2vae.apply.commands import reconstruct

    read_options = given_flags(options, READ_FLAGS)
    reconstruct(options.model, options.path, options.out, options.force, read_options)
