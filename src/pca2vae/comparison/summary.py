"""The verdict in words, for the terminal, a notebook and the page."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from pca2vae.comparison.findings import Findings
from pca2vae.io import results_folder
from pca2vae.plots import tables
from pca2vae.selection.candidates import MEAN_BASELINE, Candidate
from pca2vae.selection.choosing_k import is_as_good, smallest_good_k, smallest_matching_linear
from pca2vae.selection.goals import Goal
from pca2vae.selection.goals.predict import ALL_COLUMNS
from pca2vae.selection.losses import CrossValidationLosses
from pca2vae.selection.paired_comparison import PairedComparison, compare_pair
from pca2vae.selection.rules import Outcome, leading_network

NEGLIGIBLE_ERROR = 1e-9  # of the mean baseline's
# Advice on the rows that would decide is given between these multiples of the rows that there are.
MIN_MORE_ROWS = 1.5
MAX_MORE_ROWS = 100
READING_FLAGS = ("header", "sep", "decimal", "encoding", "sheet", "array", "missing")


def linear_answer(losses: CrossValidationLosses, goal: Goal, linear: Candidate) -> str:
    """What is known before any network has been fitted."""
    return (
        f"So far, {_with_score(losses, goal, linear)}, and "
        f"{_with_score(losses, goal, MEAN_BASELINE)} ({goal.measure})."
    )


def sentences(findings: Findings) -> list[str]:
    """The recommendation, its reasons, and how it was tested."""
    if not findings.setup.has_held_out_rows:
        return [
            "No recommendation: no rows were held out, and training error favours whichever "
            "model memorises most. Run again without --holdout 0."
        ]
    lines = [f"Recommendation: {_headline(findings)}"]
    lines += _reasons(findings)
    lines += _context(findings)
    if findings.verdict.winning_baseline is None:
        lines += _remarks_on_k(findings)
    lines.append(_method(findings))
    return lines


def _headline(findings: Findings) -> str:
    outcome = findings.verdict.outcome
    model, k = findings.verdict.recommended
    the_model = f"the model `{model}` at K={k}"
    if outcome is Outcome.DO_NOT_REDUCE:
        return "do not reduce."
    if model in findings.planner.external:
        return f"neither PCA nor our own models. Use {the_model}."
    if outcome is Outcome.NETWORK:
        return f"a network is worth it. Use {the_model}."
    if outcome is Outcome.PCA:
        return f"PCA is enough. Use {the_model}."
    return f"undecided. Until it is settled, use {the_model}."


def _reasons(findings: Findings) -> Iterator[str]:
    verdict = findings.verdict
    losses = findings.losses
    goal = findings.setup.goal
    if verdict.winning_baseline == MEAN_BASELINE:
        yield f"Nothing beats {goal.mean_baseline_title} by a useful amount."
    elif verdict.winning_baseline == ALL_COLUMNS:
        yield "Keeping all columns wins over every reduction."
    elif verdict.winning_baseline:
        yield f"{verdict.winning_baseline.model.capitalize()} wins over every reduction."

    if verdict.comparison is None:
        yield f"{_capitalized(goal.measure)}: {_with_score(losses, goal, verdict.recommended)}."
        if findings.planner.network_names:
            yield "No network finished, so there is nothing to compare PCA with."
        else:
            yield "No network was tried. Add one to --models."
        return

    yield _describe_comparison(losses, goal, verdict.comparison)
    if verdict.is_compact:
        linear = _with_score(losses, goal, smallest_good_k(losses, goal, losses.linear))
        yield f"With enough components PCA is as good ({linear}): the gain is a far shorter code."
    if verdict.outcome is Outcome.PCA:
        yield f"That excludes a useful gain, which is {_useful_gain(verdict.comparison)} here."
    if verdict.outcome is Outcome.UNDECIDED and verdict.recommended not in losses.external:
        yield _what_would_decide(findings, verdict.comparison)


def _describe_comparison(
    losses: CrossValidationLosses, goal: Goal, comparison: PairedComparison
) -> str:
    challenger = _with_score(losses, goal, comparison.challenger)
    reference = _with_score(losses, goal, comparison.reference)
    if comparison.reference == MEAN_BASELINE and not goal.has_best_k:
        reference = "is set against keeping any K directions"
    scores = f"{_capitalized(goal.measure)}: {challenger}, and {reference}."

    if losses.mean_loss(comparison.reference) < NEGLIGIBLE_ERROR * losses.mean_loss(MEAN_BASELINE):
        return f"{scores} There is no error left to save."
    interval = "of unknown size"
    if math.isfinite(comparison.low):
        interval = f"from {_percent(comparison.low)} to {_percent(comparison.high)}"
    return f"{scores} The error saved is {_percent(comparison.gain)} ({interval})."


def _what_would_decide(findings: Findings, comparison: PairedComparison) -> str:
    scored = [result for result in findings.fit_results if result.fit.goal]
    if any(result.truncated or result.failure for result in scored):
        return "Training was cut short, so the gain may be larger. A full run would settle it."

    doubt = f"The interval holds both a useful gain ({_useful_gain(comparison)}) and a smaller one."
    factor = max(MIN_MORE_ROWS, comparison.sample_size_factor)
    if factor >= MAX_MORE_ROWS:
        return f"{doubt} It would take far more rows to settle it."
    n_rows = float(f"{factor * len(findings.setup.dataset.values):.2g}")
    if len(findings.setup.folds) == 1:
        return f"{doubt} About {n_rows:,.0f} rows, or more --seeds, would settle it."
    return f"{doubt} About {n_rows:,.0f} rows would settle it."


def _context(findings: Findings) -> Iterator[str]:
    """The scores that did not decide, but help to judge those that did."""
    verdict = findings.verdict
    losses = findings.losses
    goal = findings.setup.goal
    baselines = [candidate for candidate in losses.candidates if candidate.is_baseline]
    if verdict.comparison:
        mentioned = (verdict.comparison.challenger, verdict.comparison.reference)
        baselines = [baseline for baseline in baselines if baseline not in mentioned]
    if baselines:
        scores = [_with_score(losses, goal, baseline) for baseline in baselines]
        yield f"For comparison, {', and '.join(scores)}."

    if losses.networks and verdict.winner != MEAN_BASELINE:
        network = leading_network(losses, verdict)
        if matching := smallest_matching_linear(losses, network):
            yield f"PCA needs {_counted(matching.k, 'component')} to match {_title(goal, network)}."
        else:
            largest_k = max(linear.k for linear in losses.linear)
            yield (
                f"PCA does not match {_title(goal, network)} at any K that was tried, up to "
                f"{largest_k}."
            )
    if goal.network_model and findings.planner.external:
        names = ", ".join(findings.planner.external)
        yield f"{names} cannot take hidden cells, and had no part in this."


def _remarks_on_k(findings: Findings) -> Iterator[str]:
    verdict = findings.verdict
    losses = findings.losses
    goal = findings.setup.goal
    k = verdict.recommended.k
    tried = losses.of_model(verdict.recommended.model)
    if not goal.has_best_k:
        tried = [candidate for candidate in tried if candidate.k in findings.ks]
    best = losses.best(tried)

    if findings.ks and k not in findings.ks:
        yield f"That does not hold at any K of --k, so K={k} is recommended from outside it."
    if not is_as_good(losses, goal, verdict.recommended, best):
        yield f"A K outside --k does better: {_with_score(losses, goal, best)}."
    elif not verdict.is_compact:
        ks_tried = ", ".join(str(candidate.k) for candidate in sorted(tried))
        yield f"K={k} is the smallest that is as good as the best. Tried: {ks_tried}."
    if goal.network_model and verdict.outcome is Outcome.NETWORK:
        yield from _shorter_code_that_wins(findings)

    schema = findings.setup.dataset.schema
    if schema.levels and k >= len(schema.columns):
        yield (
            f"That is no fewer numbers than the {len(schema.columns)} columns, whose categories "
            f"make {len(schema.feature_names)} features. Pass --k for a shorter code."
        )
    if findings.k_is_at_edge:
        yield (
            f"K={k} is at the edge of what was tried: it is the largest. Pass a larger --k to "
            "look further."
        )


def _shorter_code_that_wins(findings: Findings) -> Iterator[str]:
    losses = findings.losses
    recommended = findings.verdict.recommended
    best_linear = losses.best(losses.linear)
    for network in sorted(losses.of_model(recommended.model)):
        is_shorter = network.k < recommended.k
        if is_shorter and compare_pair(losses, network, best_linear).gain_is_significant:
            score = _with_score(losses, findings.setup.goal, network)
            yield f"A shorter code beats PCA too: {score}."
            return


def _method(findings: Findings) -> str:
    n_rows = findings.losses.n_rows_scored(findings.verdict.recommended)
    n_folds = len(findings.setup.folds)
    repeats = f"{n_folds} folds" if n_folds > 1 else _counted(findings.n_repeats, "seed")
    return (
        f"{findings.setup.goal.description} Intervals are 95%, from {n_rows:,} rows and {repeats}."
    )


def reconstruction_tables(findings: Findings) -> dict[str, pd.DataFrame]:
    """By caption: the errors of the models of ``--models``, and the time that encoding takes."""
    setup = findings.setup
    split = setup.folds[0].scored_split
    rows = findings.results_table[findings.results_table.split == split]
    if rows.empty:
        return {}
    errors = tables.over_seeds(rows)
    seconds = {result.fit.model: result.seconds_per_row for result in findings.requested_results}
    times = [_time_per_thousand(seconds[model]) for model in rows.model.unique()]
    time_row = pd.DataFrame([["to encode 1,000 rows", *times]], columns=errors.columns)

    units = "the data's own" if setup.scale == "none" else "standardized"
    caption = f"Reconstruction error on {tables.SPLITS[split]} rows: MSE in {units} units"
    if rows.seed.nunique() > 1:
        caption += ", with the standard deviation over seeds"
        if len(setup.folds) > 1:
            caption += ", each on its own fold"
    return {f"{caption}.": pd.concat([errors, time_row])}


def _time_per_thousand(seconds_per_row: float) -> str:
    milliseconds = 1e6 * seconds_per_row
    return f"{milliseconds:,.0f} ms" if milliseconds > 10 else f"{milliseconds:.1f} ms"


def next_command(findings: Findings, out: Path) -> tuple[str, str]:
    """A sentence on what the model's file holds, and the command that applies it."""
    setup = findings.setup
    file = out / results_folder.MODEL
    if findings.saved_model is not findings.recommended_model:
        contents = f"{file} holds PCA, since only our own models can be saved."
    elif findings.verdict.outcome is Outcome.DO_NOT_REDUCE or not setup.has_held_out_rows:
        model, k = findings.verdict.recommended
        contents = f"If you must reduce, {file} holds `{model}` at K={k}."
    else:
        rows = "the training rows" if setup.dataset.n_test_rows else "all rows"
        contents = f"{file} holds that model, refitted on {rows}."

    words = ["pca2vae", "encode", str(file), str(setup.dataset.source or "DATA")]
    reading = findings.planner.settings.reading
    for flag in READING_FLAGS:
        if flag in reading:
            words += [f"--{flag}", str(reading[flag])]
    if reading.get("transpose"):
        words.append("--transpose")
    return f"{contents} To apply it:", shlex.join([*words, "--out", "codes.csv"])


def _title(goal: Goal, candidate: Candidate) -> str:
    if candidate == MEAN_BASELINE:
        return goal.mean_baseline_title
    if candidate.is_baseline:
        return candidate.model
    return f"`{candidate.model}` at K={candidate.k}"


def _with_score(losses: CrossValidationLosses, goal: Goal, candidate: Candidate) -> str:
    return f"{_title(goal, candidate)} has {goal.to_score(losses.mean_loss(candidate)):#.3g}"


def _useful_gain(comparison: PairedComparison) -> str:
    return f"{min(comparison.min_effect_size, 1):.0%}"


def _percent(share: float) -> str:
    """With one decimal under 10%."""
    if abs(share) >= 0.1:
        return f"{share:.0%}"
    return f"{round(100 * share, 1):zg}%"  # z turns -0 into 0


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def _capitalized(text: str) -> str:
    """Unlike ``str.capitalize``, this leaves "AUC" as it is."""
    return text[:1].upper() + text[1:]
