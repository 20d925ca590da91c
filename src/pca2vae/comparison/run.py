"""One comparison, from the rows that were read to the result."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import joblib

from pca2vae.comparison import folder, summary
from pca2vae.comparison.findings import Findings
from pca2vae.comparison.progress import Progress
from pca2vae.comparison.request import Request
from pca2vae.comparison.result import Comparison
from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError
from pca2vae.experiments import scheduling
from pca2vae.experiments.fits import Fit
from pca2vae.experiments.runner import FitRunner
from pca2vae.io import limits
from pca2vae.models.common.base import Model
from pca2vae.selection.candidates import Contenders
from pca2vae.selection.rules import Verdict
from pca2vae.selection.search import Search
from pca2vae.selection.setup import Ground


def run(
    request: Request,
    dataset: Dataset,
    out: Path | None,
    force: bool,
    verbose: bool,
    command: str,
    end: float | None,
) -> Comparison:
    ground = Ground.of(dataset, request)
    contenders = Contenders(request, ground)
    table, X = contenders.table(out), ground.splits[0].train.X
    for fit in table:
        needed = 3 * X.nbytes + scheduling.training_bytes(fit.estimator, *X.shape)
        limits.check_memory(needed, f"Fitting {fit.model} to {X.shape[1]:,} features")
    if verbose:
        print(*ground.notes[len(dataset.notes) :], sep="\n", flush=True)
    workers = scheduling.workers([fit.estimator for fit in table], X.shape, joblib.cpu_count())
    mark = folder.fingerprint(dataset, request, table)
    with ExitStack() as stack:
        if out:
            stack.enter_context(
                folder.claimed(out, mark, folder.files_of(table), dataset.files, force)
            )
        progress = stack.enter_context(Progress(verbose))
        kept = folder.progress(out, mark) if out else None
        grid = stack.enter_context(
            FitRunner(1, workers, on_cpu=True, progress=kept, listener=progress).open()
        )
        search = Search(ground, contenders, grid, end)
        verdict = _verdict(search, table, progress)
        verdict, model, saved = _refitted(search, verdict, out)
        progress.close()
        found = Findings(search, verdict, model, saved, table, mark, command)
        if verbose and out:
            _tell(found, out)
        if out:
            from pca2vae.comparison.reporting import write  # matplotlib is slow to import

            write(found, out)
    return Comparison(found)


def _tell(found: Findings, out: Path) -> None:
    for caption, table in found.tables().items():
        print(
            "",
            caption,
            "",
            table.to_markdown(index=False, disable_numparse=True, stralign="right"),
            sep="\n",
        )
    what, command = found.applying(out)
    print("", Comparison(found), "", what, f"  {command}", sep="\n", flush=True)


def _verdict(search: Search, table: list[Fit], progress: Progress) -> Verdict:
    if search.ground.folds.protocol == "none":
        search.run(table)
        key = "pca", search.contenders.ks[-1]
        return Verdict("undecided", key, key, None, key)
    progress.say(summary.linear_answer(search.judge, search.linear_side(table)))
    verdict = search.network_side(table)
    # A network that was cut short may yet win, so its loss settles nothing.
    truncated = any(outcome.truncated and outcome.fit.goal for outcome in search.outcomes)
    return (
        replace(verdict, verdict="undecided") if truncated and verdict.verdict == "pca" else verdict
    )


def _refitted(search: Search, verdict: Verdict, out: Path | None) -> tuple[Verdict, Model, Model]:
    """The recommended model on all rows, and the one that is saved: the same, if it can be."""
    ours = verdict.chosen[0] not in search.contenders.foreign
    file = out / folder.MODEL if out else None
    outcome = search.refit(verdict.chosen, file if ours else None)
    if ours and outcome.model:
        return verdict, outcome.model, outcome.model
    linear = search.judge.smallest(search.judge.linear)
    saved = search.refit(linear, file).model
    if saved is None:
        raise UserError(str(outcome.failure))
    if outcome.model:
        return verdict, outcome.model, saved
    search.outcomes.append(outcome)
    return replace(verdict, verdict="undecided", chosen=linear, winner=linear), saved, saved
