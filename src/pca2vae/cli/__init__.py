"""The command line. A command imports its code only to run, so that --help answers at once."""

import argparse
import io
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from pca2vae import __version__
from pca2vae.errors import without_traceback
from pca2vae.support.process import tune

COMMANDS = (
    "compare",
    "encode",
    "reconstruct",
    "impute",
    "sample",
    "outliers",
    "links",
    "collect",
    "explain",
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\nSee `{self.prog} --help`.\n")


def parser() -> Parser:
    main = Parser(prog="pca2vae", description="Is a network worth it over PCA, and at what K?")
    main.add_argument("--version", action="version", version=f"pca2vae {__version__}")
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        about = module.__doc__
        own = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        module.arguments(own)
        own.set_defaults(run=module.run)
    return main


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it is a code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    given = parser().parse_args(arguments or ["--help"])
    tune()
    with without_traceback():
        try:
            given.typed = shlex.join(["pca2vae", *arguments])
            given.run(given)
        except KeyboardInterrupt:
            more = " The same command goes on from here." * (given.command == "compare")
            print(f"\nInterrupted.{more}", file=sys.stderr)
            sys.exit(130)
        except BrokenPipeError:  # as after `| head`: there is no one left to tell
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
