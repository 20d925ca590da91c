"""fit PCA and networks to your data, and recommend one"""

import argparse
from pathlib import Path

from pca2vae.cli.options import READING, count, counts, given, reading, size, words


def arguments(parser: argparse.ArgumentParser) -> None:
    reading(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--k", type=counts, metavar="K,K", help="sizes of the code (default: by the data's size)")
    add(
        "--models",
        type=words,
        default="pca,ae,vae,best",
        help="default: %(default)s; also sparse, contractive, laplacian, denoising and, for "
        "images, conv and pca_augmented",
    )
    add("--seeds", type=count, default=3, metavar="N", help="fits of each model (default: 3)")
    add("--epochs", type=count, metavar="N", help="the most epochs (default: by the data's size)")
    add("--holdout", type=float, default=0.2, metavar="SHARE", help="default: 0.2; 0 for none")
    add("--size", type=size, metavar="WxH", help="resize the images to this")
    add("--augment", type=float, metavar="STRENGTH", help="how far best moves images; 0 for not")
    add("--mirror", action="store_true", help="images may be mirrored: faces, but not digits")
    add("--likelihood", choices=["squared_error", "gaussian", "bernoulli"], help="the VAE's")
    add("--device", choices=["auto", "cpu", "cuda", "mps"])
    add("--precision", choices=["auto", "float32", "bf16"])
    add("--force", action="store_true", help="replace the results in DIR, fitting anew")


def run(options: argparse.Namespace) -> None:
    from pca2vae.comparison.request import Request, read

    settings = given(options, "epochs", "augment", "mirror", "likelihood", "device", "precision")
    grid = (options.k, options.models, options.seeds, options.holdout, options.force)
    request = Request(
        options.path, options.out, *grid, options.typed, given(options, *READING, "size"), settings
    )
    data, dataset = read(request)
    print(*dataset.notes, sep="\n", flush=True)

    from pca2vae.comparison.run import compare
    from pca2vae.training.hardware import keep_heap

    keep_heap()
    compare(request, data, dataset)
