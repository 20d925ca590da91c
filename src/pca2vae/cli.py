"""The command line. Each command imports its own code, so that --help answers at once."""

import argparse
import io
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from pca2vae import __version__
from pca2vae.errors import without_traceback


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\nSee `{self.prog} --help`.\n")


def count(text: str) -> int:
    if not re.fullmatch(r"\s*0*[1-9][0-9]*\s*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def counts(text: str) -> list[int]:
    return [count(piece) for piece in words(text) or [text]]


def words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d+)(?:\s*[x,\u00d7]\s*(\d+))?\s*", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTHxHEIGHT, such as 64x48")
    return count(match[2] or match[1]), count(match[1])


def header(text: str) -> int | str:
    return "none" if text.lower() == "none" else count(text)


def separator(text: str) -> str:
    return "\t" if text.lower() in ("tab", r"\t") else text


READING: dict[str, dict[str, Any]] = {
    "label": {"metavar": "COLUMN", "help": "a column that labels the rows, and is no feature"},
    "ignore": {"metavar": "COLUMN", "action": "append", "help": "leave a column out; repeatable"},
    "missing": {"choices": ["drop", "mean"], "help": "drop rows with gaps, or fill the gaps"},
    "header": {"type": header, "metavar": "LINE", "help": "the header's line number, or none"},
    "sep": {"type": separator, "metavar": "CHARACTER", "help": "what separates cells, or tab"},
    "decimal": {"choices": [".", ","], "metavar": "MARK", "help": "the decimal mark: . or ,"},
    "encoding": {"help": "of a text file (default: UTF-8)"},
    "sheet": {"help": "the sheet of a workbook"},
    "array": {"help": "the array of an .npz file"},
    "transpose": {"action": "store_true", "help": "the table's columns are the samples"},
}
DATA_HELP = "a table (CSV, TSV, Excel, Parquet), an .npy or .npz file, or a folder of images"


def parser() -> Parser:
    main = Parser(prog="pca2vae", description="Is a network worth it over PCA, and at what K?")
    main.add_argument("--version", action="version", version=f"pca2vae {__version__}")
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, reads: bool = False) -> Any:
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if reads:
            group = own.add_argument_group("reading the data")
            for flag, arguments in READING.items():
                group.add_argument(f"--{flag}", **arguments)
        return own.add_argument

    add = command("compare", "fit PCA and networks to your data, and recommend one", reads=True)
    add("path", type=Path, help=DATA_HELP)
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

    summaries = {
        "encode": "write the code of each row",
        "reconstruct": "rebuild each row from its code, and give its error",
        "sample": "make new rows or images",
    }
    for name, summary in summaries.items():
        add = command(name, summary, reads=name != "sample")
        add("model", type=Path, help="a .safetensors file from models/")
        if name == "sample":
            add("-n", "--n", type=count, default=16, help="how many (default: 16)")
            add("--seed", type=int, default=0)
        else:
            add("path", type=Path, help=DATA_HELP)
        add("--out", type=Path, help="a .csv file (default: print it), or a folder for images")
        add("--force", action="store_true", help="write over an existing --out")

    add = command("collect", "gather a sweep into one results.csv, and name failed jobs")
    add("sweep", type=Path, metavar="DIR")
    add = command("explain", "recompute a worked example of the paper, step by step")
    add("example", type=str.lower, choices=["pca-2d", "pca-4d", "ae", "vae"])
    return main


def run(given: argparse.Namespace, command: str) -> None:
    def those(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(given, name)) is not None}

    if given.command == "compare":
        from pca2vae.compare.request import Request, read

        settings = those("epochs", "augment", "mirror", "likelihood", "device", "precision")
        grid = (given.k, given.models, given.seeds, given.holdout)
        reading = those(*READING, "size")
        request = Request(given.path, given.out, *grid, given.force, command, reading, settings)
        data, dataset = read(request)
        print(*dataset.notes, sep="\n", flush=True)

        from pca2vae.compare.run import compare

        compare(request, data, dataset)
    elif given.command == "collect":
        from pca2vae.collect import collect

        collect(given.sweep)
    elif given.command == "explain":
        from pca2vae.explain.check import explain

        print(explain(given.example))
    else:
        from pca2vae import apply

        if given.command == "sample":
            apply.sample(given.model, given.n, given.seed, given.out, given.force)
        else:
            use = apply.encode if given.command == "encode" else apply.reconstruct
            use(given.model, given.path, given.out, given.force, those(*READING))


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it is a code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    given = parser().parse_args(arguments or ["--help"])
    with without_traceback():
        try:
            run(given, shlex.join(["pca2vae", *arguments]))
        except KeyboardInterrupt:
            more = " The same command goes on from here." * (given.command == "compare")
            print(f"\nInterrupted.{more}", file=sys.stderr)
            sys.exit(130)
        except BrokenPipeError:  # as after `| head`: there is no one left to tell
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
