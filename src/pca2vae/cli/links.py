"""on a graph, say whether a network predicts held-out links better than a linear model"""

import argparse
from pathlib import Path

from pca2vae.cli.options import READING, count, given, reading


def arguments(parser: argparse.ArgumentParser) -> None:
    reading(parser)
    add = parser.add_argument
    add(
        "edges",
        type=Path,
        nargs="?",
        help="two columns of row names or numbers (default: the array `edges` of the .npz)",
    )
    add("--k", type=count, default=16, help="the size of the code (default: 16)")
    add(
        "--first-row", type=int, choices=[0, 1], help="the number by which edges name the first row"
    )
    add("--out", type=Path, metavar="DIR", help="a folder for verdict.json and the better model")
    add("--force", action="store_true", help="replace the results in DIR")


def run(options: argparse.Namespace) -> None:
    from pca2vae.apply.links import links

    where = (options.path, options.edges, options.out)
    links(*where, options.k, options.first_row, options.force, given(options, *READING))
