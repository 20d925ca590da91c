"""The verdict in words, for the terminal, a notebook and the page.

It is written for someone who has not read the manual: it names no model by its short name, gives
figures for the recommended K alone, and mentions no flag that was not given.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np

from pca2vae.comparison import results_folder
from pca2vae.comparison.candidates import MEAN_BASELINE, Candidate
from pca2vae.comparison.cautions import collect_warnings
from pca2vae.comparison.choosing_k import is_as_good
from pca2vae.comparison.findings import Findings
from pca2vae.comparison.goals import Goal
from pca2vae.comparison.neighbours import N_NEIGHBOURS
from pca2vae.comparison.paired_comparison import (
    MIN_GAIN,
    MIN_GAIN_OF_BASELINE,
    PairedComparison,
    compare_pair,
)
from pca2vae.comparison.rules import Outcome, has_compact_network
from pca2vae.comparison.summary_tables import Table, baseline_title, describe, score_table
from pca2vae.data.transforms import TRANSFORMS
from pca2vae.errors import quoted_list
from pca2vae.io.image_file import Size
from pca2vae.support.shell import join_command

# Advice on the rows that would decide is given between these multiples of the rows that there are.
MIN_MORE_ROWS = 1.5
MAX_MORE_ROWS = 100
READING_FLAGS = ("header", "sep", "decimal", "encoding", "sheet", "array", "missing")

NO_HELD_OUT_ROWS = (
    "No recommendation: no rows were held out, and training error favours whichever model "
    "memorises most. Run again without --holdout 0."
)


@dataclass(frozen=True)
class Summary:
    """The verdict and what to use, the scores that decided it, the reason, and any warnings."""

    advice: list[str]
    table: Table | None = None
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def sentences(self) -> list[str]:
        """All but the table and the warnings."""
        return [*self.advice, *self.reasons]

    def additions_to(self, earlier: "Summary") -> "Summary":
        """The reasons and the warnings that an earlier summary of the same verdict lacks."""
        return Summary(
            advice=[],
            reasons=[reason for reason in self.reasons if reason not in earlier.reasons],
            warnings=[warning for warning in self.warnings if warning not in earlier.warnings],
        )

    def as_text(self) -> str:
        """For a terminal."""
        paragraphs = [
            "\n".join(self.advice),
            self.table.as_text() if self.table else "",
            "\n".join(self.reasons),
            "\n".join(f"Warning: {warning}" for warning in self.warnings),
        ]
        return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)

    def as_html(self) -> str:
        """For a notebook."""
        headline, *advice = self.advice
        parts = [f"<p><strong>{escape(headline)}</strong></p>", *map(_paragraph, advice)]
        if self.table:
            parts += [_paragraph(self.table.caption), self.table.cells.to_html(index=False)]
        parts += map(_paragraph, self.reasons)
        parts += [_paragraph(f"Warning: {warning}") for warning in self.warnings]
        return "".join(parts)


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _size_of_images(findings: Findings) -> list[str]:
    """The flag and the argument give a size in opposite orders, so a mix-up should show."""
    schema = findings.setup.dataset.schema
    if not (schema.image_shape and schema.resize):
        return []
    size = Size(*schema.image_shape[:2])
    return [] if size.height == size.width else [f"The images were resized to {size.describe()}."]


def summarize(findings: Findings) -> Summary:
    """Put the findings into words."""
    warnings = collect_warnings(findings)
    if not findings.setup.has_held_out_rows:
        return Summary([NO_HELD_OUT_ROWS], warnings=warnings)
    reasons = [_reason(findings)]
    if findings.verdict.outcome is not Outcome.DO_NOT_REDUCE:
        reasons += _remarks(findings)
    reasons += _size_of_images(findings)
    return Summary(list(_advice(findings)), score_table(findings), reasons, warnings)


def _advice(findings: Findings) -> Iterator[str]:
    yield f"Recommendation: {_headline(findings)}"
    outcome = findings.verdict.outcome
    model, k = findings.verdict.recommended
    numbers = "1 number" if k == 1 else f"{k} numbers"
    use = "Use"
    if outcome is Outcome.DO_NOT_REDUCE:
        use = "If you must, use"
    elif _is_undecided(findings):
        use = "For now, use"
    yield f"{use} {describe(model)}, and keep {numbers} for each row (K={k})."
    yield from _transformed_columns(findings)


def _is_undecided(findings: Findings) -> bool:
    """Whether more evidence could change the advice. Another library's win is a decision."""
    verdict = findings.verdict
    is_external = verdict.recommended.model in findings.planner.external
    return verdict.outcome is Outcome.UNDECIDED and not is_external


def _headline(findings: Findings) -> str:
    verdict = findings.verdict
    if verdict.outcome is Outcome.DO_NOT_REDUCE:
        return "do not reduce."
    if verdict.outcome is Outcome.NETWORK:
        return "a network is worth it."
    if verdict.outcome is Outcome.PCA:
        condition = " once these columns are transformed" if findings.setup.transforms else ""
        return f"PCA is enough{condition}."
    if not _is_undecided(findings):
        return "neither PCA nor our own models."
    if not findings.planner.network_names:
        return "undecided. No network was tried."
    return "undecided."


def _transformed_columns(findings: Findings) -> Iterator[str]:
    transforms = findings.setup.transforms
    names = findings.setup.dataset.schema.columns
    for name, transform in TRANSFORMS.items():
        columns = [names[column] for column in transforms if transforms[column] == name]
        if columns:
            yield f"The model first takes {transform.description} of: {quoted_list(columns)}."


def _reason(findings: Findings) -> str:
    verdict = findings.verdict
    comparison = verdict.comparison
    if comparison is None:
        return _why_no_comparison(findings)
    if verdict.outcome is Outcome.DO_NOT_REDUCE:
        return _why_not_to_reduce(findings, comparison)
    if verdict.outcome is Outcome.NETWORK:
        return _why_a_network(findings)
    if verdict.outcome is Outcome.PCA:
        return (
            f"{_on_what_terms(findings)}, a network lowers the "
            f"{_error_in_words(findings.setup.goal)} by less than "
            f"{_useful_gain(findings, comparison)}, at 95% confidence. That is too little to be "
            "worth it."
        )
    if not _is_undecided(findings):
        return f"{verdict.recommended.model} beats the best of our own models, at 95% confidence."
    return _why_undecided(findings, comparison)


def _why_no_comparison(findings: Findings) -> str:
    if findings.planner.network_names:
        return "No network finished, so there is nothing to compare PCA with."
    return f"The linear model beats {baseline_title(findings, MEAN_BASELINE)}."


def _why_not_to_reduce(findings: Findings, comparison: PairedComparison) -> str:
    winner = findings.verdict.winner
    title = baseline_title(findings, winner)
    if winner != MEAN_BASELINE:
        return f"{title.capitalize()} wins: no reduction is surely as good."
    if not findings.setup.goal.has_best_k:
        return (
            "K directions chosen at random would reconstruct the rows about as well as PCA does. "
            "So the rows are noise, whatever a network makes of them."
        )
    return (
        f"No reduction lowers the error of {title} by {_useful_gain(findings, comparison)} or "
        "more, at 95% confidence."
    )


def _why_a_network(findings: Findings) -> str:
    goal = findings.setup.goal
    network = findings.verdict.recommended
    same_k = compare_pair(findings.losses, network, Candidate(goal.linear_model, network.k))
    sentence = (
        f"The network's {_error_in_words(goal)} is {same_k.gain:.0%} lower than the linear model's"
    )
    if findings.setup.transforms:
        sentence += " after the transform"
    if math.isfinite(same_k.low) and same_k.low > 0:
        sentence += f" (95% interval: {same_k.low:.0%} to {same_k.high:.0%})"
    if goal.has_best_k:
        return f"{sentence}, and the linear model does not catch up at any K that was tried."
    return f"{sentence}, and one more component does not let PCA catch up."


def _why_undecided(findings: Findings, comparison: PairedComparison) -> str:
    scored = [result for result in findings.fit_results if result.fit.counts_for_verdict]
    if any(result.truncated or result.failure for result in scored):
        return "Some fits failed or were cut short, so a network may do better than it did here."
    if findings.setup.cv.is_subsampled:
        return "No network won on the sample, but one may do better with all the training rows."

    if comparison.reference == MEAN_BASELINE:
        question = f"any reduction beats {baseline_title(findings, MEAN_BASELINE)}"
    else:
        error = _error_in_words(findings.setup.goal)
        question = f"a network lowers the {error} by {_useful_gain(findings, comparison)} or more"
    doubt = f"These rows cannot tell whether {question}."
    factor = max(MIN_MORE_ROWS, comparison.sample_size_factor)
    if factor >= MAX_MORE_ROWS:
        return f"{doubt} It would take far more rows."
    n_rows = float(f"{factor * len(findings.setup.dataset.values):.2g}")
    return f"{doubt} About {n_rows:,.0f} rows could."


def _on_what_terms(findings: Findings) -> str:
    if findings.setup.goal.has_best_k:
        return "With each model at the K that suits it best"
    return "Against PCA with one more component"


def _remarks(findings: Findings) -> Iterator[str]:
    goal = findings.setup.goal
    recommended = findings.verdict.recommended
    is_linear = recommended in findings.losses.linear
    if is_linear and goal.network_model and has_compact_network(findings.losses, goal, recommended):
        yield "If a short code matters most: a network does as well with half the numbers."
    elif is_linear and findings.verdict.outcome is Outcome.PCA and _network_leads(findings):
        yield "At this K the network is ahead, but the linear model catches up at a larger one."
    yield from _remarks_on_k(findings)
    neighbours_kept = findings.refit.neighbours_kept if findings.refit else None
    if neighbours_kept is not None:
        yield (
            f"Of each row's {N_NEIGHBOURS} nearest neighbours, {neighbours_kept:.0%} are "
            f"still among its {N_NEIGHBOURS} nearest after the reduction."
        )
    if goal.network_model and findings.planner.external:
        names = ", ".join(findings.planner.external)
        yield f"{names} cannot predict missing values, and so had no part in the verdict."


def _network_leads(findings: Findings) -> bool:
    """Whether the table shows a network ahead of the recommended model by a useful gain."""
    linear = findings.verdict.recommended
    same_k = [network for network in findings.losses.networks if network.k == linear.k]
    comparisons = [compare_pair(findings.losses, network, linear) for network in same_k]
    return any(comparison.gain >= comparison.min_effect_size for comparison in comparisons)


def _remarks_on_k(findings: Findings) -> Iterator[str]:
    losses = findings.losses
    goal = findings.setup.goal
    recommended = findings.verdict.recommended
    given_ks = findings.planner.settings.ks or []
    if given_ks and recommended.k not in given_ks:
        yield "The verdict holds at no K of --k, so this K is from outside it."
    elif given_ks and goal.has_best_k:
        best = losses.best(losses.of_model(recommended.model))
        if best.k not in given_ks and not is_as_good(losses, goal, recommended, best):
            yield "A K outside --k does better. Run without --k to find it."
    if findings.k_is_at_edge:
        yield "This K is at the edge of what was tried, so a larger one may do better."

    schema = findings.setup.dataset.schema
    if schema.levels and recommended.k >= len(schema.columns):
        yield (
            f"That is no fewer numbers than the {len(schema.columns)} columns, whose categories "
            f"make {len(schema.feature_names)} features."
        )


def _error_in_words(goal: Goal) -> str:
    return "error" if goal.loss_is_squared_error else f"error (1 - {goal.measure})"


def _useful_gain(findings: Findings, comparison: PairedComparison) -> str:
    if comparison.min_effect_size > MIN_GAIN:  # the linear model has left little to gain
        baseline = baseline_title(findings, MEAN_BASELINE)
        return f"{MIN_GAIN_OF_BASELINE:.1%} of the error of {baseline}"
    return f"{MIN_GAIN:.0%}"


def next_command(findings: Findings, out: Path) -> tuple[str, str]:
    """A sentence on what the model's file holds, and the command that applies it."""
    setup = findings.setup
    file = out / results_folder.MODEL
    refit = findings.finished_refit
    if refit.saved_model is not refit.recommended_model:
        contents = f"{file} holds PCA, since only our own models can be saved."
    elif findings.verdict.outcome is Outcome.DO_NOT_REDUCE or not setup.has_held_out_rows:
        model, k = findings.verdict.recommended
        contents = f"{file} holds {describe(model)} at K={k}."
    else:
        rows = "the training rows" if setup.dataset.n_test_rows else "all rows"
        contents = f"{file} holds the recommended model, refitted on {rows}."

    words = ["pca2vae", "encode", str(file), str(setup.dataset.source or "DATA")]
    reading = findings.planner.settings.reading
    for flag in READING_FLAGS:
        if flag in reading:
            words += [f"--{flag}", str(reading[flag])]
    for spelling in np.atleast_1d(reading.get("na_values", [])):
        words.append(f"--na-values={spelling}")
    if reading.get("transpose"):
        words.append("--transpose")
    return f"{contents} To apply it:", join_command([*words, "--out", "codes.csv"])
