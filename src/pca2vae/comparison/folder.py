"""The output folder: one run's at a time, resumed by that run, and never lost to another."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np

from pca2vae.comparison.request import Request
from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError, quoted_list
from pca2vae.experiments import results
from pca2vae.experiments.fits import VERSIONS, Fit
from pca2vae.io.images import MANIFEST
from pca2vae.support.files import (
    FORMAT,
    SCRATCH,
    check_not_inputs,
    lock_folder,
    to_json,
    write_text,
)
from pca2vae.support.settings import read_config

PROGRESS = ".progress"
PAGE, MODEL, VERDICT = "report.html", "model.safetensors", "verdict.json"
TRIALS = "trials.csv"  # apart from results.csv, in which every row has a file in models/
FIRST_FILES = (
    results.RESULTS,
    PAGE,
    "errors.png",
    "codes.png",
    "losses.png",
    "reconstructions.png",
)
FILES = (
    *FIRST_FILES,
    MODEL,
    VERDICT,
    TRIALS,
    "components.csv",
    "variance.csv",
    "columns.csv",
    "components.png",
)
OURS = re.compile(rf"(models/|\{PROGRESS}/)?\w[^/\\:]*")  # a manifest cannot point elsewhere


def fingerprint(dataset: Dataset, request: Request, fits: Sequence[Fit]) -> str:
    """Stands for everything that the results depend on."""
    settings = [(fit.name, fit.estimator.get_params()) for fit in fits]
    asked = [
        request.goal,
        request.scale,
        request.ks,
        request.holdout,
        request.budget,
        request.settings,
    ]
    rules = [read_config(name) for name in ("compare", "model/masked")]
    beside = [
        dataset.labels,
        dataset.groups,
        dataset.times,
        dataset.n_test_rows,
        dataset.impute_mean,
    ]
    about = [VERSIONS, settings, asked, repr(rules), asdict(dataset.schema), beside]
    digest = hashlib.sha256(to_json(about).encode())
    digest.update(np.ascontiguousarray(dataset.values).data)
    return digest.hexdigest()


def progress(out: Path, run: str) -> str:
    """The start of the paths at which this run, and no other, keeps what it has done."""
    return str(out / PROGRESS / f"{run[:12]}-")


@contextmanager
def claimed(
    out: Path, run: str, files: Sequence[str], inputs: Sequence[Path], force: bool
) -> Iterator[None]:
    """Hold ``out`` for the run with this fingerprint, which will write ``files`` there.

    A file is replaced or removed only if the manifest says that an earlier run wrote it.
    """
    with lock_folder(out):
        before, written = _manifest(out)
        check_not_inputs([out / name for name in {*files, *written}], inputs)
        if foreign := [name for name in files if name not in written and (out / name).exists()]:
            raise UserError(
                f"{out} holds {quoted_list(foreign)}, which compare did not write and will not "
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


def files_of(fits: Sequence[Fit]) -> list[str]:
    """All that a run with these fits may write, beside its progress."""
    return [*FILES, *(results.model_path(Path(), *fit.key).as_posix() for fit in fits)]


def _record(out: Path, run: str, files: Sequence[str]) -> None:
    manifest = {"format": FORMAT, "fingerprint": run, "files": files}
    write_text(out / MANIFEST, to_json(manifest, indent=2) + "\n")


def _manifest(out: Path) -> tuple[str | None, set[str]]:
    """The fingerprint of the run before, and the files that it wrote."""
    if not (out / MANIFEST).exists():
        return None, set()
    try:
        manifest = json.loads((out / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] == 1:  # which listed its fits alone
            own = ("models/{}.safetensors", f"{PROGRESS}/{{}}.done", f"{PROGRESS}/{{}}.checkpoint")
            files = [*FIRST_FILES, *(form.format(fit) for fit in manifest["fits"] for form in own)]
        else:
            kept = (out / PROGRESS).glob(Path(progress(out, manifest["fingerprint"])).name + "*")
            files = [*manifest["files"], *(f"{PROGRESS}/{path.name}" for path in kept)]
        return manifest["fingerprint"], set(filter(OURS.fullmatch, files))
    except (ValueError, KeyError, TypeError):
        raise UserError(
            f"{out / MANIFEST} is damaged, or compare did not write it. Pick another --out."
        ) from None
