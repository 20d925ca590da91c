"""`pca2vae collect DIR`."""

import argparse
from pathlib import Path

HELP = "gather a sweep's results into tables and figures, and name failed jobs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the folder of the sweep, and where to write."""
    parser.add_argument("sweep", type=Path, metavar="DIR", help="the folder of a sweep or a job")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: there)")


def run(options: argparse.Namespace) -> None:
    """Gather the results of the sweep's jobs."""
    from pca2vae.report.collect import collect

    collect(options.sweep, options.out)
