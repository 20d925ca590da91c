"""Writing a comparison's findings into its folder: the model, tables, figures and the page."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from pca2vae.apply.explain import ComponentSummary, explain_components
from pca2vae.comparison import results_folder, summary
from pca2vae.comparison.cautions import collect_warnings
from pca2vae.comparison.cross_validation import candidate_of
from pca2vae.comparison.findings import Findings, fitted_model
from pca2vae.comparison.outlier_search import OutlierScores
from pca2vae.comparison.page_rows import plot_data_with_outliers
from pca2vae.comparison.summary_tables import Table, reconstruction_table
from pca2vae.comparison.verdict_json import verdict_record
from pca2vae.data.prepared import Prepared
from pca2vae.experiments import results
from pca2vae.experiments.previews import Preview
from pca2vae.experiments.runner import FitRunner
from pca2vae.io import writing
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.plots import figures, style
from pca2vae.plots.plot_data import PlotData, make_plot_data
from pca2vae.report import page
from pca2vae.report.rows import Rows
from pca2vae.support.files import to_json, write_text

ModelsToShow = dict[tuple[str, int], ScaledModel]  # by model and K

#: Which images a fold holds out, for each protocol of ``Folds``.
HELD_OUT_IMAGES = {
    "random": "were chosen at random",
    "group": "are those of some groups that were chosen at random",
    "time": "are later than the training images",
    "given": "are those of the test data",
}


def write_report(
    findings: Findings,
    get_outlier_scores: Callable[[], OutlierScores | None],
    out: Path,
    runner: FitRunner,
) -> None:
    """Write every file but those of models/. The page comes last, and marks a finished run.

    ``get_outlier_scores`` is called on a worker, so it may compute the scores or wait for them.
    """
    # These rows hold the scores that decided the verdict. The others hold reconstruction errors.
    is_trial = findings.results_table.split == "verdict"
    errors = findings.results_table[~is_trial]
    findings.finished_refit.saved_model.save(out / results_folder.MODEL)
    results.write_csv(out / results.RESULTS, errors)
    results.write_csv(out / results_folder.TRIALS, findings.results_table[is_trial])
    write_text(out / results_folder.VERDICT, to_json(verdict_record(findings), indent=2) + "\n")

    # These two take most of the time, so they run side by side where there are two cores.
    wait_for_components = runner.call(lambda: _write_components(findings, out))
    wait_for_plots = runner.call(lambda: _write_plots(findings, get_outlier_scores(), errors, out))
    plot_data, table_rows = wait_for_plots()
    components = wait_for_components()

    has_images = bool(findings.setup.dataset.schema.image_shape)  # whose page lists no loadings
    text = _page_text(findings, errors, None if has_images else components, out)
    page.write(out / results_folder.PAGE, text, findings.results_table, plot_data, table_rows)


def _write_plots(
    findings: Findings, outlier_scores: OutlierScores | None, errors: pd.DataFrame, out: Path
) -> tuple[PlotData, Rows | None]:
    """Draw the figures of the models. Returns what the page plots and, for a table, its rows."""
    data = _rows_to_show(findings)
    requested = _requested_models(findings, data)
    recommended: ModelsToShow = {
        findings.verdict.recommended: ScaledModel(findings.finished_refit.saved_model, data)
    }
    if outlier_scores is None:  # as for images
        plot_data = make_plot_data(requested or recommended)
        table_rows = None
    else:
        others = {key: model for key, model in requested.items() if key not in recommended}
        models = recommended | others
        dataset = findings.setup.dataset
        plot_data, table_rows = plot_data_with_outliers(dataset, outlier_scores, models)

    if requested:
        _write_figures({key: Preview.of(model) for key, model in requested.items()}, errors, out)
    return plot_data, table_rows


def _rows_to_show(findings: Findings) -> Prepared:
    """All rows of a table, or the images that the models on the page were scored on."""
    standardized = findings.setup.standardized
    if not findings.setup.dataset.schema.image_shape:
        return standardized.all_rows
    if findings.requested_results:
        return standardized.fold(0)
    return standardized.refit_rows  # the only model is the refit, which held out no fold


def _write_components(findings: Findings, out: Path) -> ComponentSummary:
    """What each number of the recommended model's code stands for."""
    setup = findings.setup
    model = findings.finished_refit.saved_model
    components = explain_components(ScaledModel(model, setup.for_verdict.refit_rows))
    figure = figures.components(
        components.loadings, components.variance, components.columns, setup.dataset.schema
    )
    style.save(figure, out / "components.png")
    writing.write_csv(out / "components.csv", components.loadings.reset_index())
    writing.write_csv(out / "variance.csv", components.variance.reset_index())
    writing.write_csv(out / "columns.csv", components.columns.reset_index())
    return components


def _requested_models(findings: Findings, data: Prepared) -> ModelsToShow:
    """The first seed's fit of each model of ``--models`` at each K."""
    models: ModelsToShow = {}
    for result in findings.requested_results:
        candidate = candidate_of(result.fit)
        if candidate not in models and (result.model or result.fit.file):
            models[candidate] = ScaledModel(fitted_model(result), data)
    return models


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
    findings: Findings, errors: pd.DataFrame, components: ComponentSummary | None, out: Path
) -> page.PageText:
    setup = findings.setup
    source = setup.dataset.source
    name = source.resolve().name if source else "these data"
    component_tables = None
    if components:
        component_tables = (components.loadings, components.variance, components.columns)
    words = summary.summarize(findings)
    return page.PageText(
        heading=f"Is a network worth it on {name}?",
        conclusion=words.advice,
        scores=_by_caption(words.table),
        reasons=words.reasons,
        tables=_by_caption(reconstruction_table(findings)),
        held_out_note=_describe_first_fold(findings),
        error_units="the data's own units" if setup.scale == "none" else "standardized units",
        command=findings.command,
        notes=setup.notes,
        warnings=collect_warnings(findings),
        usage=summary.next_command(findings, out),
        chosen=findings.verdict.recommended,
        measure=setup.goal.measure if setup.has_held_out_rows else style.MSE,
        curves=_score_curves(findings) if setup.has_held_out_rows else page.curves_of(errors),
        components=component_tables,
    )


def _by_caption(table: Table | None) -> dict[str, pd.DataFrame]:
    return {table.caption: table.cells} if table else {}


def _describe_first_fold(findings: Findings) -> str:
    """How many images the first fold holds out, and how they were chosen."""
    setup = findings.setup
    # If no model of --models was fitted, the page shows the refit, which has seen every image.
    if not setup.has_held_out_rows or not findings.requested_results:
        return ""
    _, held_out = setup.cv.splits[0]
    return (
        f"The maps show only images that the models were not fitted to: {len(held_out):,} of the "
        f"{len(setup.dataset.values):,}, which {HELD_OUT_IMAGES[setup.cv.protocol]}."
    )


def _score_curves(findings: Findings) -> pd.DataFrame:
    """Each candidate's score under the goal, with half the width of its interval."""
    rows = []
    for candidate in sorted(findings.losses.candidates, key=lambda candidate: candidate.k):
        estimate = findings.losses.estimate(candidate)
        score = findings.setup.goal.to_score(estimate.mean)
        margin = estimate.margin()
        if np.isinf(margin):  # it has no ends, so the page draws no bar
            margin = 0
        rows.append((candidate.model, candidate.k, score, margin))
    return pd.DataFrame(rows, columns=["model", "k", "value", "margin"])
