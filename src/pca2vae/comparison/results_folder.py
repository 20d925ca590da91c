"""The folder of --out: its files, and how a run takes hold of it."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from pca2vae.experiments import folders, results
from pca2vae.experiments.fits import Fit

PAGE = "report.html"
MODEL = "model.safetensors"  # the fit to all rows
VERDICT = "verdict.json"
TRIALS = "trials.csv"  # apart from results.csv, in which every row has a file in models/
TABLES = ("components.csv", "variance.csv", "columns.csv", "rotated_loadings.csv")
FIGURES = ("components.png", "errors.png", "codes.png", "losses.png", "reconstructions.png")

REMEDIES = folders.Remedies(elsewhere="Pick another --out", replace="pass --force")


def model_file(fit: Fit) -> str:
    """The path of a fit's file within the folder."""
    return results.model_path(Path(), *fit.key).as_posix()


def output_files(requested: Iterable[Fit]) -> list[str]:
    """All that a run with these fits of ``--models`` may write, beside its progress."""
    models = map(model_file, requested)
    return [results.RESULTS, PAGE, MODEL, VERDICT, TRIALS, *TABLES, *FIGURES, *models]


def claim(
    out: Path, fingerprint: str, files: Sequence[str], inputs: Sequence[Path], force: bool
) -> AbstractContextManager[bool]:
    """Hold ``out`` for this fingerprint's run, which reads ``inputs`` and writes ``files``."""
    # The page is written last. Until then, a forced run resumes like any other.
    start_again = force and (out / PAGE).exists()
    return folders.claim(out, fingerprint, files, REMEDIES, inputs, force, start_again)
