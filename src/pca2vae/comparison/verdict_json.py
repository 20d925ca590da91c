"""The contents of verdict.json. Its keys are part of the public interface."""

import math
from typing import Any

from pca2vae.comparison import summary
from pca2vae.comparison.candidates import MEAN_BASELINE
from pca2vae.comparison.cautions import collect_warnings
from pca2vae.comparison.choosing_k import smallest_matching_linear
from pca2vae.comparison.findings import Findings
from pca2vae.comparison.paired_comparison import PairedComparison
from pca2vae.comparison.rules import leading_network


def verdict_record(findings: Findings) -> dict[str, Any]:
    """The verdict, the figures behind it, and the words that were printed."""
    setup = findings.setup
    verdict = findings.verdict
    record: dict[str, Any] = {
        "verdict": verdict.outcome.value,
        "model": verdict.recommended.model,
        "k": verdict.recommended.k,
        "goal": setup.goal.name,
        "scale": setup.scale,
        "protocol": setup.cv.protocol,
        "splits": setup.cv.n_folds,
        "transforms": {
            setup.dataset.schema.columns[column]: name for column, name in setup.transforms.items()
        },
        "neighbours_kept": findings.finished_refit.neighbours_kept,
        "summary": summary.summarize(findings).sentences,
        "warnings": collect_warnings(findings),
        "notes": setup.notes,
    }
    if verdict.recommended in findings.losses.candidates:
        record |= _scores(findings)
    if verdict.comparison:
        record["contest"] = _comparison_record(verdict.comparison)
    return record


def _scores(findings: Findings) -> dict[str, Any]:
    losses = findings.losses
    verdict = findings.verdict
    goal = findings.setup.goal

    ks_tried: dict[str, list[int]] = {}
    for candidate in sorted(losses.candidates):
        if not candidate.is_baseline:
            ks_tried.setdefault(candidate.model, []).append(candidate.k)
    matching = None
    if losses.networks:
        matching = smallest_matching_linear(losses, leading_network(losses, verdict))

    loss = losses.mean_loss(verdict.recommended)
    return {
        "winner": verdict.winner.model,
        "measure": goal.measure,
        "score": goal.to_score(loss),
        "error": loss,
        "baseline_error": losses.mean_loss(MEAN_BASELINE),
        "rows_scored": losses.n_rows_scored(verdict.recommended),
        "tried": ks_tried,
        "k_at_edge": findings.k_is_at_edge,
        "pca_components_to_match": matching.k if matching else None,
    }


def _comparison_record(comparison: PairedComparison) -> dict[str, Any]:
    return {
        "contender": comparison.challenger,
        "rival": comparison.reference,
        "gain": _finite_or_none(comparison.gain),
        "low": _finite_or_none(comparison.low),
        "high": _finite_or_none(comparison.high),
        "matters": _finite_or_none(comparison.min_effect_size),
    }


def _finite_or_none(value: float) -> float | None:
    """JSON has no infinity."""
    return value if math.isfinite(value) else None
