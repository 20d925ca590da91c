"""`pca2vae links DATA [EDGES]`."""

import argparse
from pathlib import Path

from pca2vae.cli.options import READ_FLAGS, add_data_arguments, given_flags
from pca2vae.support.flags import positive_int

HELP = "on a graph, say whether a network predicts held-out links better than a linear model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the table of nodes, the edges and the flags."""
    add_data_arguments(parser)
    parser.add_argument(
        "edges",
        type=Path,
        nargs="?",
        help="pairs of row names or numbers (default: the array `edges` of the .npz)",
    )
    parser.add_argument(
        "--edge-columns",
        nargs=2,
        metavar=("SOURCE", "TARGET"),
        help="the columns of the edge file that hold an edge's two rows, by name or number",
    )
    parser.add_argument(
        "--k", type=positive_int, default=16, help="the size of the latent code (default: 16)"
    )
    parser.add_argument(
        "--first-row", type=int, choices=[0, 1], help="the number by which edges name the first row"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a folder for verdict.json and the better model"
    )
    parser.add_argument("--force", action="store_true", help="replace the results in DIR")


def run(options: argparse.Namespace) -> None:
    """Compare the two models on link prediction."""
    from pca2vae.comparison.links import links

    links(
        options.path,
        options.edges,
        options.out,
        options.k,
        options.first_row,
        options.force,
        given_flags(options, READ_FLAGS),
        options.edge_columns,
    )
