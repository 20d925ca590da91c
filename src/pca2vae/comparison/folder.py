"""The output folder: one run's at a time, resumed by that run, and never lost to another."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from pca2vae.data.prepared import Prepared
from pca2vae.data.readers.images import MANIFEST
from pca2vae.data.readers.options import listed
from pca2vae.errors import UserError
from pca2vae.experiments import results
from pca2vae.experiments.grid import PROGRESS, VERSIONS, Fit
from pca2vae.support.files import (
    FORMAT,
    SCRATCH,
    check_not_inputs,
    only_writer,
    to_json,
    write_text,
)

FIGURES = ("errors.png", "codes.png", "losses.png", "reconstructions.png")
PAGE = "report.html"
FILES = (results.RESULTS, PAGE, *FIGURES)
OURS = re.compile(rf"(models/|\{PROGRESS}/)?\w[^/\\:]*")  # a manifest cannot point elsewhere


def fingerprint(data: Prepared, fits: Sequence[Fit]) -> str:
    """Stands for everything that the results depend on."""
    settings = [(fit.name, fit.estimator.get_params()) for fit in fits]
    digest = hashlib.sha256(to_json([VERSIONS, settings, asdict(data.preprocessing)]).encode())
    for part in data.parts.values():
        digest.update(to_json([part.X.shape, part.labels]).encode())
        digest.update(part.X.data)
    return digest.hexdigest()


@contextmanager
def claimed(
    out: Path, run: str, files: Sequence[str], inputs: Sequence[Path], force: bool
) -> Iterator[None]:
    """Hold ``out`` for the run with this fingerprint, which will write ``files`` there.

    A file is replaced or removed only if the manifest says that an earlier run wrote it.
    """
    with only_writer(out):
        before, written = _manifest(out)
        check_not_inputs([out / name for name in {*files, *written}], inputs)
        if foreign := [name for name in files if name not in written and (out / name).exists()]:
            raise UserError(
                f"{out} holds {listed(foreign)}, which compare did not write and will not "
                "replace. Pick another --out."
            )
        # The page is written last. Until then, a forced run resumes like any other.
        if before != run or (force and (out / PAGE).exists()):
            theirs = [out / name for name in written if (out / name).is_file()]
            if not force and any(path.parent.name != PROGRESS for path in theirs):
                raise UserError(
                    f"{out} holds the results of other data or settings. Pick another --out, or "
                    "pass --force to replace them."
                )
            for path in theirs:
                path.unlink()
        for folder in (out, out / "models", out / PROGRESS):
            for left_by_a_kill in folder.glob(f"{SCRATCH}*"):
                left_by_a_kill.unlink()
        _record(out, run, files)
        try:
            yield
        finally:
            _record(out, run, [name for name in files if (out / name).exists()])


def files_of(fits: Sequence[str]) -> list[str]:
    """All that a run with these fits may write."""
    own = ("models/{}.safetensors", f"{PROGRESS}/{{}}.done", f"{PROGRESS}/{{}}.checkpoint")
    return [*FILES, *(pattern.format(fit) for fit in fits for pattern in own)]


def _record(out: Path, run: str, files: Sequence[str]) -> None:
    manifest = {"format": FORMAT, "fingerprint": run, "files": files}
    write_text(out / MANIFEST, to_json(manifest, indent=2) + "\n")


def _manifest(out: Path) -> tuple[str | None, set[str]]:
    """The fingerprint of the run before, and the files that it wrote."""
    if not (out / MANIFEST).exists():
        return None, set()
    try:
        manifest = json.loads((out / MANIFEST).read_text(encoding="utf-8"))
        files = files_of(manifest["fits"]) if manifest["format"] == 1 else manifest["files"]
        return manifest["fingerprint"], set(filter(OURS.fullmatch, files))
    except (ValueError, KeyError, TypeError):
        raise UserError(
            f"{out / MANIFEST} is damaged, or compare did not write it. Pick another --out."
        ) from None
