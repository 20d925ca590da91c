"""report.html: one file that opens offline."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from pca2vae.evaluation.exhibits import MOST_ROWS, Exhibition
from pca2vae.report import style
from pca2vae.report.explorer import explorer
from pca2vae.report.figures import SPLITS, over_k
from pca2vae.support.files import write_text

LARGEST_SIDE = 64  # pixels
EXPLORER_BYTES = 9_000_000  # with Plotly's 5 MB, the page stays under 15 MB
LISTED = 15  # the worst columns and rows of a table


def write(
    path: Path,
    *,
    heading: str,
    conclusion: Sequence[str],
    tables: Mapping[str, pd.DataFrame],
    rows: pd.DataFrame,
    shown: Exhibition,
    command: str,
    notes: Sequence[str] = (),
) -> None:
    models, ks = shown.models, shown.ks
    state = {
        "models": [
            {"name": name, "title": style.title(name), "colour": style.look(name)["color"]}
            for name in models
        ],
        "ks": ks,
        "palette": style.PALETTE,
        "curves": [
            {
                "model": model,
                "split": SPLITS[split],
                "k": own.k.tolist(),
                "mse": own.mse.tolist(),
                "spread": own.mse_std.fillna(0).tolist(),
            }
            for (model, split), own in over_k(rows).groupby(["model", "split"], sort=False)
        ],
        **_explorer_that_fits(shown),
    }
    misfits = {} if shown.layout.image_shape else _misfits(shown)
    templates = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=templates, autoescape=True, undefined=StrictUndefined)
    html = environment.get_template("page.html.jinja").render(
        heading=heading,
        conclusion=conclusion,
        tables=tables,
        state=state,
        split=SPLITS[shown.split],
        misfits=misfits,
        most_rows=MOST_ROWS,
        command=command,
        notes=notes,
        settings=rows.drop_duplicates("model").to_dict("records"),
        seeds=sorted(set(rows.seed)),
        plotly=get_plotlyjs(),
    )
    write_text(path, html)


def _explorer_that_fits(shown: Exhibition) -> dict[str, Any]:
    samples, side = len(shown.names), LARGEST_SIDE
    while (size := len(json.dumps(built := explorer(shown, samples, side)))) > EXPLORER_BYTES:
        if side == 1:
            break
        shrink = 0.9 * (EXPLORER_BYTES / size) ** 0.5
        samples, side = max(12, int(samples * shrink**2)), max(1, int(side * shrink))
    return built


def _misfits(shown: Exhibition) -> dict[int, Any]:
    """For each K, the columns and the rows with the largest error, a number for each model."""
    result, spread = {}, shown.originals.var(axis=0).clip(min=1e-300)
    for k in shown.ks:
        fits = [shown.fits[model, k] for model in shown.models]
        columns = [np.square(own.rebuilt - shown.originals).mean(axis=0) / spread for own in fits]
        result[k] = {
            "column": _worst(shown.layout.columns, np.stack(columns, axis=1)),
            "row": _worst(shown.names.tolist(), np.stack([own.errors for own in fits], axis=1)),
        }
    return result


def _worst(names: Sequence[str], errors: np.ndarray) -> list[tuple[str, list[float]]]:
    order = np.argsort(-errors.mean(axis=1), kind="stable")[:LISTED]
    return [(names[index], errors[index].tolist()) for index in order]
