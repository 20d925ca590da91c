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
from pca2vae.plots.plot_data import PlotData
from pca2vae.plots.tables import SPLITS
from pca2vae.report.numbers import significant_lists
from pca2vae.report.rows import Rows, list_outliers, table_state
from pca2vae.report.sheets import image_state
from pca2vae.support.files import write_text

TEMPLATES = Path(__file__).parent / "templates"

MAX_PAGE_BYTES = 9_900_000  # under 10 MB, so that a page can be sent by mail
MAX_IMAGE_SIDE = 64  # pixels
SHRINK_MARGIN = 0.9  # shrink a little more than is estimated, so that few attempts are needed
MIN_ROWS = 2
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
    curves: pd.DataFrame  # model, k, value and margin. A baseline has no K, and has 0 in k
    # The tables that the conclusion rests on, by caption, and the paragraphs that follow them.
    scores: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    reasons: Sequence[str] = ()
    held_out_note: str = ""  # which of the images the models were scored on, if not all
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    usage: tuple[str, str] | None = None  # how to use the model: a sentence and a command
    chosen: tuple[str, int] | None = None  # the recommended model and K
    components: tuple[Any, ...] | None = None  # the tables of a ``ComponentSummary``


def curves_of(results: pd.DataFrame) -> pd.DataFrame:
    """``PageText.curves`` for the reconstruction error, with 95% margins over the seeds."""
    summary = over_k(results)
    return summary.assign(value=summary.mse, margin=(summary.ci_high - summary.mse).fillna(0))


def write(
    path: Path, text: PageText, results: pd.DataFrame, data: PlotData, table: Rows | None = None
) -> None:
    """Write the page for a table, or for images if ``table`` is None.

    A page that would be too large is made again, with fewer rows and smaller images.
    """
    required_rows = table.outliers if table else data.pairs
    n_rows = len(data.rows)
    image_side = MAX_IMAGE_SIDE
    while True:
        kept = np.union1d(subsample(len(data.rows), n_rows), required_rows)
        html = _render(text, results, data, table, kept, image_side)
        size = len(html.encode(errors="backslashreplace"))
        is_smallest = n_rows == MIN_ROWS and image_side == 1
        if size <= MAX_PAGE_BYTES or is_smallest:
            break
        # The size grows with the number of rows, and with the square of an image's side.
        factor = SHRINK_MARGIN * (MAX_PAGE_BYTES / size) ** 0.5
        n_rows = max(MIN_ROWS, int(n_rows * factor**2))
        image_side = max(1, int(image_side * factor))
    write_text(path, html)


def _render(
    text: PageText,
    results: pd.DataFrame,
    data: PlotData,
    table: Rows | None,
    kept: np.ndarray,
    image_side: int,
) -> str:
    """The HTML of a page that holds the rows ``kept`` of ``data``."""
    labels = None if data.labels is None else data.labels[kept]
    legend, groups = label_groups(labels, len(kept))
    state = table_state(data, table, kept) if table else image_state(data, kept, image_side)
    state |= {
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
        split=SPLITS[data.split],
        legend=legend,
        model_title=names.title,
        first_k_index=_first_k_index(data.ks, text.chosen),
        outliers=list_outliers(data, table, kept) if table else [],
        components=_summarize_components(*text.components) if text.components else None,
        first_fits=first_fits.to_dict("records"),
    )


def _curves_state(curves: pd.DataFrame) -> list[dict[Any, Any]]:
    """Each model's curve, without any score that is not finite."""
    finite = curves[np.isfinite(curves.value)].fillna({"margin": 0})
    return [
        _model_state(model) | curve[["k", "value", "margin"]].to_dict("list")
        for model, curve in finite.groupby("model", sort=False)
    ]


def _svg_path(marker: str) -> str:
    """The outline of one of matplotlib's markers, so that the page and the figures agree."""
    style = MarkerStyle(marker)
    to_pixels = Affine2D().scale(MARKER_SIZE, -MARKER_SIZE)  # in SVG, y points down
    corners = style.get_path().to_polygons(style.get_transform() + to_pixels)[0]
    return "M" + "L".join(f"{x:.1f},{y:.1f}" for x, y in np.asarray(corners)) + "Z"


def _model_state(model: Any) -> dict[Any, Any]:
    return {"name": model, "title": names.title(model), "colour": names.model_style(model)["color"]}


def _first_k_index(ks: list[int], chosen: tuple[str, int] | None) -> int:
    """Where the slider starts: at the K nearest to the chosen one on a logarithmic scale."""
    if not chosen:
        return 0
    _, chosen_k = chosen
    return int(np.abs(np.log(np.array(ks) / chosen_k)).argmin())


def _maps_state(data: PlotData, kept: np.ndarray) -> dict[str, Any]:
    """Each fit's map of the codes and its errors, under the key "MODEL/K"."""
    return {
        f"{model}/{k}": {
            "points": significant_lists(fit.points[kept].T),
            "range": significant_lists(fit.bounds),
            "errors": significant_lists(fit.errors[kept]),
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
