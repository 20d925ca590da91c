"""The files that a command writes into the folder of its --out."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from pca2vae.experiments import folders
from pca2vae.experiments.results import RESULTS

PAGE = "report.html"
MODEL = "model.safetensors"
VERDICT = "verdict.json"
TRIALS = "trials.csv"  # apart from results.csv, in which every row has a file in models/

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

REMEDIES = folders.Remedies(elsewhere="Pick another --out", replace="pass --force")


def claim(
    out: Path, fingerprint: str, files: Sequence[str], inputs: Sequence[Path], force: bool
) -> AbstractContextManager[bool]:
    """Hold ``out`` for this fingerprint's run, which reads ``inputs`` and writes ``files``."""
    # The page is written last. Until then, a forced run resumes like any other.
    start_again = force and (out / PAGE).exists()
    return folders.claim(out, fingerprint, files, REMEDIES, inputs, force, start_again)
