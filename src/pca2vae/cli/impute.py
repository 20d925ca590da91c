"""fill the gaps of a table, and leave every other cell as it is"""

import argparse

from pca2vae.cli.options import READING, given, model_and_data


def arguments(parser: argparse.ArgumentParser) -> None:
    model_and_data(parser)
    parser.add_argument(
        "--alone", action="store_true", help="use the model alone, without the file's similar rows"
    )


def run(options: argparse.Namespace) -> None:
    from pca2vae.apply.commands import impute

    reading = given(options, *READING.keys() - {"missing"})
    impute(options.model, options.path, options.out, options.force, reading, options.alone)
