"""The figures of the paper, for any data: codes, reconstructions, errors and losses."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pca2vae import results
from pca2vae.data.prepared import Prepared
from pca2vae.evaluation.latent import thinned
from pca2vae.evaluation.scores import Standardized
from pca2vae.report import style
from pca2vae.report.pictures import pictures, show

Fitted = Mapping[tuple[str, int], Standardized]  # by model and K

SPLITS = {"train": "training", "test": "held-out"}
MOST_LABELS = len(style.PALETTE) * len(style.MARKERS)
MOST_POINTS = 1000


def axes_of(fitted: Fitted) -> tuple[list[str], list[int], Prepared]:
    """The models, the values of K, and the data."""
    models = list(dict.fromkeys(model for model, _ in fitted))
    return models, sorted({k for _, k in fitted}), next(iter(fitted.values())).data


def label_groups(labels: np.ndarray | None, rows: int) -> tuple[list[str], np.ndarray]:
    """The labels and each row's place among them; none where there are too many to tell apart."""
    if labels is None or len(np.unique(labels)) > MOST_LABELS:
        return [], np.zeros(rows, dtype=int)
    names, groups = np.unique(labels, return_inverse=True)
    return names.tolist(), groups


def codes(fitted: Fitted) -> Figure:
    """Figure 9: a column per model and a row per K. Beyond K=3 it shows the first two units."""
    models, ks, data = axes_of(fitted)
    part = data.parts[data.scored]
    shown = thinned(len(part.X), MOST_POINTS)
    names, groups = label_groups(None if part.labels is None else part.labels[shown], len(shown))
    colours = len(style.PALETTE)
    looks: list[dict[str, Any]] = [
        {"color": style.PALETTE[n % colours], "marker": style.MARKERS[n // colours], "ls": ""}
        for n in range(groups.max() + 1)
    ]
    across = max(1, min(8, 90 // (max(map(len, names), default=0) + 3)))
    height = 2.4 * len(ks) + 0.16 * -(-len(names) // across)
    drawn = style.figure(height, max(style.WIDTH, 2.2 * len(models)))
    drawn.set_layout_engine("constrained", rect=(0, 0, 0.97, 1))  # room for a 3-D axis' label
    for (model, k), view in fitted.items():
        place = ks.index(k) * len(models) + models.index(model) + 1
        axes: Any = drawn.add_subplot(
            len(ks), len(models), place, projection="3d" if k == 3 else None
        )
        z = view.encode(part.X[shown])[:, : 3 if k == 3 else 2]
        if k == 1:
            z = np.column_stack([z, groups])
        for group, look in enumerate(looks):
            axes.plot(*z[groups == group].T, markersize=3, markeredgewidth=0, **look)
        axes.set_title(f"{style.title(model)}, K={k}" + (" (first two units)" if k > 3 else ""))
        axes.set(xlabel="z1", ylabel="z2" if k > 1 else "label")
        if k == 3:
            axes.set_zlabel("z3")
            axes.set_box_aspect(None, zoom=0.92)
            axes.tick_params(pad=-2, labelsize=6)
            axes.locator_params(nbins=4)
            for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
                axis.labelpad = -6
    if names:
        handles = [Line2D([], [], markersize=5, markeredgewidth=0, **look) for look in looks]
        tight: dict[str, Any] = {"handletextpad": 0, "columnspacing": 0.6, "fontsize": 7}
        drawn.legend(handles, names, loc="outside lower center", ncols=across, **tight)
    return drawn


def line(model: str, split: str | None = None) -> dict[str, Any]:
    """Training curves are dashed and hollow wherever held-out ones stand beside them."""
    faint = {"linestyle": "--", "markerfacecolor": "white"} if split == "train" else {}
    return style.look(model) | faint


def curves(axes: Axes, rows: pd.DataFrame, value: str) -> None:
    """``value`` over K: the mean over seeds, with bars of one deviation."""
    summary, both = over_k(rows, value), rows.split.nunique() > 1
    for (model, split), own in summary.groupby(["model", "split"], sort=False):
        label = style.title(model) + (f", {SPLITS[split]}" if both else "")
        spread = own[f"{value}_std"].fillna(0) if own.seeds.max() > 1 else None
        axes.errorbar(own.k, own[value], spread, label=label, **line(model, both and split))
    style.k_axis(axes, rows.k)


def over_k(rows: pd.DataFrame, value: str = "mse") -> pd.DataFrame:
    return results.over_seeds(rows.sort_values("k", kind="stable"), ["model", "split", "k"], value)


def error_curves(axes: Axes, rows: pd.DataFrame) -> None:
    curves(axes, rows, "mse")
    which = "" if rows.split.nunique() > 1 else f"{SPLITS[rows.split.iloc[0]]} "
    axes.set(ylabel=which + style.MSE, ylim=(0, None))


def published_curves(axes: Axes, cells: pd.DataFrame) -> None:
    for model, own in cells.dropna(subset="paper_mse").groupby("model", sort=False):
        label, look = f"{style.title(model)} (paper)", style.look(model)
        axes.plot(own.k, own.paper_mse.astype(float), ls=":", mfc="white", label=label, **look)


def errors(rows: pd.DataFrame) -> Figure:
    drawn = style.figure(3.4)
    error_curves(drawn.subplots(), rows)
    drawn.legend(loc="outside right upper")
    return drawn


def reconstructions(
    fitted: Fitted, rows: pd.DataFrame, published: pd.DataFrame | None = None
) -> Figure:
    """Figure 10: evenly spaced images against their reconstructions, and the error over K."""
    models, ks, data = axes_of(fitted)
    X = data.parts[data.scored].X
    originals = X[np.linspace(0, len(X) - 1, 4).round().astype(int)]
    strip = style.WIDTH / len(models) / 4.3 * (len(ks) + 1)
    drawn = style.figure(strip + 3)
    halves = drawn.add_gridspec(2, 1, height_ratios=[strip + 0.3, 2.7])
    top, bottom = drawn.add_subfigure(halves[0]), drawn.add_subfigure(halves[1])
    for model, axes in zip(models, top.subplots(1, len(models), squeeze=False)[0], strict=True):
        sheet = {"original": originals}
        for k in ks:
            sheet[f"K={k}"] = fitted[model, k].decode(fitted[model, k].encode(originals))
        show(axes, {label: pictures(images, data) for label, images in sheet.items()})
        axes.set_title(style.title(model))
        axes.tick_params(labelleft=model == models[0])
    axes = bottom.subplots()
    error_curves(axes, rows)
    if published is not None:
        published_curves(axes, published)
    axes.legend(ncols=2)
    return drawn


def loss_table(fitted: Fitted) -> pd.DataFrame:
    tables = [
        pd.DataFrame(history, columns=["reconstruction", "penalty"]).assign(
            model=model, k=k, epoch=np.arange(1, len(history) + 1)
        )
        for (model, k), view in fitted.items()
        if (history := getattr(view.model, "history_", None)) is not None
    ]
    columns = ["model", "k", "epoch", "reconstruction", "penalty"]
    return pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)


def losses(table: pd.DataFrame) -> Figure:
    """A panel for each term of each model's loss, with a line per K."""
    panels = [
        (model, term, own)
        for model, own in table.groupby("model", sort=False)
        for term in ("reconstruction", "penalty")
        if own[term].any()
    ]
    lines = max(1, -(-len(panels) // 3))
    drawn = style.figure(2.4 * lines + 0.2)
    labels = dict(zip((f"K={k}" for k in sorted(set(table.k))), cycle(["-", "--", "-.", ":"])))
    handles = [Line2D([], [], color="black", ls=dashes) for dashes in labels.values()]
    for place, (model, term, own) in enumerate(panels, start=1):
        axes = drawn.add_subplot(lines, min(3, len(panels)), place)
        for k, curve in own.groupby("k"):
            look = {"color": style.look(model)["color"], "marker": "o" if len(curve) == 1 else ""}
            axes.plot(curve.epoch, curve[term], ls=labels[f"K={k}"], lw=0.9, **look)
        axes.locator_params("x", integer=True, min_n_ticks=1)
        unit = style.MSE if term == "reconstruction" else "before weighting"
        if model == "vae":
            term, unit = (term, "loss per row") if unit == style.MSE else ("KL", "nats per row")
        axes.set(title=f"{style.title(model)}: {term}", xlabel="epoch", ylabel=unit)
        if term == "reconstruction" and (own[term] > 0).all():
            style.log_y(axes)
    drawn.legend(handles, list(labels), loc="outside lower center", ncols=max(1, len(labels)))
    return drawn
