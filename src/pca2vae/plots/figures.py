"""The figures of the paper, for any data: codes, reconstructions, errors and losses."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pca2vae.data.schema import Schema
from pca2vae.experiments import results
from pca2vae.plots import style
from pca2vae.plots.pictures import show
from pca2vae.plots.plot_data import PlotData
from pca2vae.plots.tables import SPLITS

MAX_NUMBERS = 20
SHOWN_COMPONENTS, SHOWN_FEATURES = 12, 30
MAX_LABELS = len(style.PALETTE) * len(style.MARKERS)


def label_groups(labels: np.ndarray | None, rows: int) -> tuple[list[str], np.ndarray]:
    """The labels and each row's place among them. Many numbers are put into ranges, and too many
    words to tell apart give none."""
    if labels is None:
        return [], np.zeros(rows, dtype=int)
    names, groups = np.unique(labels, return_inverse=True)
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce")
    if numbers.nunique() > MAX_NUMBERS and numbers.nunique() >= len(names) - 1:
        ranges = numbers.groupby(pd.qcut(numbers, 5, duplicates="drop"), observed=True)
        spans = [f"{own.min():g} to {own.max():g}" for _, own in ranges]
        groups = ranges.ngroup().fillna(len(spans)).to_numpy(int)
        return spans + ["other"] * bool(numbers.isna().any()), groups
    return (names.tolist(), groups) if len(names) <= MAX_LABELS else label_groups(None, rows)


@style.styled()
def codes(shown: PlotData, ks: list[int]) -> Figure:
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
    shown: PlotData, rows: pd.DataFrame, published: pd.DataFrame | None = None
) -> Figure:
    """Figure 10: evenly spaced images against their reconstructions, and the error over K."""
    models, ks = shown.models, shown.ks
    spaced = np.linspace(0, len(shown.names) - 1, 4).round().astype(int)
    strip = style.WIDTH / len(models) / 4.3 * (len(ks) + 1)
    drawn = style.figure(strip + 3)
    halves = drawn.add_gridspec(2, 1, height_ratios=[strip + 0.3, 2.7])
    top, bottom = drawn.add_subfigure(halves[0]), drawn.add_subfigure(halves[1])
    for model, axes in zip(models, top.subplots(1, len(models), squeeze=False)[0], strict=True):
        sheet = {
            f"K={k}": own.reconstructions[spaced]
            for (m, k), own in shown.fits.items()
            if m == model
        }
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
def losses(shown: PlotData) -> Figure:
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
        unit = style.MSE if term in ("reconstruction", "hidden", "seen") else "before weighting"
        if (model, "kl") in panels:
            unit = "nats per row"
        axes.set(
            title=f"{style.title(model)}: {term.replace('kl', 'KL')}", xlabel="epoch", ylabel=unit
        )
        if term != "kl" and all((curve > 0).all() for curve in by_k.values()):
            style.log_y(axes)
    drawn.legend(handles, list(labels), loc="outside lower center", ncols=max(1, len(labels)))
    return drawn


@style.styled()
def components(
    loadings: pd.DataFrame, variance: pd.DataFrame, columns: pd.DataFrame, schema: Schema
) -> Figure:
    """What the first components carry, the variance that they explain, and each column's error."""
    first = loadings.iloc[:, :SHOWN_COMPONENTS]
    strongest = np.sort(np.argsort(-np.square(first).sum(axis=1).to_numpy())[:SHOWN_FEATURES])
    height = 1.2 if schema.image_shape else 0.9 + 0.15 * len(strongest)
    worst = columns.mse.nlargest(15)[::-1]
    drawn = style.figure(height + 2.7)
    halves = drawn.add_gridspec(2, 1, height_ratios=[height, 2.7])
    upper, lower = drawn.add_subfigure(halves[0]), drawn.add_subfigure(halves[1])
    top, (shares, errors), reach = (
        upper.subplots(),
        lower.subplots(1, 2),
        np.abs(first).max(axis=None) or 1,
    )
    if schema.image_shape:
        shades = 127.5 * (1 + first.T / np.abs(first).max().clip(lower=1e-12).to_numpy()[:, None])
        show(
            top,
            {"": shades.to_numpy(np.uint8).reshape(-1, *schema.image_shape)},
            list(first.columns),
        )
        top.set_title("What one deviation more of each component adds (grey is nothing)")
        picture = columns.mse.to_numpy().reshape(schema.image_shape).mean(axis=2)
        lower.colorbar(errors.imshow(picture, "magma"), label=style.MSE)
        errors.set(title="Error by pixel", xticks=[], yticks=[])
    else:
        image = top.imshow(first.iloc[strongest], "RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
        top.set_yticks(range(len(strongest)), _shortened(first.index[strongest]), fontsize=7)
        top.set_xticks(range(first.shape[1]), first.columns)
        some = f" (the strongest {len(strongest)} of {len(first):,})" * (
            len(strongest) < len(first)
        )
        top.set_title(f"Which columns each component carries{some}")
        upper.colorbar(image, label="loading (standardized units)")
        errors.barh(
            range(len(worst)), worst, color=style.PALETTE[3], tick_label=_shortened(worst.index)
        )
        errors.tick_params(axis="y", labelsize=7)
        errors.set(title="The columns that are rebuilt worst", xlabel=style.MSE)
    places = np.arange(len(variance)) + 1
    shares.bar(places, 100 * variance.variance_explained, color=style.PALETTE[0], label="each")
    shares.plot(places, 100 * variance.cumulative, "k.-", label="together")
    shares.locator_params("x", integer=True, min_n_ticks=1)
    shares.set(title="Variance explained", xlabel="component", ylabel="per cent")
    shares.legend()
    return drawn


def _shortened(names: Sequence[str], most: int = 40) -> list[str]:
    """Long names lose their middle, unless that is what tells them apart."""
    short = [n if len(n) <= most else f"{n[: most // 2]}…{n[-most // 2 :]}" for n in names]
    return [cut if short.count(cut) == 1 else name for name, cut in zip(names, short, strict=True)]
