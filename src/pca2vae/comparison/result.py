"""What ``compare`` returns."""

from html import escape
from os import PathLike
from pathlib import Path

import pandas as pd
from sklearn.pipeline import Pipeline

from pca2vae.apply.pipeline import as_pipeline
from pca2vae.comparison import folder
from pca2vae.comparison.findings import Findings


class Comparison:
    """The answer for one data set. Printed, or shown in a notebook, it is a short summary.

    verdict: "network", "pca", "undecided", or "none" for "do not reduce".
    model, k: the recommended reduction. With "none", it is the best one that was found.
    pipeline: that model, refitted on all rows. It works in the data's own units.
    results: a row for each fit and split, which are those of results.csv and of trials.csv.
    warnings: what may make the verdict misleading.
    """

    def __init__(self, findings: Findings) -> None:
        self.verdict, (self.model, self.k) = findings.verdict.verdict, findings.verdict.chosen
        self.pipeline: Pipeline = as_pipeline(findings.recommended)
        self.results: pd.DataFrame = findings.results
        self.warnings = findings.warnings
        self._findings = findings

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write all that the command writes into the folder ``path``."""
        from pca2vae.comparison.reporting import write  # matplotlib is slow to import

        out, found = Path(path).expanduser(), self._findings
        models, inputs = found.models(), found.search.ground.dataset.files
        with folder.claimed(out, found.mark, folder.files_of(found.table), inputs, force):
            for name, model in models.items():
                model.save(out / name)
            write(found, out)

    def __repr__(self) -> str:
        return "\n".join([*self._findings.sentences, *(f"Warning: {w}" for w in self.warnings)])

    def _repr_html_(self) -> str:
        first, *rest = escape(repr(self).replace("`", "")).splitlines()
        return f"<p><strong>{first}</strong></p><p>{'<br>'.join(rest)}</p>"
