"""The output folder: one run's at a time, resumed by that run, and never lost to another."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from pca2vae import results
from pca2vae.data.prepared import Prepared
from pca2vae.data.readers.images import MANIFEST
from pca2vae.errors import UserError
from pca2vae.files import FORMAT, only_writer, to_json, write_text
from pca2vae.grid import PROGRESS, VERSIONS, Fit

FIGURES = ("errors.png", "codes.png", "losses.png", "reconstructions.png")
FILES = (results.RESULTS, "report.html", *FIGURES)


def fingerprint(data: Prepared, fits: Sequence[Fit]) -> str:
    """Stands for everything that the results depend on."""
    settings = [(fit.name, fit.estimator.get_params()) for fit in fits]
    digest = hashlib.sha256(to_json([VERSIONS, settings, asdict(data.preprocessing)]).encode())
    for part in data.parts.values():
        digest.update(to_json([part.X.shape, part.labels]).encode())
        digest.update(part.X.data)
    return digest.hexdigest()


@contextmanager
def claimed(out: Path, run: str, fits: Sequence[Fit], force: bool) -> Iterator[None]:
    """Hold ``out`` for the run with this fingerprint. Only files of our own are ever removed."""
    with only_writer(out):
        try:
            before = json.loads((out / MANIFEST).read_text(encoding="utf-8"))
        except (FileNotFoundError, ValueError):
            before = {}
        # The page is written last. Until then, a forced run resumes like any other.
        if before.get("fingerprint") != run or (force and (out / "report.html").exists()):
            models = {*before.get("fits", []), *(fit.name for fit in fits)}
            theirs = [out / name for name in FILES]
            theirs += [path for path in out.glob("models/*.safetensors") if path.stem in models]
            if any(path.exists() for path in theirs) and not force:
                raise UserError(
                    f"{out} holds the results of other data or settings. Pick another --out, or "
                    "pass --force to replace them."
                )
            shutil.rmtree(out / PROGRESS, ignore_errors=True)
            for path in theirs:
                path.unlink(missing_ok=True)
            manifest = {"format": FORMAT, "fingerprint": run, "fits": [fit.name for fit in fits]}
            write_text(out / MANIFEST, to_json(manifest, indent=2) + "\n")
        for folder in (out, out / "models", out / PROGRESS):
            for left_by_a_kill in folder.glob(".partial-*"):
                left_by_a_kill.unlink()
        yield
