"""`pca2vae compare DATA --out DIR`."""

import argparse

from pca2vae.cli.options import add_data_arguments, add_section, given_flags
from pca2vae.comparison.settings import SECTIONS
from pca2vae.support.flags import Reading

HELP = "fit PCA and networks to your data, and recommend one"
NOT_FLAGS = {"path", "command", "command_line"}  # the other entries of the parsed options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the data and the flags. Each flag is an argument of ``pca2vae.compare`` by its name."""
    for section in SECTIONS:
        if section is Reading:
            add_data_arguments(parser)
        else:
            add_section(parser, section)


def run(options: argparse.Namespace) -> None:
    """Compare the models, printing progress, and say where the report is."""
    from pca2vae.comparison.api import compare

    flags = given_flags(options, vars(options).keys() - NOT_FLAGS)
    compare(options.path, **flags, verbose=True, command=options.command_line)
    print(f"Open {options.out / 'report.html'}")
