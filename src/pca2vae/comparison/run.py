"""One comparison, from the rows that were read to the result."""

import time
import warnings
from contextlib import ExitStack

from pca2vae.apply.cores import limit_threads, usable_cores
from pca2vae.comparison import results_folder, summary
from pca2vae.comparison.cross_validation import CrossValidation, Progress
from pca2vae.comparison.evaluation_setup import set_up_evaluation
from pca2vae.comparison.findings import Findings
from pca2vae.comparison.losses import Candidate
from pca2vae.comparison.outlier_search import score_outliers
from pca2vae.comparison.planning import FitPlanner
from pca2vae.comparison.result import Comparison
from pca2vae.comparison.rules import Outcome, Rules, Verdict
from pca2vae.comparison.search import Search
from pca2vae.comparison.settings import CompareSettings
from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError
from pca2vae.experiments import estimates, folders
from pca2vae.experiments.fits import FitResult
from pca2vae.experiments.runner import FitRunner
from pca2vae.io import limits
from pca2vae.metrics.scaled_model import ScaledModel

COPIES_OF_DATA = 2  # beside those that a fit makes
# A budget sets time aside for the report: so many seconds for the figures, and so many times what
# it took to prepare the rows, since the report passes over all of them too.
REPORT_SECONDS = 4
REPORT_PASSES = 2
REFIT_SHARE = 0.5  # of the time that is left after the verdict
MIN_REFIT_SECONDS = 3  # that the recommended model gets, however late it is
REMAINING_FITS_SHARE = 0.8  # a fit is also scored, which its time limit does not count


def run_comparison(
    dataset: Dataset, settings: CompareSettings, deadline: float | None
) -> Comparison:
    """Split the rows, fit and score the models, decide, refit the winner, and report."""
    out = settings.folder
    n_cores = usable_cores(settings.n_jobs)
    start = time.monotonic()
    with limit_threads(n_cores):
        setup = set_up_evaluation(dataset, settings)
    if deadline and out:
        deadline -= REPORT_SECONDS + REPORT_PASSES * (time.monotonic() - start)
    planner = FitPlanner(settings, setup)
    progress = Progress(settings.verbose)
    runner = FitRunner(1, _count_workers(planner, n_cores), stack_on_cpu=True, listener=progress)
    if settings.verbose:
        print(*setup.notes, sep="\n", flush=True)

    # scikit-learn swaps the process's filters of warnings during some calls, such as a search for
    # neighbours. Where two workers do so at once, the caller's would not come back.
    with warnings.catch_warnings(), ExitStack() as stack:
        if out:
            files = results_folder.output_files(planner.requested.values())
            claim = results_folder.claim(
                out, planner.fingerprint, files, dataset.files, settings.force
            )
            stack.enter_context(claim)
            runner.progress = folders.progress_prefix(out, planner.fingerprint)  # for resuming
        stack.enter_context(runner.open())
        validation = CrossValidation(planner, runner, deadline)
        with progress:
            findings = _find_verdict(validation)
        if settings.verbose and out:
            usage = "\n  ".join(summary.next_command(findings, out))
            print(f"\n{summary.summarize(findings).as_text()}\n\n{usage}\n", flush=True)

        warned = findings.warnings
        if out:
            wait_for_outliers = runner.call(lambda: score_outliers(setup))
        if not settings.verdict_only:
            made = {result.fit.key for result in validation.fit_results}
            with progress:
                remaining = [fit for fit in planner.requested.values() if fit.key not in made]
                validation.run(remaining, REMAINING_FITS_SHARE)
        if settings.verbose and out:
            new = [warning for warning in findings.warnings if warning not in warned]
            errors = summary.Summary([], summary.reconstruction_table(findings), [], new)
            if text := errors.as_text():
                print(f"{text}\n", flush=True)
        if out:
            from pca2vae.comparison.reporting import write_report  # matplotlib is slow to import

            write_report(findings, wait_for_outliers(), out, runner)
    return Comparison(findings)


def _count_workers(planner: FitPlanner, n_cores: int) -> int:
    """As many as the cores and the memory allow. It is an error if one fit has too little."""
    X = planner.setup.goal.all_rows.train.X  # the refit gets all rows
    for fit in planner.requested.values():
        needed = COPIES_OF_DATA * X.nbytes + estimates.training_bytes(fit.estimator, *X.shape)
        limits.check_memory(needed, f"Fitting {fit.model} to {X.shape[1]:,} features")
    estimators = [fit.estimator for fit in planner.requested.values()]
    shape = planner.setup.for_verdict.fold(0).train.X.shape
    return estimates.count_workers(estimators, shape, n_cores)


def _find_verdict(validation: CrossValidation) -> Findings:
    planner = validation.planner
    setup = planner.setup
    ks = planner.settings.ks if setup.goal.has_best_k else planner.ks
    reducing_ks = [k for k in ks if k < setup.dataset.values.shape[1]]
    rules = Rules(validation.losses, setup.goal, reducing_ks or ks)
    pca = Candidate("pca", max(planner.ks))
    verdict = Verdict(Outcome.UNDECIDED, recommended=pca, best=pca)
    if setup.has_held_out_rows:
        verdict = Search(validation, rules).run()

    # Another library's model cannot be saved, so the linear model is. If the refit fails, the
    # linear model also becomes the recommendation.
    refit = saved = _refit(validation, verdict)
    if rules.losses.linear and (refit.failure or refit.fit.model in planner.external):
        linear = rules.smallest_good(rules.losses.linear)
        fallback = rules.with_kept_columns(Verdict(Outcome.UNDECIDED, linear, best=linear))
        saved = _refit(validation, fallback)
        verdict = fallback if refit.failure else verdict
    if saved.model is None:
        raise UserError(saved.failure)
    scaled_model = ScaledModel(refit.model or saved.model, saved.fit.data)
    fits = validation.fit_results, validation.baseline_rows
    return Findings(planner, rules, verdict, scaled_model, saved.model, *fits)


def _refit(validation: CrossValidation, verdict: Verdict) -> FitResult:
    """Fit the recommended model to all rows."""
    fit = validation.planner.final_fit(verdict.recommended, verdict.kept)
    return validation.run([fit], REFIT_SHARE, MIN_REFIT_SECONDS)[0]
