"""All that one comparison found, from which its summary and its files are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pca2vae.comparison import results_folder
from pca2vae.comparison.evaluation_setup import EvaluationSetup
from pca2vae.comparison.influential_rows import InfluentialRows
from pca2vae.comparison.losses import CrossValidationLosses
from pca2vae.comparison.planning import FitPlanner
from pca2vae.comparison.rules import Verdict
from pca2vae.experiments import results
from pca2vae.experiments.fits import Fit, FitResult
from pca2vae.models.common.base import Model
from pca2vae.models.common.storage import load


class Refit(NamedTuple):
    """The verdict's model, fitted to all rows.

    saved_model: the same model, or PCA in place of another library's transformer.
    neighbours_kept: for a table, the share of a row's nearest neighbours that its code keeps.
    """

    recommended_model: Model
    saved_model: Model
    neighbours_kept: float | None


@dataclass(frozen=True)
class Findings:
    """The fits of a comparison, their losses and its verdict.

    requested_fits: those of ``--models``.
    fit_results: the results of those, and of the trials that were made for the verdict alone.
    baseline_rows: the rows of trials.csv for the baselines.
    ks: the sizes of the code that were to be recommended from, or empty for any.
    command: how the comparison was asked for.
    refit: None at first, since the verdict is printed before that fit is made.
    """

    setup: EvaluationSetup
    planner: FitPlanner
    requested_fits: list[Fit]
    fit_results: list[FitResult]
    baseline_rows: list[dict[str, Any]]
    losses: CrossValidationLosses
    ks: Sequence[int]
    influential: InfluentialRows
    verdict: Verdict
    fingerprint: str
    command: str
    refit: Refit | None = None

    @property
    def finished_refit(self) -> Refit:
        """``refit``, for the steps that come after it."""
        assert self.refit is not None
        return self.refit

    @cached_property
    def requested_results(self) -> list[FitResult]:
        """The results of the fits of ``--models`` that did not fail, in the order of the fits."""
        by_key = {
            result.fit.key: result
            for result in self.fit_results
            if result.fit.with_metrics and not result.failure
        }
        return [by_key[fit.key] for fit in self.requested_fits if fit.key in by_key]

    @cached_property
    def results_table(self) -> pd.DataFrame:
        """The rows of results.csv and of trials.csv."""
        trials = [result for result in self.fit_results if not result.fit.with_metrics]
        trials.sort(key=lambda result: result.fit.key)
        rows = [row for result in self.requested_results + trials for row in result.rows]
        return pd.DataFrame(rows + self.baseline_rows, columns=results.COLUMNS)

    @property
    def k_is_at_edge(self) -> bool:
        """Whether the recommended K is the largest that was tried, and a larger one is possible."""
        model, k = self.verdict.recommended
        tried = self.ks or [candidate.k for candidate in self.losses.of_model(model)]
        n_columns = self.setup.dataset.values.shape[1]
        return k == max(tried, default=0) and k < n_columns - 1

    def models_by_file(self) -> dict[str, Model]:
        """Each model of ``--models`` that can be saved, by its file's path in the folder."""
        return {
            model_file_name(result.fit): fitted_model(result)
            for result in self.requested_results
            if result.fit.model not in self.planner.external
        }


def fitted_model(result: FitResult) -> Model:
    """A fit's model, from memory or from its file."""
    return result.model or load(str(result.fit.file))


def model_file_name(fit: Fit) -> str:
    """The path of a fit's file within the folder of results."""
    return results.model_path(Path(), *fit.key).as_posix()


def output_files(requested_fits: Sequence[Fit]) -> list[str]:
    """All that a run with these fits may write, beside its progress."""
    return [*results_folder.FILES, *map(model_file_name, requested_fits)]
