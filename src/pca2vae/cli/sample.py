"""`pca2vae sample MODEL`."""

import argparse

from pca2vae.cli.options import add_model_argument, add_output_arguments
from pca2vae.support.flags import positive_int

HELP = "generate new rows or images"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the saved model, the output, the number of samples and the seed."""
    add_model_argument(parser)
    add_output_arguments(parser)
    parser.add_argument("-n", "--n", type=positive_int, default=16, help="how many (default: 16)")
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")


def run(options: argparse.Namespace) -> None:
    """Draw samples from the saved model."""
    from pca2vae.apply.commands import sample

    sample(options.model, options.n, options.seed, options.out, options.force)
