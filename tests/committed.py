"""The project's files as the last commit has them.

An experiment changes conf/ and outputs/, and that must fail no test. So where conf/ differs from
the last commit, the tests run on the committed one.
"""

import atexit
import io
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETTINGS = ("conf", "params.yaml")


def _git(*arguments):
    """What git prints, or nothing where there is no clone."""
    if not shutil.which("git") or not (ROOT / ".git").exists():
        return b""
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True).stdout


def extract(paths, destination):
    """Write the committed state of these paths into a folder. Returns whether there is one."""
    archive = _git("archive", "HEAD", *paths)
    if archive:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(destination, filter="data")
    return bool(archive)


def _source_with_committed_settings():
    if not _git("status", "--porcelain", *SETTINGS):
        return ROOT
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    shutil.copytree(ROOT / "src", folder / "src")
    extract(SETTINGS, folder)
    return folder


#: A folder with the working src/, and the committed conf/ and params.yaml.
SOURCE = _source_with_committed_settings()
