"""write the code of each row"""

import argparse

from pca2vae.cli.options import READING, given, model_and_data

arguments = model_and_data


def run(options: argparse.Namespace) -> None:
    from pca2vae.apply.commands import encode

    encode(options.model, options.path, options.out, options.force, given(options, *READING))
