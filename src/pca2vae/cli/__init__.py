"""The command line.

Each command is a module with ``HELP``, ``add_arguments(parser)`` and ``run(options)``. It imports
the code that does its work inside ``run``, so that --help need not wait for torch or pandas.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from pca2vae import __version__
from pca2vae.cli import (
    collect,
    compare,
    encode,
    explain,
    impute,
    init,
    links,
    outliers,
    reconstruct,
    sample,
)
from pca2vae.errors import without_traceback
from pca2vae.support.process import tune
from pca2vae.support.shell import join_command

COMMANDS = {
    "compare": compare,
    "encode": encode,
    "reconstruct": reconstruct,
    "impute": impute,
    "sample": sample,
    "outliers": outliers,
    "links": links,
    "init": init,
    "collect": collect,
    "explain": explain,
}
EXIT_USAGE = 2  # as in argparse
EXIT_INTERRUPTED = 130  # 128 + SIGINT, as in a shell


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors are not buried under the whole usage text."""

    def error(self, message: str) -> NoReturn:
        """Print the message and where to find help, and exit."""
        self.exit(EXIT_USAGE, f"error: {message}\nSee `{self.prog} --help`.\n")


def build_parser() -> Parser:
    """Make the parser of `pca2vae`, with a subparser for each command."""
    parser = Parser(prog="pca2vae", description="Is a network worth it over PCA, and at what K?")
    parser.add_argument("--version", action="version", version=f"pca2vae {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=command.HELP, description=command.HELP, allow_abbrev=False
        )
        command.add_arguments(subparser)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that ``arguments`` name. The default is the process's own arguments."""
    if arguments is None:
        arguments = sys.argv[1:]
    # On Windows, redirected output is otherwise in a code page that cannot hold all text.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    options = build_parser().parse_args(arguments or ["--help"])
    options.command_line = join_command(["pca2vae", *arguments])
    tune()
    with without_traceback():
        try:
            COMMANDS[options.command].run(options)
        except KeyboardInterrupt:
            message = "\nInterrupted."
            if options.command == "compare":
                message += " Run the same command again to resume."
            print(message, file=sys.stderr)
            sys.exit(EXIT_INTERRUPTED)
        except BrokenPipeError:
            # The reader has gone, as after `| head`. Python flushes stdout on exit, which would
            # fail again, so stdout is pointed at the null device.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
