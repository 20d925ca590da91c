"""report.html: one file that opens offline."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from pca2vae.data.split import subsample
from pca2vae.plots import names
from pca2vae.plots.figures import label_groups, over_k
from pca2vae.plots.plot_data import PlotData
from pca2vae.plots.tables import SPLITS
from pca2vae.report import rows, sheets
from pca2vae.report.rows import Rows
from pca2vae.support.files import write_text

LARGEST_SIDE = 64  # pixels
STATE_BYTES = 8_500_000  # with Plotly's 5 MB, the page stays under 15 MB
COMPONENTS, CARRIED, WORST = 10, 4, 8  # listed: components, columns of each, and worst columns


@dataclass(frozen=True)
class PageText:
    """What the page says, beside what it lets the reader explore."""

    heading: str
    conclusion: Sequence[str]  # the first is the headline, and `this` is code
    tables: Mapping[str, pd.DataFrame]  # by caption
    command: str
    measure: str
    curves: pd.DataFrame  # model, k, value and margin. A rival that has no K has 0
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    applying: tuple[str, str] | None = None  # a sentence, and a command
    link: tuple[str, str] | None = None  # its text, and its address
    chosen: tuple[str, int] | None = None
    components: tuple[pd.DataFrame, ...] | None = None  # loadings, variance, errors by column


def curves_of(results: pd.DataFrame) -> pd.DataFrame:
    summary = over_k(results)
    return summary.assign(value=summary.mse, margin=(summary.ci_high - summary.mse).fillna(0))


def write(
    path: Path, story: PageText, results: pd.DataFrame, shown: PlotData, table: Rows | None = None
) -> None:
    kept, state = _state_that_fits(shown, table)
    labels = None if shown.labels is None else shown.labels[kept]
    legend, groups = label_groups(labels, len(kept))
    wanted = story.chosen[1] if story.chosen else shown.ks[0]
    state |= {
        "models": [{"name": name, **_look(name)} for name in shown.models],
        "ks": shown.ks,
        "chosen": story.chosen,
        "labels": None if labels is None else labels.tolist(),
        "groups": groups.tolist(),
        "palette": names.PALETTE,
        "measure": story.measure,
        "curves": [
            {"name": model, **_look(model), **own[["k", "value", "margin"]].to_dict("list")}
            for model, own in story.curves.groupby("model", sort=False)
        ],
    }
    folder = FileSystemLoader(Path(__file__).parent / "templates")
    environment = Environment(loader=folder, autoescape=True, undefined=StrictUndefined)
    html = environment.get_template("table.html.jinja" if table else "images.html.jinja").render(
        story=story,
        state=state,
        shown=shown,
        split=SPLITS[shown.split],
        legend=legend,
        opening=int(np.abs(np.log(np.array(shown.ks) / wanted)).argmin()),
        strangest=rows.strangest(shown, table, kept) if table else [],
        components=_components(*story.components) if story.components else None,
        settings=results.dropna(subset="settings").drop_duplicates("model").to_dict("records"),
        plotly=get_plotlyjs(),
    )
    write_text(path, html)


def _look(model: Any) -> dict[str, str]:
    return {"title": names.title(model), "colour": names.look(model)["color"]}


def _state_that_fits(shown: PlotData, table: Rows | None) -> tuple[np.ndarray, dict[str, Any]]:
    """With fewer rows and smaller pictures, if need be."""
    count, side = len(shown.rows), LARGEST_SIDE
    while True:
        kept = np.union1d(
            subsample(len(shown.rows), count), table.strangest if table else shown.pairs
        )
        state = rows.state(shown, table, kept) if table else sheets.state(shown, kept, side)
        state["fits"] = {
            f"{model}/{k}": {
                "points": _rounded(fit.points[kept].T),
                "range": _rounded(fit.bounds),
                "errors": _rounded(fit.errors[kept]),
            }
            for (model, k), fit in shown.fits.items()
        }
        if (size := len(json.dumps(state))) <= STATE_BYTES or side == 1:
            return kept, state
        shrink = 0.9 * (STATE_BYTES / size) ** 0.5
        count, side = max(2, int(count * shrink**2)), max(1, int(side * shrink))


def _components(
    loadings: pd.DataFrame, variance: pd.DataFrame, columns: pd.DataFrame
) -> dict[str, Any]:
    def carried(own: pd.Series) -> list[tuple[Any, float]]:
        return list(own.iloc[np.argsort(-own.abs().to_numpy(), kind="stable")[:CARRIED]].items())

    shares = variance.variance_explained[:COMPONENTS]
    return {
        "first": [(name, share, carried(loadings[name])) for name, share in shares.items()],
        "count": len(variance),
        "total": variance.cumulative.iloc[-1],
        "worst": list(columns.variance_explained.dropna().nsmallest(WORST).items()),
    }


def _rounded(values: np.ndarray) -> list[Any]:
    return np.vectorize(lambda value: float(f"{value:.4g}"))(np.nan_to_num(values)).tolist()
