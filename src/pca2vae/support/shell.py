"""Writing a command so that the user can paste it into their shell."""

import re
import shlex
import sys
from collections.abc import Iterable

# A word of these characters means itself in both cmd.exe and PowerShell.
PLAIN_ON_WINDOWS = re.compile(r"[\w.,:=+/\\-]+")


def join_command(words: Iterable[str]) -> str:
    """The words as one line, quoted for the shells of this operating system."""
    if sys.platform == "win32":
        return " ".join(_quote_for_windows(word) for word in words)
    return shlex.join(words)


def _quote_for_windows(word: str) -> str:
    """The word, in double quotes if it needs any. cmd.exe does not know single quotes.

    ``subprocess.list2cmdline`` is not meant for a shell, and would leave ``R&D.csv`` bare.
    """
    if PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Backslashes escape only before a quote, so they are doubled there and at the end.
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word)
    return '"' + escaped.replace('"', '""') + '"'
