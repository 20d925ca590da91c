"""make new rows or images"""

import argparse

from pca2vae.cli.options import count, model_and_output


def arguments(parser: argparse.ArgumentParser) -> None:
    model_and_output(parser)
    parser.add_argument("-n", "--n", type=count, default=16, help="how many (default: 16)")
    parser.add_argument("--seed", type=int, default=0)


def run(options: argparse.Namespace) -> None:
    from pca2vae.apply.commands import sample

    sample(options.model, options.n, options.seed, options.out, options.force)
