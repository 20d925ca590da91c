"""Writing a comparison's findings into its folder: the model, tables, figures and the page."""

import math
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
from pca2vae.comparison.page_rows import plot_data_with_outliers
from pca2vae.experiments import results
from pca2vae.experiments.fits import FitResult
from pca2vae.experiments.previews import Preview
from pca2vae.experiments.runner import FitRunner
from pca2vae.io import writing
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.base import Model
from pca2vae.models.common.storage import load
from pca2vae.plots import figures, style
from pca2vae.plots.plot_data import PlotData, make_plot_data
from pca2vae.report import page
from pca2vae.report.rows import Rows
from pca2vae.support.files import to_json, write_text

Models = dict[tuple[str, int], ScaledModel]  # by model and K

#: Which images a fold holds out, for each protocol of ``Folds``.
HELD_OUT_IMAGES = {
    "random": "were chosen at random",
    "group": "are those of some groups that were chosen at random",
    "time": "are later than the training images",
    "given": "are those of the test data",
}


def write_report(
    findings: Findings, outlier_scores: OutlierScores | None, out: Path, runner: FitRunner
) -> None:
    """Write every file but those of models/. The page comes last, and marks a finished run."""
    table = findings.results_table
    is_trial = table.split == "verdict"  # the other rows hold reconstruction errors
    errors = table[~is_trial]
    findings.saved_model.save(out / results_folder.MODEL)
    results.write_csv(out / results.RESULTS, errors)
    results.write_csv(out / results_folder.TRIALS, table[is_trial])
    write_text(out / results_folder.VERDICT, to_json(verdict_record(findings), indent=2) + "\n")

    # These two take most of the time, so they run side by side where there are two cores.
    wait_for_components = runner.call(lambda: _write_components(findings, out))
    plot_data, rows = runner.call(lambda: _write_plots(findings, outlier_scores, errors, out))()
    text = _page_text(findings, errors, wait_for_components(), out)
    page.write(out / results_folder.PAGE, text, table, plot_data, rows)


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


def _write_plots(
    findings: Findings, outlier_scores: OutlierScores | None, errors: pd.DataFrame, out: Path
) -> tuple[PlotData, Rows | None]:
    """Draw the figures of the models. Returns what the page plots and, for a table, its rows."""
    dataset = findings.setup.dataset
    standardized = findings.setup.standardized
    first_seeds = [each for each in findings.requested_results if each.fit.seed == 0]
    if outlier_scores:
        data = standardized.all_rows
    else:  # the images that the models on the page were scored on
        data = standardized.fold(0) if first_seeds else standardized.refit_rows
    requested: Models = {
        (each.fit.model, each.fit.k): ModelOfFile(fitted_model(each), data, dataset=dataset)
        for each in first_seeds
        if each.fit.with_metrics
    }
    if requested:
        _write_figures({key: Preview.of(model) for key, model in requested.items()}, errors, out)

    saved_model = ModelOfFile(findings.saved_model, data, dataset=dataset)
    saved: Models = {findings.verdict.recommended: saved_model}
    if outlier_scores is None:
        return make_plot_data(requested or saved), None
    return plot_data_with_outliers(dataset, outlier_scores, saved | requested | saved)


def _write_figures(previews: figures.Previews, errors: pd.DataFrame, out: Path) -> None:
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
    held_out_note = ""
    # If no model of --models was fitted, the page shows the refit, which has seen every image.
    if setup.has_held_out_rows and findings.requested_results:
        held_out_note = (
            "The maps show only images that the models were not fitted to: "
            f"{len(setup.cv.splits[0][1]):,} of the {len(setup.dataset.values):,}, which "
            f"{HELD_OUT_IMAGES[setup.cv.protocol]}."
        )
    return page.PageText(
        heading=f"Is a network worth it on {source.resolve().name if source else 'these data'}?",
        conclusion=words.advice,
        scores=words.scores,
        reasons=words.reasons,
        warnings=words.warnings,
        tables=summary.reconstruction_table(findings),
        held_out_note=held_out_note,
        command=findings.planner.settings.command,
        notes=setup.dataset.notes + setup.notes,
        usage=summary.next_command(findings, out),
        chosen=findings.verdict.recommended,
        measure=setup.goal.measure if setup.has_held_out_rows else style.MSE,
        curves=_score_curves(findings) if setup.has_held_out_rows else page.curves_of(errors),
        components=None if setup.dataset.schema.image_shape else components,
    )


def _score_curves(findings: Findings) -> pd.DataFrame:
    """Each candidate's score under the goal, with half the width of its interval."""
    losses = findings.losses
    rows = []
    for candidate in sorted(losses.by_row, key=lambda candidate: candidate.k):
        estimate = estimate_mean(losses, losses.table(candidate))
        margin = estimate.margin() if math.isfinite(estimate.margin()) else 0  # then it has no bar
        rows.append((*candidate, findings.setup.goal.to_score(estimate.mean), margin))
    return pd.DataFrame(rows, columns=["model", "k", "value", "margin"])
