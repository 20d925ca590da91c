"""`pca2vae collect DIR`."""

import argparse
from pathlib import Path

HELP = "gather a sweep into one results.csv, and name failed jobs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the folder of the sweep."""
    parser.add_argument("sweep", type=Path, metavar="DIR")


def run(options: argparse.Namespace) -> None:
    """Gather the results of the sweep's jobs."""
    from pca2vae.experiments.sweeps import collect

    collect(options.sweep)
