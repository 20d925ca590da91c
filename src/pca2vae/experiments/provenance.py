"""Which code made a result: the libraries' versions, and the commit of this package."""

import platform
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import sklearn

from pca2vae import __version__

PACKAGE = Path(__file__).resolve().parents[1]
VERSIONS = (
    f"pca2vae {__version__}, torch {version('torch')}, scikit-learn {sklearn.__version__}, "
    f"numpy {np.__version__}, python {platform.python_version()}"
)


@cache
def commit() -> str:
    """The commit, with "-dirty" if the source differs from it. Or else the version."""
    try:
        # An installed copy may lie inside some other repository, which does not track it.
        _git("ls-files", "--error-unmatch", "__init__.py")
        head = _git("rev-parse", "--short=12", "HEAD")
        changes = _git("status", "--porcelain", ".")
    except (OSError, subprocess.CalledProcessError):
        return __version__
    return f"{head}-dirty" if changes else head


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.check_output(
        command, cwd=PACKAGE, text=True, stderr=subprocess.DEVNULL
    ).strip()
