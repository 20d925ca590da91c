"""Each command: what it is for, its arguments, and the function that takes them by name."""

from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, NamedTuple

from pca2vae.comparison.settings import SECTIONS, Resources
from pca2vae.support.flags import COLUMN, COUNT, SWITCH, Reading, image_size, positive_int

DATA = "a table (CSV, TSV, Excel, Parquet), an .npy or .npz file, or a folder of images"
MODEL = "a .safetensors file, as compare writes them"
EXAMPLES = {
    "pca-2d": "section 3.9.1",
    "pca-4d": "section 3.9.2",
    "ae": "section 4.4",
    "vae": "section 5.6",
    "variance": "section 3.3",
    "elbo": "section 5.2",
    "parameters": "section 7.3",
}


def _compare(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help=DATA)
    for section in SECTIONS:
        _add_section(parser, section)


def _model_and_data(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help=MODEL)
    _add_output(parser)
    _add_data(parser)


def _impute(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [model] path [--out OUT] [options]"
    parser.epilog = "--out may also be of the table's own type, such as .xlsx, .parquet or .gz."
    _add_output(parser)
    _add_jobs(parser)
    _add_data(parser)
    # With nargs="?", argparse before Python 3.12 would allow no flag between the two paths.
    second_path = parser.add_argument("second_path", type=Path, help=SUPPRESS)
    second_path.required = False

    group = parser.add_argument_group("without a model", "One is fitted for the file.")
    group.add_argument("--time", help="also use each row's neighbours in time", **COLUMN)
    group.add_argument(
        "--group", help="the subject of each row; each has its own series in time", **COLUMN
    )
    group = parser.add_argument_group(
        "with a model", "Name a .safetensors file from compare or Imputer.save before the table."
    )
    group.add_argument(
        "--alone", help="use the model alone, uncorrected by the file's rows", **SWITCH
    )


def _sample(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help=MODEL)
    _add_output(parser)
    parser.add_argument("-n", "--n", default=16, help="how many (default: 16)", **COUNT)
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")


def _outliers(parser: ArgumentParser) -> None:
    _add_data(parser)
    _add_output(parser)
    parser.add_argument(
        "--reference",
        type=Path,
        metavar="HISTORY",
        help="a file of normal rows to learn from, read with the same flags, or a saved detector "
        "(.safetensors). Without it, the data is scored against itself",
    )
    parser.add_argument(
        "--false-alarms",
        type=float,
        metavar="SHARE",
        help="with --reference: add a column `flag`, which is 1 for this share of normal rows, "
        "such as 0.01, and for those that score higher",
    )
    parser.add_argument(
        "--support-fraction",
        type=float,
        metavar="SHARE",
        help="the share of the rows learnt from that is surely normal; the others may hold a "
        "cluster of outliers (default: 1 with --reference, and otherwise 0.75)",
    )
    _add_size(parser)
    _add_jobs(parser)


def _links(parser: ArgumentParser) -> None:
    _add_data(parser)
    parser.add_argument(
        "edges_path",
        type=Path,
        nargs="?",
        metavar="edges",
        help="pairs of row names or numbers (default: the array `edges` of the .npz)",
    )
    parser.add_argument(
        "--edge-columns",
        nargs=2,
        metavar=("SOURCE", "TARGET"),
        help="the columns of the edge file that hold an edge's two rows, by name or number",
    )
    parser.add_argument(
        "--k", type=positive_int, default=16, help="the size of the latent code (default: 16)"
    )
    parser.add_argument(
        "--first-row", type=int, choices=[0, 1], help="the number by which edges name the first row"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a folder for verdict.json and the better model"
    )
    parser.add_argument("--force", help="replace the results in DIR", **SWITCH)


def _init(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--data", type=Path, metavar="PATH", required=True, help=DATA)
    _add_section(parser, Reading)
    _add_size(parser)


def _collect(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder of a sweep or a job")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: there)")


def _explain(parser: ArgumentParser) -> None:
    sections = ", ".join(f"{name} is {section}" for name, section in EXAMPLES.items())
    parser.add_argument("name", type=str.lower, choices=list(EXAMPLES), help=sections)


def _add_data(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help=DATA)
    _add_section(parser, Reading)


def _add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, help="a .csv file (default: print it), or a folder for images"
    )
    parser.add_argument("--force", help="overwrite an existing --out", **SWITCH)


def _add_size(parser: ArgumentParser) -> None:
    parser.add_argument("--size", type=image_size, metavar="WxH", help="resize the images to this")


def _add_jobs(parser: ArgumentParser) -> None:
    _add_flag(parser, Resources.__dataclass_fields__["n_jobs"])


def _add_section(parser: ArgumentParser, section: Any) -> None:
    """Add the flags of a dataclass of options, under its docstring."""
    group = parser.add_argument_group(section.__doc__.removesuffix("."))
    for option in fields(section):
        if option.metadata.keys() != {"help"}:  # otherwise it is for Python alone
            _add_flag(group, option)


def _add_flag(parser: Any, option: Field[Any]) -> None:
    """The flag is named as the option, unless that gives a ``flag``."""
    arguments = dict(option.metadata)
    flag = arguments.pop("flag", f"--{option.name.replace('_', '-')}")
    parser.add_argument(flag, dest=option.name, **arguments)


class Command(NamedTuple):
    """``function`` is only named, so that --help need not wait for torch or pandas."""

    help: str
    add_arguments: Callable[[ArgumentParser], None]
    function: str


COMMANDS = {
    "compare": Command(
        "fit PCA and networks to your data, and recommend one",
        _compare,
        "pca2vae.comparison.api:compare",
    ),
    "encode": Command(
        "write the latent code of each row, and its kept columns",
        _model_and_data,
        "pca2vae.apply.commands:encode",
    ),
    "reconstruct": Command(
        "reconstruct each row from its latent code, and give its error",
        _model_and_data,
        "pca2vae.apply.commands:reconstruct",
    ),
    "impute": Command(
        "fill in the missing values of a table, and leave every other cell as it is",
        _impute,
        "pca2vae.apply.impute:impute",
    ),
    "sample": Command("generate new rows or images", _sample, "pca2vae.apply.commands:sample"),
    "outliers": Command(
        "give each row an outlier score, and name the cells most responsible for it",
        _outliers,
        "pca2vae.apply.outliers.command:outliers",
    ),
    "links": Command(
        "on a graph, say whether a network predicts held-out links better than a linear model",
        _links,
        "pca2vae.comparison.links:links",
    ),
    "init": Command(
        "write a DVC project that fits PCA, the AE and the VAE to your data",
        _init,
        "pca2vae.new_project:write_project",
    ),
    "collect": Command(
        "gather a sweep's results into tables and figures, and name failed jobs",
        _collect,
        "pca2vae.report.collect:collect",
    ),
    "explain": Command(
        "recompute a worked example of the paper, step by step",
        _explain,
        "pca2vae.paper.examples.explain:explain",
    ),
}
