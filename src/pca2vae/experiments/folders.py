"""A folder of results: written by one run at a time, resumed by that run, and lost to no other.

Its manifest holds the fingerprint of the run, and the files that the run wrote. No other file in
the folder is ever replaced or removed.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pca2vae.errors import UserError, quoted_list
from pca2vae.support import migrations
from pca2vae.support.files import (
    FORMAT,
    MANIFEST,
    PARTIAL_PREFIX,
    check_not_inputs,
    lock_folder,
    to_json,
    write_text,
)

PROGRESS = ".progress"  # the subfolder of checkpoints and finished fits
SUBFOLDERS = ("models", "previews", PROGRESS)
# A file in the folder itself or in one of those. A manifest cannot point elsewhere.
PATH_IN_FOLDER = re.compile(rf"(({'|'.join(map(re.escape, SUBFOLDERS))})/)?\w[^/\\:]*")
FINGERPRINT_DIGITS = 12  # that begin the name of a file of progress


class Remedies(NamedTuple):
    """How a refused user can write somewhere else, or replace what is there."""

    elsewhere: str
    replace: str


@dataclass(frozen=True)
class Manifest:
    """The run that last wrote to a folder, and its files as paths within the folder."""

    fingerprint: str | None = None
    files: set[str] = field(default_factory=set)


def progress_prefix(out: Path, fingerprint: str) -> str:
    """The start of the paths at which this run, and no other, keeps what it has done."""
    return str(out / PROGRESS / f"{fingerprint[:FINGERPRINT_DIGITS]}-")


@contextmanager
def claim(
    out: Path,
    fingerprint: str,
    files: Sequence[str],
    remedies: Remedies,
    inputs: Sequence[Path] = (),
    force: bool = False,
    start_again: bool = False,
) -> Iterator[bool]:
    """Hold ``out`` for this fingerprint's run, which reads ``inputs`` and writes ``files``.

    ``force`` lets it replace another run's results, and ``start_again`` its own. Yields whether
    the run goes on from an earlier attempt.
    """
    with lock_folder(out):
        earlier = _read_manifest(out, remedies)
        check_not_inputs([out / name for name in {*files, *earlier.files}], inputs)
        in_the_way = [name for name in files if name not in earlier.files and (out / name).exists()]
        if in_the_way:
            raise UserError(
                f"{out} holds {quoted_list(in_the_way)}, which this command did not write and will "
                f"not replace. {remedies.elsewhere}."
            )
        is_resumed = earlier.fingerprint == fingerprint and not start_again
        if not is_resumed:
            _remove_earlier_run(out, earlier, force, remedies)
        for folder in (".", *SUBFOLDERS):  # a killed run may have been in the middle of a file
            for path in (out / folder).glob(f"{PARTIAL_PREFIX}*"):
                path.unlink()

        _write_manifest(out, fingerprint, files)
        try:
            yield is_resumed
        finally:
            _write_manifest(out, fingerprint, [name for name in files if (out / name).exists()])


def _remove_earlier_run(out: Path, earlier: Manifest, force: bool, remedies: Remedies) -> None:
    paths = [out / name for name in earlier.files if (out / name).is_file()]
    has_results = any(path.parent.name != PROGRESS for path in paths)
    if has_results and not force:
        raise UserError(
            f"{out} holds the results of other data or settings, or of other code. "
            f"{remedies.elsewhere}, or {remedies.replace} to replace them."
        )
    for path in paths:
        path.unlink()


def _write_manifest(out: Path, fingerprint: str, files: Sequence[str]) -> None:
    manifest = {"format": FORMAT, "fingerprint": fingerprint, "files": files}
    write_text(out / MANIFEST, to_json(manifest, indent=2) + "\n")


def _read_manifest(out: Path, remedies: Remedies) -> Manifest:
    path = out / MANIFEST
    if not path.exists():
        return Manifest()
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        if stored["format"] == 1:
            files = migrations.files_of_old_manifest(stored)
        else:
            files = [*stored["files"], *_progress_files(out, stored["fingerprint"])]
        return Manifest(stored["fingerprint"], set(filter(PATH_IN_FOLDER.fullmatch, files)))
    except (ValueError, KeyError, TypeError):
        raise UserError(
            f"{path} is damaged, or pca2vae did not write it. {remedies.elsewhere}."
        ) from None


def _progress_files(out: Path, fingerprint: str) -> list[str]:
    pattern = Path(progress_prefix(out, fingerprint)).name + "*"
    return [f"{PROGRESS}/{path.name}" for path in (out / PROGRESS).glob(pattern)]
