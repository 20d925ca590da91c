"""What ``compare`` returns."""

from os import PathLike
from pathlib import Path

import pandas as pd
from sklearn.pipeline import Pipeline

from pca2vae.apply.pipeline import as_pipeline
from pca2vae.comparison import results_folder, summary
from pca2vae.comparison.findings import Findings
from pca2vae.comparison.outlier_search import score_outliers
from pca2vae.experiments.runner import FitRunner


class Comparison:
    """The answer for one data set. Printed, or shown in a notebook, it is a short summary.

    verdict: "network", "pca", "undecided", or "none" for "do not reduce".
    model, k: the recommended reduction. With "none", it is what to use if you must have a code.
    kept: the names of the columns that are kept beside the code.
    pipeline: that model, refitted on all rows. It works in the data's own units.
    results: a row for each fit and split, which are those of results.csv and of trials.csv.
    warnings: what may make the verdict misleading, and what the reader left out.
    """

    def __init__(self, findings: Findings) -> None:
        self.verdict: str = findings.verdict.outcome.value
        self.model: str = findings.verdict.recommended.model
        self.k: int = findings.verdict.recommended.k
        self.kept: list[str] = findings.column_names(findings.verdict.kept)
        self.pipeline: Pipeline = as_pipeline(findings.refit.model)
        self.results: pd.DataFrame = findings.results_table
        self.warnings: list[str] = findings.warnings + findings.setup.dataset.warnings
        self._findings = findings

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write all that the command writes into the folder ``path``."""
        from pca2vae.comparison import reporting  # matplotlib is slow to import

        out = Path(path).expanduser()
        findings = self._findings
        planner = findings.planner
        models = {  # read first, since claiming the folder may remove their files
            results_folder.model_file(result.fit): reporting.fitted_model(result)
            for result in findings.requested_results
            if result.fit.model not in planner.external
        }
        files = results_folder.output_files(planner.requested.values())
        inputs = findings.setup.dataset.files
        with results_folder.claim(out, planner.fingerprint, files, inputs, force):
            for name, model in models.items():
                model.save(out / name)
            with FitRunner().open() as runner:
                reporting.write_report(findings, score_outliers(findings.setup), out, runner)

    def __repr__(self) -> str:
        return summary.summarize(self._findings).as_text()

    def _repr_html_(self) -> str:
        return summary.summarize(self._findings).as_html()
