"""score how strange each row is, and name the cells at fault"""

import argparse

from pca2vae.cli.options import READING, given, output, reading, size


def arguments(parser: argparse.ArgumentParser) -> None:
    reading(parser)
    output(parser)
    parser.add_argument("--size", type=size, metavar="WxH", help="resize the images to this")


def run(options: argparse.Namespace) -> None:
    from pca2vae.apply.outliers import outliers

    outliers(options.path, options.out, options.force, given(options, *READING, "size"))
