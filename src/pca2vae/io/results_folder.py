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

from pca2vae.errors import UserError, quoted_list
from pca2vae.experiments.results import RESULTS
from pca2vae.io.images import MANIFEST
from pca2vae.support import migrations
from pca2vae.support.files import (
    FORMAT,
    PARTIAL_PREFIX,
    check_not_inputs,
    lock_folder,
    to_json,
    write_text,
)

PAGE = "report.html"
MODEL = "model.safetensors"
VERDICT = "verdict.json"
TRIALS = "trials.csv"  # apart from results.csv, in which every row has a file in models/
PROGRESS = ".progress"  # the subfolder of checkpoints and finished fits

#: All that `compare` may write, beside its progress and the files in models/.
FILES = (
    RESULTS,
    PAGE,
    MODEL,
    VERDICT,
    TRIALS,
    "components.csv",
    "variance.csv",
    "columns.csv",
    "components.png",
    "errors.png",
    "codes.png",
    "losses.png",
    "reconstructions.png",
)

# A file in the folder itself, in models/ or in .progress/. A manifest cannot point elsewhere.
PATH_IN_FOLDER = re.compile(r"(models/|\.progress/)?\w[^/\\:]*")
FINGERPRINT_DIGITS = 12  # that begin the name of a file of progress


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
    out: Path, fingerprint: str, files: Sequence[str], inputs: Sequence[Path], force: bool
) -> Iterator[None]:
    """Hold ``out`` for this fingerprint's run, which reads ``inputs`` and writes ``files``."""
    with lock_folder(out):
        earlier = _read_manifest(out)
        check_not_inputs([out / name for name in {*files, *earlier.files}], inputs)
        _check_no_other_file_is_in_the_way(out, files, earlier)
        # The page is written last. Until then, a forced run resumes like any other.
        is_finished = (out / PAGE).exists()
        if earlier.fingerprint != fingerprint or (force and is_finished):
            _remove_earlier_run(out, earlier, force)
        _remove_partial_files(out)

        _write_manifest(out, fingerprint, files)
        try:
            yield
        finally:
            _write_manifest(out, fingerprint, [name for name in files if (out / name).exists()])


def _check_no_other_file_is_in_the_way(out: Path, files: Sequence[str], earlier: Manifest) -> None:
    in_the_way = [name for name in files if name not in earlier.files and (out / name).exists()]
    if in_the_way:
        raise UserError(
            f"{out} holds {quoted_list(in_the_way)}, which compare did not write and will not "
            "replace. Pick another --out."
        )


def _remove_earlier_run(out: Path, earlier: Manifest, force: bool) -> None:
    paths = [out / name for name in earlier.files if (out / name).is_file()]
    has_results = any(path.parent.name != PROGRESS for path in paths)
    if has_results and not force:
        raise UserError(
            f"{out} holds the results of other data or settings. Pick another --out, or pass "
            "--force to replace them."
        )
    for path in paths:
        path.unlink()


def _remove_partial_files(out: Path) -> None:
    """Those that a killed run was in the middle of writing."""
    for folder in (out, out / "models", out / PROGRESS):
        for path in folder.glob(f"{PARTIAL_PREFIX}*"):
            path.unlink()


def _write_manifest(out: Path, fingerprint: str, files: Sequence[str]) -> None:
    manifest = {"format": FORMAT, "fingerprint": fingerprint, "files": files}
    write_text(out / MANIFEST, to_json(manifest, indent=2) + "\n")


def _read_manifest(out: Path) -> Manifest:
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
            f"{path} is damaged, or compare did not write it. Pick another --out."
        ) from None


def _progress_files(out: Path, fingerprint: str) -> list[str]:
    pattern = Path(progress_prefix(out, fingerprint)).name + "*"
    return [f"{PROGRESS}/{path.name}" for path in (out / PROGRESS).glob(pattern)]
