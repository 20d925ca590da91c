"""Fitting the recommended model to all rows, which gives the model that the user keeps."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pca2vae.comparison import results_folder
from pca2vae.comparison.choosing_k import smallest_good_k
from pca2vae.comparison.cross_validation import CrossValidation
from pca2vae.comparison.evaluation_setup import EvaluationSetup
from pca2vae.comparison.findings import Findings, Refit
from pca2vae.comparison.neighbours import share_of_neighbours_kept
from pca2vae.comparison.rules import Outcome, Verdict
from pca2vae.errors import UserError
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.base import Model


def start_refit(
    findings: Findings, validation: CrossValidation, out: Path | None
) -> Callable[[], Findings]:
    """Start the fit. Returns a function that waits for it, and adds it to the findings.

    Another library's model cannot be saved, so the linear model is. If the fit fails, the linear
    model also becomes the recommendation.
    """
    file = out / results_folder.MODEL if out else None
    recommended = findings.verdict.recommended
    can_be_saved = recommended.model not in findings.planner.external
    pending = validation.start_refit(recommended, file if can_be_saved else None)

    def wait_for_refit() -> Findings:
        (result,) = pending()
        if result.model and can_be_saved:
            return replace(findings, refit=_describe(result.model, result.model, findings.setup))

        linear = smallest_good_k(findings.losses, findings.setup.goal, findings.losses.linear)
        (linear_result,) = validation.start_refit(linear, file)()
        linear_model = linear_result.model
        if linear_model is None:
            raise UserError(str(linear_result.failure))
        if result.model:
            return replace(findings, refit=_describe(result.model, linear_model, findings.setup))

        validation.fit_results.append(result)  # so that its failure is reported
        return replace(
            findings,
            verdict=Verdict(Outcome.UNDECIDED, linear, best=linear),
            refit=_describe(linear_model, linear_model, findings.setup),
        )

    return wait_for_refit


def _describe(recommended_model: Model, saved_model: Model, setup: EvaluationSetup) -> Refit:
    schema = setup.dataset.schema
    neighbours_kept = None
    if schema.columns and not schema.channels:
        rows = setup.for_verdict.refit_rows
        encode = ScaledModel(recommended_model, rows).encode
        neighbours_kept = share_of_neighbours_kept(rows.train.X, encode)
    return Refit(recommended_model, saved_model, neighbours_kept)
