"""The command line. ``commands.py`` lists the commands, with their arguments."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import NoReturn

from pca2vae import __version__
from pca2vae.cli.commands import COMMANDS
from pca2vae.errors import without_traceback
from pca2vae.support.process import tune
from pca2vae.support.shell import join_command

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
            name, help=command.help, description=command.help, allow_abbrev=False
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
    tune()
    with without_traceback():
        try:
            _run(options, join_command(["pca2vae", *arguments]))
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


def _run(options: argparse.Namespace, command_line: str) -> None:
    """Call the command's function. A flag that is None is left out, so that its default applies."""
    given = {name: value for name, value in vars(options).items() if value is not None}
    function = resolve_name(COMMANDS[given.pop("command")].function)
    if options.command == "compare":
        function(given.pop("path"), **given, verbose=True, command=command_line)
        print(f"Open {options.out / 'report.html'}")
    elif text := function(**given):
        print(text)
