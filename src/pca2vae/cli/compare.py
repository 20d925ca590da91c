"""`pca2vae compare DATA --out DIR`."""

import argparse
from pathlib import Path

from pca2vae.cli.options import (
    add_data_arguments,
    add_jobs_argument,
    given_flags,
    image_size,
    positive_int,
    positive_ints,
    words,
)

HELP = "fit PCA and networks to your data, and recommend one"
GOALS = ["structure", "compress", "predict", "outliers"]
NOT_FLAGS = {"path", "command", "command_line"}  # the other entries of the parsed options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the data and the flags. Each flag is an argument of ``pca2vae.compare`` by its name."""
    add_data_arguments(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder for the results"
    )
    parser.add_argument(
        "--force", action="store_true", help="replace the results in DIR, and fit the models again"
    )
    parser.add_argument(
        "--goal",
        type=str.lower,
        choices=GOALS,
        help="what the latent code is for (default: structure for a table, else compress)",
    )
    parser.add_argument(
        "--scale",
        type=str.lower,
        choices=["each", "shared", "none", "counts"],
        help="how to standardize (default: each column of a table; one shared scale for pixels). "
        "counts divides each row by its total and takes log(1 + x)",
    )
    parser.add_argument(
        "--transform",
        type=str.lower,
        choices=["auto", "none"],
        help="auto (the default) takes logarithms or ranks of a table's columns where that helps",
    )
    parser.add_argument(
        "--k",
        type=positive_ints,
        metavar="K,K",
        help="sizes of the latent code (default: search for one)",
    )
    parser.add_argument(
        "--budget", type=float, metavar="MINUTES", help="give the best answer that fits this time"
    )
    add_jobs_argument(parser)
    _add_split_arguments(parser)
    _add_model_arguments(parser)


def _add_split_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("which rows are held out (default: cross-validation)")
    group.add_argument(
        "--holdout",
        type=float,
        metavar="SHARE",
        help="one split, with this share held out; 0 for none",
    )
    group.add_argument(
        "--group", metavar="COLUMN", help="keep the rows of each subject on one side of a split"
    )
    group.add_argument("--time", metavar="COLUMN", help="test on later rows")
    group.add_argument("--test", type=Path, metavar="FILE", help="test on the rows of this file")


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the models")
    group.add_argument(
        "--models",
        type=words,
        help="default: pca,ae,vae,best; also sparse, contractive, laplacian, denoising, bayesian, "
        "diffusion; for images conv and pca_augmented; for sequences recurrent",
    )
    group.add_argument(
        "--seeds", type=positive_int, default=3, metavar="N", help="fits of each model (default: 3)"
    )
    group.add_argument(
        "--epochs",
        type=positive_int,
        metavar="N",
        help="the maximum number of epochs (default: set by the size of the data)",
    )
    group.add_argument("--size", type=image_size, metavar="WxH", help="resize the images to this")
    group.add_argument(
        "--augment",
        type=float,
        metavar="STRENGTH",
        help="how much the model best shifts, rotates and zooms images; 0 for no augmentation",
    )
    group.add_argument(
        "--mirror", action="store_true", help="images may be mirrored: faces, but not digits"
    )
    group.add_argument(
        "--likelihood",
        choices=["squared_error", "gaussian", "matched", "bernoulli"],
        help="the likelihood of the VAE's decoder",
    )
    group.add_argument("--device", choices=["auto", "cpu", "cuda", "mps"])
    group.add_argument("--precision", choices=["auto", "float64", "float32", "bf16"])


def run(options: argparse.Namespace) -> None:
    """Compare the models, printing progress, and say where the report is."""
    from pca2vae.comparison.api import compare

    flag_names = sorted(vars(options).keys() - NOT_FLAGS)
    flags = given_flags(options, flag_names)
    compare(options.path, **flags, verbose=True, command=options.command_line)
    print(f"Open {options.out / 'report.html'}")
