"""Writing report.html, a single file that opens offline.

The templates render the text and the tables. What the reader can explore is embedded as JSON,
which is called the state, and is drawn by the scripts beside the templates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from pca2vae.data.split import subsample
from pca2vae.plots import names
from pca2vae.plots.figures import over_k
from pca2vae.plots.labels import label_groups
from pca2vae.plots.plot_data import FitKey, PlotData
from pca2vae.report.numbers import significant_lists
from pca2vae.report.rows import Rankings, Table, table_state
from pca2vae.report.sheets import image_state
from pca2vae.support.files import write_text

TEMPLATES = Path(__file__).parent / "templates"

MAX_PAGE_BYTES = 9_900_000  # under 10 MB, so that a page can be sent by mail
MAX_IMAGE_SIDE = 64  # pixels
SHRINK_MARGIN = 0.9  # shrink a little more than is estimated, so that few attempts are needed
MAX_ATTEMPTS = 8
MARKER_SIZE = 6  # pixels

# As much of a model's components as can be read at a glance.
MAX_COMPONENTS = 10
LOADINGS_PER_COMPONENT = 4
LOADINGS_PER_FACTOR = 8
MAX_WORST_COLUMNS = 8


@dataclass(frozen=True)
class PageText:
    """The text, the tables and the curves of a page."""

    heading: str
    conclusion: Sequence[str]  # paragraphs, the headline first
    tables: Mapping[str, pd.DataFrame]  # by caption. They follow the curves
    command: str  # the one that made the page
    measure: str  # the name of what the curves show
    curves: pd.DataFrame  # model, title, k, value and margin. A baseline has 0 in k
    # The tables that the conclusion rests on, by caption, and the paragraphs that follow them.
    scores: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    reasons: Sequence[str] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    usage: tuple[str, str] | None = None  # how to use the model: a sentence and a command
    chosen: FitKey | None = None  # the recommended model
    saved: FitKey | None = None  # that of model.safetensors, which is nearly always the same
    components: tuple[Any, ...] | None = None  # the tables of a ``ComponentSummary``


def curves_of(results: pd.DataFrame) -> pd.DataFrame:
    """``PageText.curves`` for the reconstruction error, with 95% margins over the seeds."""
    summary = over_k(results)
    margin = (summary.ci_high - summary.mse).fillna(0)
    return summary.assign(title=summary.model.map(names.title), value=summary.mse, margin=margin)


def write(
    path: Path,
    text: PageText,
    results: pd.DataFrame,
    data: PlotData,
    rankings: Rankings | None = None,
    table: Table | None = None,
) -> None:
    """Write the page for a table, or for images if ``table`` is None.

    A page that would be too large is made again, with fewer of a table's rows or smaller images.
    """
    share = 1.0
    for _ in range(MAX_ATTEMPTS):
        html = _render(text, results, data, rankings, table, share)
        size = len(html.encode(errors="backslashreplace"))
        if size <= MAX_PAGE_BYTES:
            break
        share *= SHRINK_MARGIN * MAX_PAGE_BYTES / size
    write_text(path, html)


def _render(
    text: PageText,
    results: pd.DataFrame,
    data: PlotData,
    rankings: Rankings | None,
    table: Table | None,
    share: float,
) -> str:
    """The HTML of a page that holds this share of a table's rows, or of each image's pixels."""
    kept = np.arange(len(data.rows))
    if table and rankings:
        is_ranked = np.isin(data.rows, [*rankings.outliers.index, *rankings.errors.index])
        kept = np.union1d(subsample(len(kept), int(share * len(kept))), kept[is_ranked])
        state = table_state(data, table, kept)
    else:
        side = min(MAX_IMAGE_SIDE, max(data.originals.shape[1:3]))
        state = image_state(data, max(1, int(side * share**0.5)))

    labels = None if data.labels is None else data.labels[kept]
    legend, groups = label_groups(labels, len(kept))
    state |= {
        "names": data.names[kept].tolist(),
        "fits": _maps_state(data, kept),
        "models": [_model_state(name) for name in data.models],
        "ks": data.ks,
        "chosen": text.chosen,
        "labels": None if labels is None else labels.tolist(),
        "groups": groups.tolist(),
        "palette": names.PALETTE,
        "markers": [_svg_path(marker) for marker in names.MARKERS],
        "curves": _curves_state(text.curves),
    }
    first_fits = results.dropna(subset="settings").drop_duplicates("model")

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # with no spaces
    template = environment.get_template("table.html.jinja" if table else "images.html.jinja")
    return template.render(
        text=text,
        state=state,
        data=data,
        legend=legend,
        model_title=names.title,
        first_k_index=_first_k_index(data.ks, text.chosen),
        rankings=rankings,
        sample_of={row: sample for sample, row in enumerate(data.rows[kept])},
        components=_summarize_components(*text.components) if text.components else None,
        first_fits=first_fits.to_dict("records"),
    )


def _curves_state(curves: pd.DataFrame) -> list[dict[Any, Any]]:
    """Each model's curve, without any score that is not finite."""
    finite = curves[np.isfinite(curves.value)].fillna({"margin": 0})
    return [
        _model_state(model) | {"title": title} | curve[["k", "value", "margin"]].to_dict("list")
        for (model, title), curve in finite.groupby(["model", "title"], sort=False)
    ]


def _svg_path(marker: str) -> str:
    """The outline of one of matplotlib's markers, so that the page and the figures agree."""
    style = MarkerStyle(marker)
    to_pixels = Affine2D().scale(MARKER_SIZE, -MARKER_SIZE)  # in SVG, y points down
    corners = style.get_path().to_polygons(style.get_transform() + to_pixels)[0]
    return "M" + "L".join(f"{x:.1f},{y:.1f}" for x, y in np.asarray(corners)) + "Z"


def _model_state(model: Any) -> dict[Any, Any]:
    return {"name": model, "title": names.title(model), "colour": names.model_style(model)["color"]}


def _first_k_index(ks: list[int], chosen: FitKey | None) -> int:
    """Where the slider starts: at the K nearest to the chosen one on a logarithmic scale."""
    if not chosen:
        return 0
    _, chosen_k = chosen
    return int(np.abs(np.log(np.array(ks) / chosen_k)).argmin())


def _maps_state(data: PlotData, kept: np.ndarray) -> dict[str, Any]:
    """Each fit's map of the codes, its errors and its held-out rows, under the key "MODEL/K"."""
    return {
        f"{model}/{k}": {
            "points": significant_lists(fit.points[kept].T),
            "range": significant_lists(fit.bounds),
            "errors": significant_lists(fit.errors[kept]),
            "heldOut": np.flatnonzero(data.is_held_out[model, k][kept]).tolist(),
        }
        for (model, k), fit in data.fits.items()
    }


def _summarize_components(
    loadings: pd.DataFrame, variance: pd.DataFrame, columns: pd.DataFrame, rotated: pd.DataFrame
) -> dict[str, Any]:
    """The first components and factors with their largest loadings, and what the code lacks."""
    shares = variance.variance_explained[:MAX_COMPONENTS]
    explained = columns.variance_explained[~columns.kept].dropna()
    factors = rotated.columns.drop("leads_on")
    leading = {name: rotated[name][rotated.leads_on == name] for name in factors[:MAX_COMPONENTS]}
    return {
        "first": [
            (name, share, _largest_loadings(loadings[name])) for name, share in shares.items()
        ],
        "count": len(variance),
        "total": variance.cumulative.iloc[-1],
        "worst_columns": list(explained.nsmallest(MAX_WORST_COLUMNS).items()),
        "kept": list(columns.index[columns.kept]),
        # Each factor's name, its strongest leading columns, and how many more it has.
        "factors": [
            (name, list(led.iloc[:LOADINGS_PER_FACTOR].items()), len(led) - LOADINGS_PER_FACTOR)
            for name, led in leading.items()
        ],
        "factor_count": len(factors),
    }


def _largest_loadings(component: pd.Series) -> list[tuple[Any, float]]:
    """Pairs of feature and loading, the largest in absolute value first."""
    order = np.argsort(-component.abs().to_numpy(), kind="stable")
    return list(component.iloc[order[:LOADINGS_PER_COMPONENT]].items())
