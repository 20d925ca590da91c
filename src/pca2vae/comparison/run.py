"""One comparison, from the rows that were read to the result."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pca2vae.apply.cores import limit_threads, usable_cores
from pca2vae.comparison import summary
from pca2vae.comparison.cautions import collect_warnings
from pca2vae.comparison.findings import Findings, output_files
from pca2vae.comparison.fingerprint import fingerprint_of
from pca2vae.comparison.neighbours import share_of_neighbours_kept
from pca2vae.comparison.progress import Progress
from pca2vae.comparison.result import Comparison
from pca2vae.comparison.summary_tables import reconstruction_table
from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError
from pca2vae.experiments import scheduling
from pca2vae.experiments.fits import Fit
from pca2vae.experiments.runner import FitRunner
from pca2vae.io import limits, results_folder
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.base import Model
from pca2vae.selection.candidates import Candidate
from pca2vae.selection.choosing_k import smallest_good_k
from pca2vae.selection.cross_validation import CrossValidation
from pca2vae.selection.evaluation_setup import EvaluationSetup, set_up_evaluation
from pca2vae.selection.planning import FitPlanner
from pca2vae.selection.rules import Outcome, Verdict
from pca2vae.selection.search import ModelSelector
from pca2vae.selection.settings import CompareSettings

COPIES_OF_DATA = 3  # that a fit may hold at once
REMAINING_FITS_SHARE = 0.6  # of what is left of a budget. The rest is for the report


class Refit(NamedTuple):
    """The recommended model on all rows, the model that is saved, and the verdict that holds."""

    verdict: Verdict
    recommended_model: Model
    saved_model: Model


def run_comparison(
    dataset: Dataset,
    settings: CompareSettings,
    deadline: float | None,
    *,
    out: Path | None,
    force: bool,
    verbose: bool,
    command: str,
) -> Comparison:
    """Split the rows, fit and score the models, decide, refit the winner, and report."""
    n_cores = usable_cores(settings.n_jobs)
    with limit_threads(n_cores):
        setup = set_up_evaluation(dataset, settings)
    planner = FitPlanner(settings, setup)
    requested_fits = planner.requested_fits(out)
    _check_memory(requested_fits, setup)
    if verbose:
        print(*setup.notes[len(dataset.notes) :], sep="\n", flush=True)
    fingerprint = fingerprint_of(dataset, settings, requested_fits)

    with ExitStack() as stack:
        progress_prefix = None
        if out:
            files = output_files(requested_fits)
            stack.enter_context(results_folder.claim(out, fingerprint, files, dataset.files, force))
            progress_prefix = results_folder.progress_prefix(out, fingerprint)
        progress = stack.enter_context(Progress(verbose))
        runner = FitRunner(
            threads=1,
            workers=_n_workers(requested_fits, setup, n_cores),
            stack_on_cpu=True,
            progress=progress_prefix,
            listener=progress,
        )
        stack.enter_context(runner.open())

        validation = CrossValidation(planner, runner, deadline)
        progress.start()
        findings = _find_verdict(validation, requested_fits, out, fingerprint, command)
        progress.close()
        if verbose and out:
            _print_verdict(findings, out)

        # The models of --models that have no part in the verdict are fitted once it is known.
        if not settings.verdict_only:
            progress.start()
            validation.run([fit for fit in requested_fits if not fit.goal], REMAINING_FITS_SHARE)
            progress.close()
        printed_warnings = collect_warnings(findings)
        findings = replace(findings, fit_results=validation.fit_results)
        if verbose and out:
            _print_reconstruction_errors(findings, printed_warnings)
        if out:
            from pca2vae.comparison.reporting import write_report  # matplotlib is slow to import

            write_report(findings, out)
    return Comparison(findings)


def _find_verdict(
    validation: CrossValidation,
    requested_fits: list[Fit],
    out: Path | None,
    fingerprint: str,
    command: str,
) -> Findings:
    setup = validation.setup
    selector = ModelSelector(validation, requested_fits)
    if setup.has_held_out_rows:
        verdict = selector.select()
    else:
        pca = Candidate("pca", max(validation.planner.ks))
        verdict = Verdict(Outcome.UNDECIDED, recommended=pca, best=pca)
    refit = _refit(validation, verdict, out)

    neighbours_kept = None
    if setup.dataset.schema.columns and not setup.dataset.schema.channels:
        rows = setup.for_verdict.refit_rows
        encode = ScaledModel(refit.recommended_model, rows).encode
        neighbours_kept = share_of_neighbours_kept(rows.train.X, encode)
    return Findings(
        setup=setup,
        planner=validation.planner,
        requested_fits=requested_fits,
        fit_results=list(validation.fit_results),
        baseline_rows=validation.baseline_rows,
        losses=validation.losses,
        ks=selector.ks,
        influential=selector.influential,
        verdict=refit.verdict,
        neighbours_kept=neighbours_kept,
        recommended_model=refit.recommended_model,
        saved_model=refit.saved_model,
        fingerprint=fingerprint,
        command=command,
    )


def _check_memory(fits: Sequence[Fit], setup: EvaluationSetup) -> None:
    X = setup.for_verdict.folds[0].train.X
    n_rows, n_features = X.shape
    for fit in fits:
        needed = COPIES_OF_DATA * X.nbytes
        needed += scheduling.training_bytes(fit.estimator, n_rows, n_features)
        limits.check_memory(needed, f"Fitting {fit.model} to {n_features:,} features")


def _n_workers(fits: Sequence[Fit], setup: EvaluationSetup, n_cores: int) -> int:
    estimators = [fit.estimator for fit in fits]
    return scheduling.count_workers(estimators, setup.for_verdict.folds[0].train.X.shape, n_cores)


def _refit(validation: CrossValidation, verdict: Verdict, out: Path | None) -> Refit:
    """Fit the recommended model to all rows.

    PCA is saved in its place if it is another library's, and replaces it if that fit fails.
    """
    file = out / results_folder.MODEL if out else None
    can_be_saved = verdict.recommended.model not in validation.planner.external
    result = validation.refit(verdict.recommended, file if can_be_saved else None)
    if can_be_saved and result.model:
        return Refit(verdict, result.model, result.model)

    losses = validation.losses
    linear = smallest_good_k(losses, validation.setup.goal, losses.linear)
    linear_model = validation.refit(linear, file).model
    if linear_model is None:
        raise UserError(str(result.failure))
    if result.model:
        return Refit(verdict, result.model, linear_model)
    validation.fit_results.append(result)  # so that its failure is reported
    return Refit(Verdict(Outcome.UNDECIDED, linear, best=linear), linear_model, linear_model)


def _print_verdict(findings: Findings, out: Path) -> None:
    explanation, command = summary.next_command(findings, out)
    print(f"\n{summary.summarize(findings).as_text()}\n\n{explanation}\n  {command}", flush=True)


def _print_reconstruction_errors(findings: Findings, printed_warnings: list[str]) -> None:
    table = reconstruction_table(findings)
    if table is not None:
        print(f"\n{table.as_text()}\n")
    for warning in collect_warnings(findings):
        if warning not in printed_warnings:
            print(f"Warning: {warning}")
