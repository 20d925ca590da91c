"""report.html: one file that opens offline."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from pca2vae.evaluation.latent import MOST_ROWS, thinned
from pca2vae.files import write_text
from pca2vae.report import style
from pca2vae.report.explorer import LARGEST_SIDE, explorer
from pca2vae.report.figures import SPLITS, Fitted, axes_of, over_k

MOST_SAMPLES = 500
DECODED_CELLS = 2**25  # bounds the memory that large images take
EXPLORER_BYTES = 9_000_000  # with Plotly's 5 MB, the page stays under 15 MB
LISTED = 15  # the worst columns and rows of a table


def write(
    path: Path,
    *,
    heading: str,
    conclusion: Sequence[str],
    tables: Mapping[str, pd.DataFrame],
    rows: pd.DataFrame,
    fitted: Fitted,
    command: str,
    notes: Sequence[str] = (),
    row_errors: Mapping[tuple[str, int], np.ndarray] | None = None,
) -> None:
    """``row_errors`` gives each fit's error on the scored rows, which a table's page lists."""
    models, ks, data = axes_of(fitted)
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
        **_explorer_that_fits(fitted),
    }
    misfits = _misfits(fitted, row_errors) if row_errors and not data.layout.image_shape else {}
    templates = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=templates, autoescape=True, undefined=StrictUndefined)
    html = environment.get_template("page.html.jinja").render(
        heading=heading,
        conclusion=conclusion,
        tables=tables,
        state=state,
        split=SPLITS[data.scored],
        misfits=misfits,
        most_rows=MOST_ROWS,
        command=command,
        notes=notes,
        settings=rows.drop_duplicates("model").to_dict("records"),
        seeds=sorted(set(rows.seed)),
        plotly=get_plotlyjs(),
    )
    write_text(path, html)


def _explorer_that_fits(fitted: Fitted) -> dict[str, Any]:
    features = axes_of(fitted)[2].train.X.shape[1]
    samples, side = min(MOST_SAMPLES, max(12, DECODED_CELLS // features)), LARGEST_SIDE
    while (size := len(json.dumps(built := explorer(fitted, samples, side)))) > EXPLORER_BYTES:
        if side == 1:
            break
        shrink = 0.9 * (EXPLORER_BYTES / size) ** 0.5
        samples, side = max(12, int(samples * shrink**2)), max(1, int(side * shrink))
    return built


def _misfits(fitted: Fitted, row_errors: Mapping[tuple[str, int], np.ndarray]) -> dict[int, Any]:
    """For each K, the columns and the rows with the largest error, a number for each model."""
    models, ks, data = axes_of(fitted)
    part, result = data.parts[data.scored], {}
    X = part.X[thinned(len(part.X))]
    for k in ks:
        views = [fitted[model, k] for model in models]
        columns = [np.square(view.decode(view.encode(X)) - X).mean(axis=0) for view in views]
        result[k] = {
            "column": _worst(data.layout.columns, np.stack(columns, axis=1)),
            "row": _worst(part.names.tolist(), np.stack([row_errors[m, k] for m in models], 1)),
        }
    return result


def _worst(names: Sequence[str], errors: np.ndarray) -> list[tuple[str, list[float]]]:
    order = np.argsort(-errors.mean(axis=1), kind="stable")[:LISTED]
    return [(names[index], errors[index].tolist()) for index in order]
