"""The summary can be followed without the manual, whichever the verdict."""

import re
from dataclasses import replace

import numpy as np
import pytest
from known_tables import BRIEF_CONTEST, PCA_ONLY, linear_table

from pca2vae import compare
from pca2vae.comparison.losses import MEAN_BASELINE, Candidate, CrossValidationLosses
from pca2vae.comparison.rules import Rules
from pca2vae.comparison.summary import summarize

UNDEFINED_TERMS = ["hidden cells", "stretches", "error saved", "masked", "ppca", "`"]
N_ROWS = 200
ROW_NOISE = np.resize([1, -1], N_ROWS)

# The losses of the linear model and of the network, at K=2 and at K=5. The mean's is 1.
LOSSES_BY_HEADLINE = {
    "a network is worth it": ([0.5, 0.4], [0.2, 0.2]),
    "PCA is enough": ([0.5, 0.3], [0.3, 0.3]),
    "undecided": ([0.3, 0.3], [0.29 + 0.2 * ROW_NOISE, 0.3]),
    "do not reduce": ([1.0, 1.1], [1.0, 1.1]),
}


@pytest.fixture(scope="module")
def findings():
    values = linear_table(np.random.default_rng(0), N_ROWS)
    return compare(values, holdout=0.2, **BRIEF_CONTEST)._findings


def with_losses(findings, linear, network):
    """The findings that these losses would have given."""
    table = {MEAN_BASELINE: 1.0}
    for model, at_each_k in {"ppca": linear, "masked": network}.items():
        table |= {Candidate(model, k): loss for k, loss in zip([2, 5], at_each_k, strict=True)}
    rows = np.arange(N_ROWS)
    losses = CrossValidationLosses([(rows[:0], rows)], rows)
    for candidate, loss in table.items():
        losses.add(candidate, 0, np.broadcast_to(loss, N_ROWS))
    rules = Rules(losses, findings.setup.goal)
    return replace(findings, rules=rules, verdict=rules.decide())


def assert_is_plain(text, k):
    assert [term for term in UNDEFINED_TERMS if term in text] == []
    assert set(re.findall(r"K ?= ?(\d+)", text)) == {str(k)}
    assert re.findall(r"--[a-z]+|-\d+%", text) == []  # no flag, and no negative gain


@pytest.mark.parametrize("headline", LOSSES_BY_HEADLINE)
def test_each_verdict_comes_first_and_in_plain_words(findings, headline):
    findings = with_losses(findings, *LOSSES_BY_HEADLINE[headline])
    text = summarize(findings).as_text()
    assert text.startswith(f"Recommendation: {headline}.\n")
    assert_is_plain(text, findings.verdict.recommended.k)


def test_the_table_and_the_reason_are_at_the_recommended_k(findings):
    summary = summarize(with_losses(findings, *LOSSES_BY_HEADLINE["a network is worth it"]))
    (cells,) = summary.scores.values()
    assert cells.to_numpy().tolist() == [
        ["each column's mean", "1.00"],
        ["factor analysis", "0.500"],
        ["network (recommended)", "0.200"],
    ]
    assert "60% lower" in summary.reasons[0]


def test_a_compact_code_is_a_remark_under_the_verdict(findings):
    summary = summarize(with_losses(findings, *LOSSES_BY_HEADLINE["PCA is enough"]))
    assert "(K=5)" in summary.advice[1]
    assert "as well with half the numbers" in summary.reasons[1]


def test_without_a_network_it_says_that_there_was_no_contest(rng):
    result = compare(linear_table(rng, 100), **PCA_ONLY)
    assert result.verdict == "undecided"
    assert "No network was tried" in repr(result).splitlines()[0]
    assert_is_plain(repr(result), result.k)
