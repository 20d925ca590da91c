"""One comparison, from the rows that were read to the result."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pca2vae.apply.cores import limit_threads, usable_cores
from pca2vae.comparison import results_folder, summary
from pca2vae.comparison.candidates import Candidate
from pca2vae.comparison.cross_validation import CrossValidation
from pca2vae.comparison.evaluation_setup import EvaluationSetup, set_up_evaluation
from pca2vae.comparison.findings import Findings, output_files
from pca2vae.comparison.fingerprint import fingerprint_of
from pca2vae.comparison.outlier_search import score_outliers
from pca2vae.comparison.planning import FitPlanner
from pca2vae.comparison.progress import Progress
from pca2vae.comparison.refit import start_refit
from pca2vae.comparison.result import Comparison
from pca2vae.comparison.rules import Outcome, Verdict
from pca2vae.comparison.search import ModelSelector
from pca2vae.comparison.settings import CompareSettings
from pca2vae.comparison.summary_tables import reconstruction_table
from pca2vae.data.dataset import Dataset
from pca2vae.experiments import estimates, folders
from pca2vae.experiments.fits import Fit
from pca2vae.experiments.runner import FitRunner
from pca2vae.io import limits

COPIES_OF_DATA = 2  # beside those that a fit makes
REMAINING_FITS_SHARE = 0.6  # of the time budget that is left. The rest is for the report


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
        resume_prefix = None  # of the files from which an interrupted run resumes
        if out:
            files = output_files(requested_fits)
            stack.enter_context(results_folder.claim(out, fingerprint, files, dataset.files, force))
            resume_prefix = folders.progress_prefix(out, fingerprint)
        progress = stack.enter_context(Progress(verbose))
        runner = FitRunner(
            threads=1,
            workers=_n_workers(requested_fits, setup, n_cores),
            stack_on_cpu=True,
            progress=resume_prefix,
            listener=progress,
        )
        stack.enter_context(runner.open())

        validation = CrossValidation(planner, runner, deadline)
        progress.start()
        findings = _find_verdict(validation, requested_fits, fingerprint, command)
        progress.close()
        first_summary = summary.summarize(findings)
        if verbose and out:
            print(f"\n{first_summary.as_text()}", flush=True)

        progress.start()
        wait_for_refit = start_refit(findings, validation, out)
        remaining_fits = []  # of the models of --models that had no part in the verdict
        if not settings.verdict_only:
            remaining_fits = [fit for fit in requested_fits if not fit.counts_for_verdict]
        wait_for_remaining_fits = validation.start(remaining_fits, REMAINING_FITS_SHARE)
        finish_report = _start_report(setup, out, runner) if out else None

        wait_for_remaining_fits()
        findings = wait_for_refit()
        findings = replace(findings, fit_results=validation.fit_results)
        progress.close()
        if verbose and out:
            _print_the_rest(findings, first_summary, out)
        if finish_report:
            finish_report(findings)
    return Comparison(findings)


def _start_report(
    setup: EvaluationSetup, out: Path, runner: FitRunner
) -> Callable[[Findings], None]:
    """Start on what the report needs apart from the fits. Returns a function that writes it."""
    wait_for_outliers = runner.call(lambda: score_outliers(setup))
    # This loads matplotlib, which is slow. So it is imported here, while the workers are busy.
    from pca2vae.comparison.reporting import write_report

    return lambda findings: write_report(findings, wait_for_outliers, out, runner)


def _find_verdict(
    validation: CrossValidation, requested_fits: list[Fit], fingerprint: str, command: str
) -> Findings:
    setup = validation.setup
    selector = ModelSelector(validation, requested_fits)
    if setup.has_held_out_rows:
        verdict = selector.select()
    else:
        pca = Candidate("pca", max(validation.planner.ks))
        verdict = Verdict(Outcome.UNDECIDED, recommended=pca, best=pca)
    return Findings(
        setup=setup,
        planner=validation.planner,
        requested_fits=requested_fits,
        fit_results=list(validation.fit_results),
        baseline_rows=validation.baseline_rows,
        losses=validation.losses,
        ks=selector.ks,
        influential=selector.influential,
        verdict=verdict,
        fingerprint=fingerprint,
        command=command,
    )


def _check_memory(fits: Sequence[Fit], setup: EvaluationSetup) -> None:
    X = setup.for_verdict.all_rows.train.X  # the refit gets all rows
    n_rows, n_features = X.shape
    for fit in fits:
        needed = COPIES_OF_DATA * X.nbytes
        needed += estimates.training_bytes(fit.estimator, n_rows, n_features)
        limits.check_memory(needed, f"Fitting {fit.model} to {n_features:,} features")


def _n_workers(fits: Sequence[Fit], setup: EvaluationSetup, n_cores: int) -> int:
    estimators = [fit.estimator for fit in fits]
    return estimates.count_workers(estimators, setup.for_verdict.fold(0).train.X.shape, n_cores)


def _print_the_rest(findings: Findings, first_summary: summary.Summary, out: Path) -> None:
    """Print what the last fits add to the summary, how to apply the model, and their errors."""
    last_summary = summary.summarize(findings)
    if last_summary.advice == first_summary.advice:  # only a failed refit changes it
        additions = last_summary.additions_to(first_summary).as_text()
        if additions:
            print(additions)
    else:
        print(f"\nThat model could not be fitted to all rows.\n\n{last_summary.as_text()}")

    explanation, command = summary.next_command(findings, out)
    print(f"\n{explanation}\n  {command}")
    table = reconstruction_table(findings)
    if table is not None:
        print(f"\n{table.as_text()}\n")
