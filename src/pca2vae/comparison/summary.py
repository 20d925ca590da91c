"""The verdict in words, for the terminal, a notebook and the page.

It is written for someone who has not read the manual: it gives each model the one name that the
figures use, has numbers for the recommended K alone, and mentions no flag that was not given.
"""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.apply.explain import N_NEIGHBOURS
from pca2vae.comparison import results_folder
from pca2vae.comparison.findings import Findings
from pca2vae.comparison.interval import (
    MIN_GAIN,
    MIN_GAIN_OF_BASELINE,
    PairedComparison,
    compare_pair,
)
from pca2vae.comparison.losses import MEAN_BASELINE, Candidate
from pca2vae.comparison.rules import MAX_COLUMNS_TO_KEEP_FROM, Outcome
from pca2vae.data.transforms import TRANSFORMS
from pca2vae.errors import counted, quoted_list
from pca2vae.io.image_file import Size
from pca2vae.plots import names, tables
from pca2vae.support.shell import join_command

#: What a model is, if its name does not say.
MEANINGS = {
    "ppca": "PCA with a noise level for each column",
    "pca_augmented": "PCA on shifted and turned copies of the images",
    "ae": "an autoencoder",
    "vae": "a variational autoencoder",
    "best": "an autoencoder that starts as PCA",
}
#: Each verdict's headline, and how the advice after it begins.
HEADLINES = {
    Outcome.NETWORK: ("a network is worth it", "Use"),
    Outcome.PCA: ("PCA is enough", "Use"),
    Outcome.UNDECIDED: ("undecided", "For now, use"),
    Outcome.DO_NOT_REDUCE: ("do not reduce", "If you must have a code, use"),
}
NO_HELD_OUT_ROWS = (
    "No recommendation: no rows were held out, and training error favours whichever model "
    "memorises most. Run again without --holdout 0."
)

# Advice on the rows that would decide is given between these multiples of the rows that there are.
MIN_MORE_ROWS = 1.5
MAX_MORE_ROWS = 100
SMALLEST_DISTANCE = 0.01  # of a gain from the useful one, in that estimate

Tables = dict[str, pd.DataFrame]  # cells of text, by their caption


class Summary(NamedTuple):
    """The verdict and what to use, the scores that decided it, the reasons, and any warnings."""

    advice: Sequence[str]
    scores: Tables
    reasons: Sequence[str]
    warnings: Sequence[str]

    def as_text(self) -> str:
        """For a terminal."""
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        paragraphs = ["\n".join(self.advice)]
        for caption, cells in self.scores.items():
            align = ["left", *("right" for _ in cells.columns[1:])]
            table = cells.to_markdown(index=False, disable_numparse=True, colalign=align)
            paragraphs += [caption, table]
        paragraphs += ["\n".join(self.reasons), "\n".join(warnings)]
        return "\n\n".join(filter(None, paragraphs))

    def as_html(self) -> str:
        """For a notebook."""
        headline, *advice = map(escape, self.advice)
        parts = [f"<strong>{headline}</strong>", *advice]
        for caption, cells in self.scores.items():
            parts += [escape(caption), cells.to_html(index=False)]
        parts += map(escape, [*self.reasons, *(f"Warning: {each}" for each in self.warnings)])
        return "".join(f"<p>{part}</p>" for part in parts)


def summarize(findings: Findings) -> Summary:
    """Put the findings into words."""
    if not findings.setup.has_held_out_rows:
        return Summary([NO_HELD_OUT_ROWS], {}, [], findings.warnings)
    reasons = [_reason(findings), *_remarks(findings)]
    return Summary(list(_advice(findings)), _score_table(findings), reasons, findings.warnings)


def _describe(findings: Findings, model: str) -> str:
    if model == MEAN_BASELINE.model:
        return findings.setup.goal.mean_baseline_title
    if model == "masked":
        return "a network that is trained to predict missing values"
    return f"{names.title(model)} ({MEANINGS[model]})" if model in MEANINGS else names.title(model)


def _linear(findings: Findings) -> str:
    return names.title(findings.setup.goal.linear_model)


def _advice(findings: Findings) -> Iterator[str]:
    verdict = findings.verdict
    model, k = verdict.recommended
    transforms = findings.setup.for_verdict.transforms
    headline, use = HEADLINES[verdict.outcome]
    if verdict.outcome is Outcome.PCA and transforms:
        headline += " once these columns are transformed"
    elif verdict.outcome is Outcome.UNDECIDED and model in findings.planner.external:
        headline, use = "neither PCA nor our own models", "Use"
    elif verdict.outcome is Outcome.UNDECIDED and not findings.planner.network_names:
        headline += ". No network was tried"
    if verdict.outcome is Outcome.UNDECIDED and not findings.rules.is_a_reduction(verdict):
        use = "For now, do not reduce. If you must have a code, use"
    yield f"Recommendation: {headline}."
    numbers = counted(k, "number")
    yield f"{use} {_describe(findings, model)}, and keep {numbers} for each row (K={k})."

    for name, transform in TRANSFORMS.items():
        if columns := findings.column_names(c for c in transforms if transforms[c] == name):
            yield f"The model first takes {transform.description} of: {quoted_list(columns)}."
    n_columns = findings.setup.dataset.values.shape[1]
    if kept := findings.column_names(verdict.kept):
        yield (
            "Beside the code, keep as they are the columns that the others cannot predict "
            f"({len(kept)} of {n_columns}): {quoted_list(kept, MAX_COLUMNS_TO_KEEP_FROM)}."
        )
    if left_out := findings.column_names(verdict.left_out):
        yield (
            f"The code leaves out {len(left_out):,} of the {n_columns:,} columns, of which it "
            f"predicts almost nothing: {quoted_list(left_out)}."
        )


def _reason(findings: Findings) -> str:
    verdict = findings.verdict
    goal = findings.setup.goal
    contest = verdict.comparison
    mean = goal.mean_baseline_title
    if verdict.outcome is Outcome.DO_NOT_REDUCE:
        return _why_not_to_reduce(findings)
    if contest is None:
        beats = f"The score of {names.title(verdict.recommended.model)} beats that of {mean}."
        return "No network finished its training." if findings.planner.network_names else beats
    if verdict.recommended.model in findings.planner.external:
        return f"{verdict.recommended.model} beats the best of our own models, at 95% confidence."

    error = "error" if goal.loss_is_squared_error else f"error (1 - {goal.measure})"
    if verdict.outcome is Outcome.NETWORK:
        return _why_a_network(findings, error)
    useful = f"{MIN_GAIN:.0%}"
    if contest.useful_gain > MIN_GAIN:  # the linear model has left little to gain
        useful = f"{MIN_GAIN_OF_BASELINE:.1%} of the error of {mean}"
    if verdict.outcome is Outcome.UNDECIDED:
        gain = f"a network lowers the {error} by {useful} or more"
        question = f"any reduction beats {mean}" if contest.reference == MEAN_BASELINE else gain
        return _why_undecided(findings, contest, question)
    terms = "With each model at the K that suits it best"
    if not goal.has_best_k:
        terms = "Against PCA with one more component"
    return (
        f"{terms}, a network lowers the {error} by less than {useful}, at 95% confidence. That is "
        "too little to be worth it."
    )


def _why_not_to_reduce(findings: Findings) -> str:
    verdict = findings.verdict
    if verdict.winning_baseline is None:
        size = counted(verdict.recommended.k + len(verdict.kept), "number")
        n_columns = findings.setup.dataset.values.shape[1]
        code = "The code and the kept columns are" if verdict.kept else "The code is"
        return f"{code} {size} for each row, which is no fewer than the {n_columns} columns."
    title = _describe(findings, verdict.winning_baseline.model)
    if verdict.winning_baseline != MEAN_BASELINE:
        return f"{title.capitalize()} wins: no reduction is surely as good."
    if findings.setup.goal.has_best_k:
        useful = f"{MIN_GAIN:.0%}"
        return f"No reduction lowers the error of {title} by {useful} or more, at 95% confidence."
    return (
        "K directions chosen at random would reconstruct the rows about as well as PCA does. So "
        "the rows are noise, whatever a network makes of them."
    )


def _why_a_network(findings: Findings, error: str) -> str:
    goal = findings.setup.goal
    network = findings.verdict.recommended
    same_k = compare_pair(findings.losses, network, Candidate(goal.linear_model, network.k))
    sentence = f"The network's {error} is {same_k.gain:.0%} lower than that of {_linear(findings)}"
    if findings.setup.for_verdict.transforms:
        sentence += " after the transform"
    if same_k.low > 0:
        sentence += f" (95% interval: {same_k.low:.0%} to {same_k.high:.0%})"
    if goal.has_best_k:
        return f"{sentence}, and {_linear(findings)} does not catch up at any K that was tried."
    return f"{sentence}, and one more component does not let PCA catch up."


def _why_undecided(findings: Findings, contest: PairedComparison, question: str) -> str:
    scored = [each for each in findings.fit_results if each.fit.goal or not each.fit.with_metrics]
    if any(result.truncated or result.failure for result in scored):
        return "Some fits failed or were cut short, so a network may do better than it did here."
    if findings.setup.cv.is_subsampled:
        return "No network won on the sample, but one may do better with all the training rows."
    # An interval narrows with the square root of the number of rows.
    distance = max(contest.useful_gain - contest.gain, SMALLEST_DISTANCE)
    factor = ((contest.high - contest.gain) / distance) ** 2
    if contest.gain >= contest.useful_gain:
        factor = ((contest.gain - contest.low) / contest.gain) ** 2
    doubt = f"These rows cannot tell whether {question}."
    if factor >= MAX_MORE_ROWS:
        return f"{doubt} It would take far more rows."
    n_rows = float(f"{max(MIN_MORE_ROWS, factor) * len(findings.setup.dataset.values):.2g}")
    return f"{doubt} About {n_rows:,.0f} rows could."


def _remarks(findings: Findings) -> Iterator[str]:
    schema = findings.setup.dataset.schema
    if findings.advises_a_reduction:
        yield from _remarks_on_k(findings)
        named = {*findings.verdict.kept, *findings.verdict.left_out}
        if weak := findings.column_names(c for c in findings.weakly_held if c not in named):
            yield f"The code holds less than half of the variance of: {quoted_list(weak)}."
        if findings.neighbours_kept is not None:
            yield (
                f"Of each row's {N_NEIGHBOURS} nearest neighbours, {findings.neighbours_kept:.0%} "
                f"are still among its {N_NEIGHBOURS} nearest after the reduction."
            )
    if findings.setup.goal.network_model and findings.planner.external:
        others = ", ".join(findings.planner.external)
        yield f"{others} cannot predict missing values, and so had no part in the verdict."
    # The flag and the argument give a size in opposite orders, so a mix-up should show.
    if schema.image_shape and schema.resize and schema.image_shape[0] != schema.image_shape[1]:
        yield f"The images were resized to {Size(*schema.image_shape[:2]).describe()}."


def _remarks_on_k(findings: Findings) -> Iterator[str]:
    rules = findings.rules
    verdict = findings.verdict
    recommended = verdict.recommended
    if recommended in rules.losses.linear and rules.has_compact_network(recommended):
        yield "If a short code matters most: a network does as well with half the numbers."
    elif verdict.outcome is Outcome.PCA:
        same_k = [network for network in rules.losses.networks if network.k == recommended.k]
        contests = [compare_pair(rules.losses, network, recommended) for network in same_k]
        if any(contest.gain >= contest.useful_gain for contest in contests):
            linear = _linear(findings)
            yield f"At this K the network is ahead, but {linear} catches up at a larger one."
    if given_ks := findings.planner.settings.ks:
        if recommended.k not in given_ks:
            yield "The verdict holds at no K of --k, so this K is from outside it."
        elif verdict.best.k not in given_ks and not rules.is_as_good(recommended, verdict.best):
            yield "A K outside --k does better. Run without --k to find it."
    if findings.k_is_at_edge:
        yield "This K is at the edge of those to choose from, so a larger one may do better."


def _score_table(findings: Findings) -> Tables:
    """The baselines, the linear model and the network, all at the recommended K."""
    losses = findings.losses
    goal = findings.setup.goal
    verdict = findings.verdict
    k = verdict.recommended.k
    after = " after the transform" if findings.setup.for_verdict.transforms else ""
    # A goal with models of its own has no other baseline that is worth a line unless it wins.
    others = [
        c for c in losses.other_baselines if c == verdict.winning_baseline or not goal.network_model
    ]
    shown = [MEAN_BASELINE, *others, Candidate(goal.linear_model, k)]
    if losses.networks:
        shown.append(Candidate(findings.rules.leading_network(verdict).model, k))

    is_reduced = findings.rules.is_a_reduction(verdict)
    rows = []
    for candidate in dict.fromkeys([*shown, verdict.recommended]):
        title = _describe(findings, candidate.model)
        if goal.network_model and candidate.k:
            title = names.title(candidate.model) + after
        elif candidate in losses.networks:
            title = f"network: {title}"
        if candidate == verdict.winner != MEAN_BASELINE and (is_reduced or not candidate.k):
            title += " (recommended)"
        if candidate in losses.by_row:  # a fit may have failed
            rows.append([title, f"{goal.to_score(losses.mean_loss(candidate)):#.3g}"])
    caption = goal.description
    if goal.loss_is_squared_error:
        units = "the transformed columns' standardized" if after else _units(findings)
        caption += f" The error is the mean squared error, in {units} units."
    return {caption: pd.DataFrame(rows, columns=[f"model, at K={k}", goal.measure])}


def reconstruction_table(findings: Findings) -> Tables:
    """The errors of the models of ``--models`` at each K, and the time that encoding takes."""
    split = "test" if findings.setup.has_held_out_rows else "train"
    rows = findings.results_table.query(f"split == '{split}'")
    if rows.empty:
        return {}
    errors = tables.over_seeds(rows)
    seconds = {result.fit.model: result.seconds_per_row for result in findings.requested_results}
    milliseconds = [1e6 * seconds[model] for model in rows.model.unique()]
    times = [f"{time:,.0f} ms" if time > 10 else f"{time:.1f} ms" for time in milliseconds]
    time_row = pd.DataFrame([["to encode 1,000 rows", *times]], columns=errors.columns)

    heading = "Reconstruction errors of all the models, at each K."
    if findings.setup.goal.has_best_k:
        heading = "Reconstruction errors, which did not decide the verdict."
    n_fits = rows.seed.nunique()
    spread = f"± the standard deviation over {n_fits} fits" if n_fits > 1 else "in one fit"
    measure = f"Mean squared error on {tables.SPLITS[split]} rows, in {_units(findings)} units"
    legend = [f"{names.title(m)} is {MEANINGS[m]}." for m in rows.model.unique() if m in MEANINGS]
    return {" ".join([heading, f"{measure}, {spread}.", *legend]): pd.concat([errors, time_row])}


def _units(findings: Findings) -> str:
    return "the data's own" if findings.setup.standardized.scale == "none" else "standardized"


def next_command(findings: Findings, out: Path) -> tuple[str, str]:
    """A sentence on what the model's file holds, and the command that applies it."""
    setup = findings.setup
    file = out / results_folder.MODEL
    model, k = findings.verdict.recommended
    rows = "the training rows" if setup.dataset.n_test_rows else "all rows"
    contents = f"the recommended model, refitted on {rows}"
    if findings.saved_model is not findings.refit.model:
        contents = "PCA, since only our own models can be saved"
    elif not (findings.advises_a_reduction and setup.has_held_out_rows):
        contents = f"{_describe(findings, model)} at K={k}"

    reading = findings.planner.settings.reading
    words = ["pca2vae", "encode", str(file), str(setup.dataset.source or "DATA")]
    for flag in ("missing", "skip", "keep"):  # the model remembers the rest of how it was read
        if given := ",".join(map(str, np.atleast_1d(reading.get(flag, [])))):
            words += [f"--{flag}", given]
    return f"{file} holds {contents}. To apply it:", join_command([*words, "--out", "codes.csv"])
