"""recompute a worked example of the paper, step by step"""

import argparse


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("example", type=str.lower, choices=["pca-2d", "pca-4d", "ae", "vae"])


def run(options: argparse.Namespace) -> None:
    from pca2vae.paper.examples.check import explain

    print(explain(options.example))
