"""gather a sweep into one results.csv, and name failed jobs"""

import argparse
from pathlib import Path


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sweep", type=Path, metavar="DIR")


def run(options: argparse.Namespace) -> None:
    from pca2vae.experiments.sweeps import collect

    collect(options.sweep)
