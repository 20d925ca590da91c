"""Writing a comparison's findings: its tables, its figures and its page."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pca2vae.apply.explain import explain_components
from pca2vae.apply.outlier_scores import outlier_scores
from pca2vae.comparison import folder
from pca2vae.comparison.findings import Findings
from pca2vae.experiments import results
from pca2vae.io import writing
from pca2vae.io.rows import original_cell
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.storage import load
from pca2vae.plots import figures, style
from pca2vae.plots.plot_data import PlotData, make_plot_data
from pca2vae.report import page
from pca2vae.report.rows import Rows
from pca2vae.support.files import to_json, write_text

STRANGEST = 15
WIDEST = 1000  # columns of a row on the page


def write(found: Findings, out: Path) -> None:
    ground, chosen = found.search.ground, found.verdict.chosen
    schema, data = ground.dataset.schema, ground.splits[0]
    found.saved.save(out / folder.MODEL)
    judged = found.results.split == "verdict"
    errors = found.results[~judged]
    results.write_csv(out / results.RESULTS, errors)
    results.write_csv(out / folder.TRIALS, found.results[judged])
    write_text(out / folder.VERDICT, to_json(found.record(), indent=2) + "\n")
    explained = explain_components(ScaledModel(found.saved, ground.final))
    for name, table in {
        "components": explained.loadings,
        "variance": explained.variance,
        "columns": explained.columns,
    }.items():
        writing.csv(out / f"{name}.csv", table.reset_index())
    style.save(
        figures.components(explained.loadings, explained.variance, explained.columns, schema),
        out / "components.png",
    )

    # Images are shown where they were held out. A table's rows come from the whole file.
    seen = data if schema.image_shape else ground.whole
    firsts = {o.fit.key[:2]: o for o in reversed(found.outcomes) if o.model or o.fit.file}
    asked = {
        key: ScaledModel(o.model or load(str(o.fit.file)), seen)
        for key in dict.fromkeys(o.fit.key[:2] for o in found.outcomes)
        if (o := firsts.get(key))
    }
    final = {chosen: ScaledModel(found.saved, seen)}  # first, and in place of a fold's model
    scaled_models = asked if schema.image_shape and asked else final | asked | final
    shown, rows = (
        (make_plot_data(scaled_models), None)
        if schema.image_shape
        else _with_rows(found, scaled_models)
    )
    if asked:
        own = replace(shown, fits={key: shown.fits[key] for key in asked})
        style.save(figures.errors(errors), out / "errors.png")
        style.save(figures.codes(own, [min(own.ks, key=lambda k: (k == 1, k))]), out / "codes.png")
        if any(fit.history for fit in own.fits.values()):
            style.save(figures.losses(own), out / "losses.png")
        if schema.image_shape:
            style.save(
                figures.reconstructions(own, errors[errors.split == data.scored_split]),
                out / "reconstructions.png",
            )
    name = ground.dataset.source.resolve().name if ground.dataset.source else "these data"
    story = page.PageText(
        heading=f"Is a network worth it on {name}?",
        conclusion=found.sentences,
        tables=found.tables(),
        command=found.command,
        notes=ground.notes,
        warnings=found.warnings,
        applying=found.applying(out),
        chosen=chosen,
        measure=ground.goal.measure if found.search.evidence.losses else style.MSE,
        curves=_curves(found) if found.search.evidence.losses else page.curves_of(errors),
        components=None
        if schema.image_shape
        else (explained.loadings, explained.variance, explained.columns),
    )
    page.write(out / folder.PAGE, story, found.results, shown, rows)


def _curves(found: Findings) -> pd.DataFrame:
    evidence, goal = found.search.evidence, found.search.ground.goal
    estimates = {
        key: evidence.estimate(key) for key in sorted(evidence.losses, key=lambda key: key[1])
    }
    rows = [(*key, goal.shown(own.mean), own.margin()) for key, own in estimates.items()]
    return pd.DataFrame(rows, columns=["model", "k", "value", "margin"]).replace(np.inf, 0)


def _with_rows(
    found: Findings, scaled_models: dict[tuple[str, int], ScaledModel]
) -> tuple[PlotData, Rows]:
    dataset = found.search.ground.dataset
    strange = outlier_scores(found.search.ground.whole, dataset.values)
    worst = np.argsort(-strange.scores, kind="stable")[:STRANGEST]
    shown = make_plot_data(scaled_models, worst.tolist())
    faults = strange.faults(shown.rows)
    surprise, expected = faults.surprise, np.full(faults.surprise.shape, np.nan)
    places, turns = np.nonzero(faults.columns >= 0)
    expected[places, faults.columns[places, turns]] = faults.expected[places, turns]
    # Of a very wide table, the columns in which the strangest rows are most surprising.
    ranks = np.nan_to_num(surprise[np.searchsorted(shown.rows, worst)]).max(axis=0)
    columns = np.sort(np.argsort(-ranks, kind="stable")[:WIDEST])
    return shown, Rows(
        [dataset.place(row) for row in shown.rows],
        columns,
        [[original_cell(dataset, row, at) for at in columns] for row in shown.rows],
        surprise[:, columns],
        expected[:, columns],
        strange.scores[shown.rows],
        np.searchsorted(shown.rows, worst),
    )
