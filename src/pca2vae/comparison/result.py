"""What ``compare`` returns."""

from os import PathLike
from pathlib import Path

import pandas as pd
from sklearn.pipeline import Pipeline

from pca2vae.apply.pipeline import as_pipeline
from pca2vae.comparison import results_folder, summary
from pca2vae.comparison.cautions import collect_warnings
from pca2vae.comparison.findings import Findings, output_files
from pca2vae.comparison.outlier_search import score_outliers
from pca2vae.experiments.runner import FitRunner


class Comparison:
    """The answer for one data set. Printed, or shown in a notebook, it is a short summary.

    verdict: "network", "pca", "undecided", or "none" for "do not reduce".
    model, k: the recommended reduction. With "none", it is what to use if you must reduce.
    pipeline: that model, refitted on all rows. It works in the data's own units.
    results: a row for each fit and split, which are those of results.csv and of trials.csv.
    warnings: what may make the verdict misleading, and what the reader left out.
    """

    def __init__(self, findings: Findings) -> None:
        self.verdict: str = findings.verdict.outcome.value
        self.model: str = findings.verdict.recommended.model
        self.k: int = findings.verdict.recommended.k
        self.pipeline: Pipeline = as_pipeline(findings.finished_refit.recommended_model)
        self.results: pd.DataFrame = findings.results_table
        self.warnings: list[str] = collect_warnings(findings) + findings.setup.dataset.warnings
        self._findings = findings

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write all that the command writes into the folder ``path``."""
        from pca2vae.comparison.reporting import write_report  # matplotlib is slow to import

        out = Path(path).expanduser()
        findings = self._findings
        models = findings.models_by_file()  # read first, since claiming may remove their files
        files = output_files(findings.requested_fits)
        inputs = findings.setup.dataset.files
        with results_folder.claim(out, findings.fingerprint, files, inputs, force):
            for name, model in models.items():
                model.save(out / name)
            with FitRunner().open() as runner:
                write_report(findings, lambda: score_outliers(findings.setup), out, runner)

    def __repr__(self) -> str:
        return summary.summarize(self._findings).as_text()

    def _repr_html_(self) -> str:
        return summary.summarize(self._findings).as_html()
