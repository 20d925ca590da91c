"""fit PCA and networks to your data, and recommend one"""

import argparse
from pathlib import Path

from pca2vae.cli.options import count, counts, given, reading, size, words

GOALS = ["structure", "compress", "predict", "outliers"]


def arguments(parser: argparse.ArgumentParser) -> None:
    reading(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--force", action="store_true", help="replace the results in DIR, fitting anew")
    add(
        "--goal",
        type=str.lower,
        choices=GOALS,
        help="default: structure for a table, else compress",
    )
    add(
        "--scale",
        type=str.lower,
        choices=["each", "shared", "none"],
        help="default: each column of a table has its own, and pixels share one",
    )
    add("--k", type=counts, metavar="K,K", help="sizes of the code (default: search for one)")
    add("--budget", type=float, metavar="MINUTES", help="give the best answer that fits this time")

    add = parser.add_argument_group(
        "which rows are held out (default: cross-validation)"
    ).add_argument
    add(
        "--holdout",
        type=float,
        metavar="SHARE",
        help="one split, with this share held out; 0 for none",
    )
    add("--group", metavar="COLUMN", help="keep the rows of each subject on one side")
    add("--time", metavar="COLUMN", help="test on later rows")
    add("--test", type=Path, metavar="FILE", help="test on the rows of this file")

    add = parser.add_argument_group("the models").add_argument
    add(
        "--models",
        type=words,
        help="default: pca,ae,vae,best; also sparse, contractive, laplacian, denoising, bayesian, "
        "diffusion; for images conv and pca_augmented; for sequences recurrent",
    )
    add("--seeds", type=count, default=3, metavar="N", help="fits of each model (default: 3)")
    add("--epochs", type=count, metavar="N", help="the most epochs (default: by the data's size)")
    add("--size", type=size, metavar="WxH", help="resize the images to this")
    add("--augment", type=float, metavar="STRENGTH", help="how far best moves images; 0 for not")
    add("--mirror", action="store_true", help="images may be mirrored: faces, but not digits")
    add(
        "--likelihood",
        choices=["squared_error", "gaussian", "matched", "bernoulli"],
        help="the VAE's",
    )
    add("--device", choices=["auto", "cpu", "cuda", "mps"])
    add("--precision", choices=["auto", "float32", "bf16"])


def run(options: argparse.Namespace) -> None:
    from pca2vae.comparison.api import compare

    flags = vars(options).keys() - {"path", "command", "run", "typed"}
    compare(options.path, **given(options, *sorted(flags)), verbose=True, command=options.typed)
    print(f"Open {options.out / 'report.html'}")
