"""`pca2vae impute DATA`, and `pca2vae impute MODEL DATA`."""

import argparse
import sys
from pathlib import Path

from pca2vae.cli.options import (
    READ_FLAGS,
    add_data_arguments,
    add_jobs_argument,
    add_output_arguments,
    given_flags,
)
from pca2vae.errors import UserError

HELP = "fill in the missing values of a table, and leave every other cell as it is"
ROLES = ("time", "group")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the data, which may follow a saved model, the output, and the flags of either form."""
    parser.usage = "%(prog)s [model] path [--out OUT] [options]"
    parser.epilog = "--out may also be of the table's own type, such as .xlsx, .parquet or .gz."
    add_output_arguments(parser)
    add_jobs_argument(parser)
    add_data_arguments(parser)
    # With nargs="?", argparse before Python 3.12 would allow no flag between the two paths.
    second_path = parser.add_argument("second_path", type=Path, help=argparse.SUPPRESS)
    second_path.required = False

    group = parser.add_argument_group("without a model", "One is fitted for the file.")
    group.add_argument("--time", metavar="COLUMN", help="also use each row's neighbours in time")
    group.add_argument(
        "--group", metavar="COLUMN", help="the subject of each row; each has its own series in time"
    )
    group = parser.add_argument_group(
        "with a model", "Name a .safetensors file from compare or Imputer.save before the table."
    )
    group.add_argument(
        "--alone", action="store_true", help="use the model alone, uncorrected by the file's rows"
    )


def run(options: argparse.Namespace) -> None:
    """Impute the table's missing values, with the saved model if one is named."""
    has_model = options.second_path is not None
    roles = given_flags(options, ROLES)
    if has_model and roles:
        raise UserError("--time and --group do not work with a saved model. Leave the model out.")
    if not has_model and options.path.suffix == ".safetensors":
        raise UserError(f"{options.path} is a model. Name the table to fill after it.")
    if not has_model and options.alone:
        raise UserError("--alone is for a saved model. Name one before the table.")

    # --missing would drop or fill the very values that are to be imputed, so it is not passed on.
    if options.missing:
        print("--missing has no effect here: impute fills every missing value.", file=sys.stderr)
    read_options = given_flags(options, READ_FLAGS.keys() - {"missing"})

    from pca2vae.apply.cores import limit_threads, usable_cores
    from pca2vae.apply.impute import impute, impute_with_model
    from pca2vae.apply.imputer.estimator import Imputer
    from pca2vae.models.common.storage import load

    n_threads = usable_cores(options.n_jobs)
    out, force = options.out, options.force
    with limit_threads(n_threads):
        if not has_model:
            impute(options.path, None, out, force, read_options | roles, [options.path])
            return
        model, table = options.path, options.second_path
        saved = load(model)
        if isinstance(saved, Imputer):
            impute(table, saved, out, force, read_options | saved.roles_, [table, model])
        else:
            impute_with_model(model, table, out, force, read_options, options.alone, n_threads)
