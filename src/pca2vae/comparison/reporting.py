"""Writing a comparison's findings into its folder: the model, tables, figures and the page."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pca2vae.apply.explain import ComponentSummary, explain_components
from pca2vae.apply.saved_model import ModelOfFile
from pca2vae.comparison import results_folder, summary
from pca2vae.comparison.findings import Findings
from pca2vae.comparison.interval import estimate_mean
from pca2vae.comparison.losses import MEAN_BASELINE
from pca2vae.comparison.outlier_search import OutlierScores
from pca2vae.comparison.page_rows import choose_rows
from pca2vae.experiments import results
from pca2vae.experiments.fits import FitResult
from pca2vae.experiments.previews import Preview
from pca2vae.experiments.runner import FitRunner
from pca2vae.io import writing
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.base import Model
from pca2vae.models.common.storage import load
from pca2vae.plots import figures, names, style
from pca2vae.plots.plot_data import FitKey, PlotData
from pca2vae.report import page
from pca2vae.report.rows import Rankings, Table
from pca2vae.support.files import to_json, write_text


def write_report(
    findings: Findings, outlier_scores: OutlierScores, out: Path, runner: FitRunner
) -> None:
    """Write every file but those of models/. The page comes last, and marks a finished run."""
    table = findings.results_table
    is_trial = table.split == "verdict"  # the other rows hold reconstruction errors
    errors = table[~is_trial]
    findings.saved_model.save(out / results_folder.MODEL)
    results.write_csv(out / results.RESULTS, errors)
    results.write_csv(out / results_folder.TRIALS, table[is_trial])
    write_text(out / results_folder.VERDICT, to_json(verdict_record(findings), indent=2) + "\n")

    # These take most of the time, so the first runs beside the others where there are two cores.
    wait_for_components = runner.call(lambda: _write_components(findings, out))
    runner.call(lambda: _write_figures(findings, errors, out))()
    rows = runner.call(lambda: _page_rows(findings, outlier_scores))()
    text = _page_text(findings, errors, wait_for_components(), out)
    page.write(out / results_folder.PAGE, text, table, *rows)


def fitted_model(result: FitResult) -> Model:
    """A fit's model, from memory or from its file."""
    return result.model or load(str(result.fit.file))


def verdict_record(findings: Findings) -> dict[str, Any]:
    """The contents of verdict.json. Its keys are part of the public interface."""
    setup = findings.setup
    verdict = findings.verdict
    losses = findings.losses
    words = summary.summarize(findings)
    transforms = setup.for_verdict.transforms
    record: dict[str, Any] = {
        "verdict": verdict.outcome.value,
        **verdict.recommended._asdict(),  # model and k
        "kept": findings.column_names(verdict.kept),
        "left_out": findings.column_names(verdict.left_out),
        "goal": setup.goal.name,
        "scale": setup.standardized.scale,
        "protocol": setup.cv.protocol,
        "splits": setup.cv.n_folds,
        "transforms": {setup.dataset.schema.columns[c]: name for c, name in transforms.items()},
        "neighbours_kept": findings.neighbours_kept,
        "summary": [*words.advice, *words.reasons],
        "warnings": words.warnings,
        "notes": setup.dataset.notes + setup.notes,
    }
    if not setup.has_held_out_rows:
        return record

    loss = estimate_mean(losses, losses.table(verdict.recommended))
    models = sorted({model for model, k in losses.by_row if k > 0})
    match = None
    if losses.networks:
        match = findings.rules.smallest_linear_match(findings.rules.leading_network(verdict))
    record |= {
        "winner": verdict.winner.model,
        "measure": setup.goal.measure,
        "score": setup.goal.to_score(loss.mean),
        "error": loss.mean,
        "baseline_error": losses.mean_loss(MEAN_BASELINE),
        "rows_scored": loss.n_rows,
        "tried": {model: sorted(k for _, k in losses.of_model(model)) for model in models},
        "k_at_edge": findings.k_is_at_edge,
        "pca_components_to_match": match.k if match else None,
    }
    if verdict.comparison:
        contender, rival, *gains = verdict.comparison
        finite = [gain if math.isfinite(gain) else None for gain in gains]  # JSON has no infinity
        keys = ["contender", "rival", "gain", "low", "high", "matters"]
        record["contest"] = dict(zip(keys, [contender, rival, *finite], strict=True))
    return record


def _write_components(findings: Findings, out: Path) -> ComponentSummary:
    """What each number of the saved model's code stands for."""
    data = findings.refit.data
    parts = explain_components(ScaledModel(findings.saved_model, data))
    figure = figures.components(parts.loadings, parts.variance, parts.columns, data.schema)
    style.save(figure, out / "components.png")
    for name, table in zip(results_folder.TABLES, parts, strict=True):
        if table is not None:
            writing.write_csv(out / name, table.reset_index())
    return parts


def _first_seeds(findings: Findings) -> dict[FitKey, Model]:
    """The models of ``--models`` that can decode, as they were fitted to the first fold."""
    return {
        (each.fit.model, each.fit.k): fitted_model(each)
        for each in findings.requested_results
        if each.fit.seed == 0 and each.fit.with_metrics
    }


def _saved_key(findings: Findings) -> FitKey:
    """The recommended model, unless the linear one was saved in place of another library's."""
    if findings.saved_model is findings.refit.model:
        return findings.verdict.recommended
    return findings.setup.goal.linear_model, findings.saved_model.n_components_


def _page_rows(
    findings: Findings, outlier_scores: OutlierScores
) -> tuple[PlotData, Rankings, Table | None]:
    """Run the models on the rows of the page, each as `pca2vae reconstruct` would."""
    setup = findings.setup
    on_file = partial(ModelOfFile, data=setup.standardized.all_rows, dataset=setup.dataset)
    saved = on_file(findings.saved_model)
    mapped = {key: on_file(model) for key, model in _first_seeds(findings).items()}
    training_rows = dict.fromkeys(mapped, setup.cv.splits[0][0])
    # Images are compared by eye, which would flatter a model that has seen them all.
    if not (mapped and setup.dataset.schema.image_shape):
        key = _saved_key(findings)
        mapped = {key: saved} | mapped | {key: saved}  # it comes first, and replaces a namesake
        training_rows[key] = setup.cv.refit_rows
    return choose_rows(saved, outlier_scores, mapped, training_rows)


def _write_figures(findings: Findings, errors: pd.DataFrame, out: Path) -> None:
    """Draw the models of ``--models``, on held-out images or on all the rows of a table."""
    models = _first_seeds(findings)
    if not models:
        return
    folds = findings.setup.standardized
    data = folds.fold(0) if folds.dataset.schema.image_shape else folds.all_rows
    previews = {key: Preview.of(ScaledModel(model, data)) for key, model in models.items()}
    style.save(figures.errors(errors), out / "errors.png")
    k_to_map = min((k for _, k in previews if k > 1), default=1)
    style.save(figures.codes(previews, [k_to_map]), out / "codes.png")
    if any(fit.history for fit in previews.values()):
        style.save(figures.losses(previews), out / "losses.png")
    first = next(iter(previews.values()))
    if first.has_images:
        figure = figures.reconstructions(previews, errors[errors.split == first.split])
        style.save(figure, out / "reconstructions.png")


def _page_text(
    findings: Findings, errors: pd.DataFrame, components: ComponentSummary, out: Path
) -> page.PageText:
    setup = findings.setup
    source = setup.dataset.source
    words = summary.summarize(findings)
    return page.PageText(
        heading=f"Is a network worth it on {source.resolve().name if source else 'these data'}?",
        conclusion=words.advice,
        scores=words.scores,
        reasons=words.reasons,
        warnings=words.warnings,
        tables=summary.reconstruction_table(findings),
        command=findings.planner.settings.command,
        notes=setup.dataset.notes + setup.notes,
        usage=summary.next_command(findings, out),
        chosen=findings.verdict.recommended,
        saved=_saved_key(findings),
        measure=setup.goal.measure if setup.has_held_out_rows else style.MSE,
        curves=_score_curves(findings) if setup.has_held_out_rows else page.curves_of(errors),
        components=None if setup.dataset.schema.image_shape else components,
    )


def _score_curves(findings: Findings) -> pd.DataFrame:
    """Each candidate's score under the goal, with half the width of its interval."""
    losses = findings.losses
    goal = findings.setup.goal
    edge = math.inf
    if findings.k_is_at_edge and not goal.has_best_k:  # elsewhere a larger K may be the rival
        edge = findings.verdict.recommended.k
    rows = []
    for candidate in sorted(losses.by_row, key=lambda candidate: candidate.k):
        model, k = candidate
        title = goal.mean_baseline_title if candidate == MEAN_BASELINE else names.title(model)
        # A K beyond the edge was not on offer. One is a baseline, which a network had to beat.
        if candidate == (goal.linear_model, edge + 1):
            title, k = f"{title} with one more component", 0
        estimate = estimate_mean(losses, losses.table(candidate))
        margin = estimate.margin() if math.isfinite(estimate.margin()) else 0  # then it has no bar
        rows.append((model, title, k, goal.to_score(estimate.mean), margin))
    curves = pd.DataFrame(rows, columns=["model", "title", "k", "value", "margin"])
    return curves[curves.k <= edge]
