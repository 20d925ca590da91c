"""All that one comparison found, from which its summary and its files are made."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.apply.explain import share_of_neighbours_kept, weakly_held_columns
from pca2vae.comparison.cross_validation import was_cut_short
from pca2vae.comparison.planning import FitPlanner
from pca2vae.comparison.rules import Outcome, Rules, Verdict
from pca2vae.errors import quoted
from pca2vae.experiments import results
from pca2vae.experiments.fits import FitResult
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed
from pca2vae.models.common.base import Model

MAX_NAMED_ROWS = 5
DRIFT_RATIO = 2  # between two periods' errors, or their spreads, from which the data drift


@dataclass
class Findings:
    """The fits of a comparison, their losses and its verdict.

    refit: the recommended model, fitted to all rows.
    saved_model: the same model, or PCA in place of another library's transformer.
    baseline_rows: the rows of trials.csv for the baselines.
    """

    planner: FitPlanner
    rules: Rules
    verdict: Verdict
    refit: ScaledModel
    saved_model: Model
    fit_results: list[FitResult]
    baseline_rows: list[dict[str, Any]]

    def __post_init__(self) -> None:
        self.setup = self.planner.setup
        self.losses = self.rules.losses
        self.neighbours_kept = share_of_neighbours_kept(self.refit)
        self.weakly_held = weakly_held_columns(self.refit)

    @property
    def requested_results(self) -> list[FitResult]:
        """The results of the fits of ``--models`` that did not fail, in the order of the fits."""
        by_key = {each.fit.key: each for each in self.fit_results if not each.failure}
        return [by_key[fit.key] for fit in self.planner.requested.values() if fit.key in by_key]

    @property
    def results_table(self) -> pd.DataFrame:
        """The rows of results.csv and of trials.csv."""
        trials = [result for result in self.fit_results if result.fit.variation != results.DEFAULT]
        trials.sort(key=lambda result: result.fit.key)
        rows = [row for result in self.requested_results + trials for row in result.rows]
        return pd.DataFrame(rows + self.baseline_rows, columns=results.COLUMNS)

    @property
    def advises_a_reduction(self) -> bool:
        """False for "do not reduce", and for an "undecided" whose code would save nothing."""
        is_ruled_out = self.verdict.outcome is Outcome.DO_NOT_REDUCE
        return not is_ruled_out and self.rules.is_a_reduction(self.verdict)

    @property
    def k_is_at_edge(self) -> bool:
        """Whether the recommended K is the largest to choose from, and a larger one is possible."""
        model, k = self.verdict.recommended
        tried = self.rules.ks or [candidate.k for candidate in self.losses.of_model(model)]
        return k == max(tried, default=0) and k < self.setup.dataset.values.shape[1] - 1

    def column_names(self, columns: Iterable[int]) -> list[str]:
        """The user's names of the columns with these numbers."""
        return [self.setup.dataset.schema.columns[column] for column in columns]

    @property
    def warnings(self) -> list[str]:
        """Whatever may make the verdict misleading: in the data, and then in the fits."""
        errors = [r.failure for r in self.fit_results if r.failure and not was_cut_short(r)]
        if any(map(was_cut_short, self.fit_results)):
            errors.append("The budget cut some fits short, or left them out.")
        return [*self.setup.warnings, *self._influential_rows(), *self._drift(), *errors]

    def _influential_rows(self) -> list[str]:
        dataset = self.setup.dataset
        rows = self.losses.rows[self.losses.influential]
        places = []
        for row in rows[:MAX_NAMED_ROWS]:
            places.append(dataset.describe_row(row))
            if dataset.schema.columns:
                squares = dataset.schema.sum_per_column(self.setup.goal.all_rows.train.X[row] ** 2)
                places[-1] += f", {quoted(dataset.schema.columns[np.nan_to_num(squares).argmax()])}"
        if len(rows) > MAX_NAMED_ROWS:
            places.append(f"and {len(rows) - MAX_NAMED_ROWS} more")
        warning = (
            f"{self.losses.influential_share:.0%} of the error lies in {len(rows)} of the rows, "
            f"which were left out of the verdict: {'; '.join(places)}."
        )
        return [warning] if places else []

    def _drift(self) -> list[str]:
        """With ``--time``: whether the periods disagree, or later rows lie away from earlier."""
        if self.setup.cv.protocol != "time":
            return []
        n_periods = len(self.setup.cv.splits)
        errors = mean_of_observed(self.losses.table(self.verdict.recommended))[:n_periods]
        lowest, highest = np.nanmin(errors), np.nanmax(errors)
        folds = map(self.setup.for_verdict.fold, range(n_periods))
        # The held-out rows' mean square distance from the training mean, over the training rows'.
        shift = max(np.nanmean(f.splits["test"].X ** 2) / np.nanmean(f.train.X**2) for f in folds)
        if highest <= DRIFT_RATIO * lowest and 1 / DRIFT_RATIO < shift < DRIFT_RATIO:
            return []
        warning = "The data drift: later rows are unlike earlier ones."
        if n_periods > 1:
            warning += f" The error runs from {lowest:.3g} to {highest:.3g} over the periods."
        return [f"{warning} Expect the error on future rows to differ."]
