"""The figures of the paper, for any data: codes, reconstructions, errors and losses."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pca2vae.evaluation.exhibits import Exhibition
from pca2vae.experiments import results
from pca2vae.report import style
from pca2vae.report.pictures import show

SPLITS = {"train": "training", "test": "held-out"}
MOST_LABELS = len(style.PALETTE) * len(style.MARKERS)


def label_groups(labels: np.ndarray | None, rows: int) -> tuple[list[str], np.ndarray]:
    """The labels and each row's place among them; none where there are too many to tell apart."""
    if labels is None or len(np.unique(labels)) > MOST_LABELS:
        return [], np.zeros(rows, dtype=int)
    names, groups = np.unique(labels, return_inverse=True)
    return names.tolist(), groups


@style.styled()
def codes(shown: Exhibition, ks: list[int]) -> Figure:
    """Figure 9: a column per model and a row per K. Beyond K=3 it shows the first two units."""
    fits = {key: own for key, own in shown.fits.items() if key[1] in ks}
    models = list(dict.fromkeys(model for model, _ in fits))
    names, groups = label_groups(shown.labels, len(shown.names))
    colours = len(style.PALETTE)
    looks: list[dict[str, Any]] = [
        {"color": style.PALETTE[n % colours], "marker": style.MARKERS[n // colours], "ls": ""}
        for n in range(groups.max() + 1)
    ]
    across = max(1, min(8, 90 // (max(map(len, names), default=0) + 3)))
    height = 2.4 * len(ks) + 0.16 * -(-len(names) // across)
    drawn = style.figure(height, max(style.WIDTH, 2.2 * len(models)))
    drawn.set_layout_engine("constrained", rect=(0, 0, 0.97, 1))  # room for a 3-D axis' label
    for (model, k), own in fits.items():
        place = ks.index(k) * len(models) + models.index(model) + 1
        axes: Any = drawn.add_subplot(
            len(ks), len(models), place, projection="3d" if k == 3 else None
        )
        z = own.codes[:, : 3 if k == 3 else 2]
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


@style.styled()
def errors(rows: pd.DataFrame) -> Figure:
    drawn = style.figure(3.4)
    error_curves(drawn.subplots(), rows)
    drawn.legend(loc="outside right upper")
    return drawn


@style.styled()
def reconstructions(
    shown: Exhibition, rows: pd.DataFrame, published: pd.DataFrame | None = None
) -> Figure:
    """Figure 10: evenly spaced images against their reconstructions, and the error over K."""
    models, ks = shown.models, shown.ks
    spaced = np.linspace(0, len(shown.names) - 1, 4).round().astype(int)
    strip = style.WIDTH / len(models) / 4.3 * (len(ks) + 1)
    drawn = style.figure(strip + 3)
    halves = drawn.add_gridspec(2, 1, height_ratios=[strip + 0.3, 2.7])
    top, bottom = drawn.add_subfigure(halves[0]), drawn.add_subfigure(halves[1])
    for model, axes in zip(models, top.subplots(1, len(models), squeeze=False)[0], strict=True):
        sheet = {f"K={k}": own.rebuilt[spaced] for (m, k), own in shown.fits.items() if m == model}
        show(axes, {"original": shown.originals[spaced], **sheet})
        axes.set_title(style.title(model))
        axes.tick_params(labelleft=model == models[0])
    axes = bottom.subplots()
    error_curves(axes, rows)
    if published is not None:
        published_curves(axes, published)
    axes.legend(ncols=2)
    return drawn


@style.styled()
def losses(shown: Exhibition) -> Figure:
    """A panel for each term of each model's loss, with a line per K."""
    panels: dict[tuple[str, str], dict[int, np.ndarray]] = {}
    for (model, k), own in shown.fits.items():
        for term, curve in own.history.items():
            panels.setdefault((model, term), {})[k] = curve
    lines = max(1, -(-len(panels) // 3))
    drawn = style.figure(2.4 * lines + 0.2)
    labels = dict(zip((f"K={k}" for k in shown.ks), cycle(["-", "--", "-.", ":"])))
    handles = [Line2D([], [], color="black", ls=dashes) for dashes in labels.values()]
    for place, ((model, term), by_k) in enumerate(panels.items(), start=1):
        axes = drawn.add_subplot(lines, min(3, len(panels)), place)
        for k, curve in by_k.items():
            look = {"color": style.look(model)["color"], "marker": "o" if len(curve) == 1 else ""}
            axes.plot(np.arange(len(curve)) + 1, curve, ls=labels[f"K={k}"], lw=0.9, **look)
        axes.locator_params("x", integer=True, min_n_ticks=1)
        unit = style.MSE if term in ("reconstruction", "hidden") else "before weighting"
        if (model, "kl") in panels:
            unit = "nats per row"
        axes.set(
            title=f"{style.title(model)}: {term.replace('kl', 'KL')}", xlabel="epoch", ylabel=unit
        )
        if term != "kl" and all((curve > 0).all() for curve in by_k.values()):
            style.log_y(axes)
    drawn.legend(handles, list(labels), loc="outside lower center", ncols=max(1, len(labels)))
    return drawn
