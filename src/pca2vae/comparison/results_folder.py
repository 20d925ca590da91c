"""The folder of --out: its files, and the hash by which a run knows that the folder is its own."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from pca2vae.comparison.planning import MODEL_FILE, FitPlanner
from pca2vae.experiments import folders, results
from pca2vae.experiments.fingerprint import fields_of, fingerprint
from pca2vae.experiments.fits import Fit
from pca2vae.support.settings import model_config, model_settings, read_config

PAGE = "report.html"
MODEL = MODEL_FILE
VERDICT = "verdict.json"
TRIALS = "trials.csv"  # apart from results.csv, in which every row has a file in models/
TABLES = ("components.csv", "variance.csv", "columns.csv", "rotated_loadings.csv")
FIGURES = ("components.png", "errors.png", "codes.png", "losses.png", "reconstructions.png")

REMEDIES = folders.Remedies(elsewhere="Pick another --out", replace="pass --force")


def model_file(fit: Fit) -> str:
    """The path of a fit's file within the folder."""
    return results.model_path(Path(), *fit.key).as_posix()


def output_files(planner: FitPlanner) -> list[str]:
    """All that a run may write, beside its progress."""
    models = map(model_file, planner.requested.values())
    return [results.RESULTS, PAGE, MODEL, VERDICT, TRIALS, *TABLES, *FIGURES, *models]


def fingerprint_of(planner: FitPlanner) -> str:
    """The hash of the data, the settings, and the source of the models and of the comparison."""
    setup = planner.setup
    searched = ["pca", "ppca", *(["masked"] if planner.network_names else [])]
    return fingerprint(
        planner.settings,
        fields_of(setup.dataset, without=("files", "source", "notes")),  # a file may be moved
        setup.cv.splits,
        [(fit.name, fit.estimator) for fit in planner.requested.values()],
        [(model_config(name).factory, model_settings(name)) for name in searched],
        read_config("compare"),
        [path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("[!.]*.py"))],
    )


def claim(
    out: Path, fingerprint: str, files: Sequence[str], inputs: Sequence[Path], force: bool
) -> AbstractContextManager[bool]:
    """Hold ``out`` for this fingerprint's run, which reads ``inputs`` and writes ``files``."""
    # The page is written last. Until then, a forced run resumes like any other.
    start_again = force and (out / PAGE).exists()
    return folders.claim(out, fingerprint, files, REMEDIES, inputs, force, start_again)
