"""`pca2vae explain EXAMPLE`."""

import argparse

HELP = "recompute a worked example of the paper, step by step"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the name of the worked example."""
    parser.add_argument("example", type=str.lower, choices=["pca-2d", "pca-4d", "ae", "vae"])


def run(options: argparse.Namespace) -> None:
    """Print the steps of the worked example."""
    from pca2vae.paper.examples.check import explain

    print(explain(options.example))
