"""The figures of the paper, for any data: codes, reconstructions, errors, losses and components.

Sizes are in inches.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from pca2vae.data.schema import Schema
from pca2vae.experiments import results
from pca2vae.experiments.previews import EXAMPLES, Preview
from pca2vae.plots import names, pictures, style
from pca2vae.plots.labels import label_groups
from pca2vae.plots.tables import SPLITS

#: What some fits gave, by model and K.
Previews = Mapping[tuple[str, int], Preview]

PANEL_HEIGHT = 2.4  # of each panel in a grid
MIN_PANEL_WIDTH = 2.2
LOWER_HEIGHT = 2.7  # of the lower part of a figure in two parts
# The top of the axes. Without it, matplotlib measures every tick label to find a title's place.
TITLE_Y = 1.0

# The lines of other errors than the held-out one have hollow markers.
DOTTED: dict[str, Any] = {"linestyle": ":", "markerfacecolor": "white"}
SPLIT_LOOKS = {"test": {}, "validation": DOTTED, "train": DOTTED | {"linestyle": "--"}}

# A legend of labels, as much of it as fits below a figure.
LEGEND_LINE_HEIGHT = 0.16
LEGEND_LINE_CHARACTERS = 90
LEGEND_MARKER_CHARACTERS = 3
MAX_LEGEND_COLUMNS = 8

EXAMPLE_ROWS = 2  # of a table, each of which takes a row of panels
MAX_NAMED_COLUMNS = 20
MAX_LOSS_COLUMNS = 3
NATS = "nats per row"
SQUARED_ERROR_TERMS = ("reconstruction", "hidden", "seen")  # of a loss

# As much of a model's components as stays legible.
MAX_COMPONENTS = 12
MAX_FEATURES = 30
MAX_WORST_COLUMNS = 15
MAX_NAME_CHARACTERS = 40


# Codes


@style.styled()
def codes(previews: Previews, ks: list[int]) -> Figure:
    """Figure 9: scatter plots of the codes, with a column for each model and a row for each K."""
    fits = {(model, k): fit for (model, k), fit in previews.items() if k in ks}
    models = list(dict.fromkeys(model for model, _ in fits))
    # The fits of a sweep may have other rows, but a label has one colour throughout.
    labels = [label for fit in fits.values() for label in fit.labels or [""] * len(fit.codes)]
    has_labels = any(fit.labels for fit in fits.values())
    group_names, groups = label_groups(np.array(labels) if has_labels else None, len(labels))
    ends = np.cumsum([len(fit.codes) for fit in fits.values()])

    legend_columns = _legend_columns(group_names)
    legend_lines = math.ceil(len(group_names) / legend_columns)
    height = PANEL_HEIGHT * len(ks) + LEGEND_LINE_HEIGHT * legend_lines
    figure = style.figure(height, max(style.WIDTH, MIN_PANEL_WIDTH * len(models)))
    figure.set_layout_engine("constrained", rect=(0, 0, 0.97, 1))  # room for a 3-D axis's label

    for ((model, k), fit), own_groups in zip(fits.items(), np.split(groups, ends), strict=False):
        position = ks.index(k) * len(models) + models.index(model) + 1
        projection = "3d" if k == 3 else None
        axes = figure.add_subplot(len(ks), len(models), position, projection=projection)
        _scatter_codes(axes, model, k, fit.codes, own_groups)

    if group_names:
        handles = [
            Line2D([], [], markersize=5, **_group_style(group)) for group in range(groups.max() + 1)
        ]
        figure.legend(
            handles,
            group_names,
            loc="outside lower center",
            ncols=legend_columns,
            handletextpad=0,
            columnspacing=0.6,
            fontsize=7,
        )
    return figure


def _legend_columns(entries: list[str]) -> int:
    longest = max(map(len, entries), default=0)
    columns = LEGEND_LINE_CHARACTERS // (longest + LEGEND_MARKER_CHARACTERS)
    return max(1, min(MAX_LEGEND_COLUMNS, columns))


def _group_style(group: int) -> dict[str, Any]:
    """The dots of one label. When the colours run out, they repeat with the next marker."""
    marker, colour = divmod(group, len(names.PALETTE))
    return {
        "color": names.PALETTE[colour],
        "marker": names.MARKERS[marker],
        "markeredgewidth": 0,
        "linestyle": "",
    }


def _scatter_codes(axes: Axes, model: str, k: int, z: np.ndarray, groups: np.ndarray) -> None:
    """Plot (rows, k) codes: one unit against the label, two or three in full, or the first two."""
    title = f"{names.title(model)}, K={k}"
    points = z
    if k == 1:
        points = np.column_stack([z, groups])
    elif k > 3:
        points = z[:, :2]
        title += " (first two units)"

    for group in range(groups.max() + 1):
        axes.plot(*points[groups == group].T, markersize=3, **_group_style(group))
    axes.set(title=title, xlabel="z1", ylabel="label" if k == 1 else "z2")
    if k == 3:
        _format_3d_axes(axes)


def _format_3d_axes(axes: Any) -> None:
    """Label the third axis, and pull the ticks and labels in so that they fit in the panel."""
    axes.set_zlabel("z3")
    axes.set_box_aspect(None, zoom=0.92)
    axes.tick_params(pad=-2, labelsize=6)
    axes.locator_params(nbins=4)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.labelpad = -6


# Curves over K


def over_k(rows: pd.DataFrame, value: str = "mse") -> pd.DataFrame:
    """Summarize ``value`` over the seeds for each model, split and K, in the order of K."""
    return results.over_seeds(rows.sort_values("k", kind="stable"), ["model", "split", "k"], value)


def curves(
    axes: Axes, rows: pd.DataFrame, value: str, looks: Mapping[str, dict[str, Any]] | None = None
) -> None:
    """Plot the mean of ``value`` over the seeds against K, with bars of one standard deviation.

    ``looks`` has the arguments of ``Axes.plot`` for each model, if not the usual ones.
    """
    looks = looks or names.looks(rows.model)
    for (model, split), curve in over_k(rows, value).groupby(["model", "split"], sort=False):
        label = names.title(model)
        look = looks[model]
        if rows.split.nunique() > 1:
            label += f", {SPLITS[split]}"
            look = look | SPLIT_LOOKS[split]
        std = curve[f"{value}_std"].fillna(0) if curve.seeds.max() > 1 else None
        axes.errorbar(curve.k, curve[value], std, label=label, **look)
    style.k_axis(axes, rows.k)


def _error_curves(axes: Axes, rows: pd.DataFrame) -> None:
    """Plot the reconstruction error against K, and the paper's if there is a column ``paper_mse``.

    With a single split, the y axis names it.
    """
    curves(axes, rows, "mse")
    if "paper_mse" in rows:
        cells = rows.dropna(subset="paper_mse").drop_duplicates(["model", "k"])
        for model, curve in cells.groupby("model", sort=False):
            label = f"{names.title(model)} (paper)"
            look = names.model_style(model) | DOTTED
            axes.plot(curve.k, curve.paper_mse.astype(float), label=label, **look)
    split = f"{SPLITS[rows.split.iloc[0]]} " if rows.split.nunique() == 1 else ""
    axes.set_ylabel(split + style.MSE)


@style.styled()
def errors(rows: pd.DataFrame, titles: pd.Series | None = None) -> Figure:
    """Each model's reconstruction error against K, in a panel for each of the rows' ``titles``.

    A column ``paper_mse`` adds the paper's errors.
    """
    panels = rows.assign(title="" if titles is None else titles).groupby("title", sort=False)
    figure = style.figure(3.4)
    figure.subplots(1, len(panels), sharey=True, width_ratios=panels.k.nunique())
    for axes, (title, own_rows) in zip(figure.axes, panels, strict=True):
        _error_curves(axes, own_rows)
        axes.set_title(str(title))
        axes.label_outer()
    figure.axes[0].set_ylim(bottom=0)
    style.legend(figure, "outside right upper")
    return figure


# Reconstructions


@style.styled()
def reconstructions(previews: Previews, rows: pd.DataFrame) -> Figure:
    """Figure 10: some rows with their reconstructions at each K, and the error against K."""
    first = next(iter(previews.values()))
    by_model: dict[str, dict[int, Preview]] = {}
    for (model, k), fit in previews.items():
        if len(fit.reconstructions) and fit.has_images == first.has_images:
            by_model.setdefault(model, {})[k] = fit

    width = max(style.WIDTH, MIN_PANEL_WIDTH * len(by_model))
    upper_height = PANEL_HEIGHT * (EXAMPLE_ROWS - 0.4)
    if first.has_images:
        _, height_in_pixels, width_in_pixels, _ = first.originals.shape
        image_width = min(width / len(by_model), PANEL_HEIGHT) / (EXAMPLES + 0.3)  # with a margin
        n_image_rows = 1 + max(map(len, by_model.values()))
        upper_height = n_image_rows * image_width * height_in_pixels / width_in_pixels + 0.3
    figure = style.figure(upper_height + LOWER_HEIGHT, width)
    upper, lower = _split_in_two(figure, upper_height)
    if first.has_images:
        _draw_images(upper, by_model)
    else:
        _draw_rows(upper, by_model)

    axes = lower.subplots()
    _error_curves(axes, rows)
    axes.set_ylim(bottom=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    return figure


def _draw_images(figure: SubFigure, by_model: Mapping[str, Mapping[int, Preview]]) -> None:
    panels = figure.subplots(1, len(by_model), squeeze=False).ravel()
    for (model, fits), axes in zip(by_model.items(), panels, strict=True):
        images = [("original", next(iter(fits.values())).originals)]
        images += [(f"K={k}", fit.reconstructions) for k, fit in fits.items()]
        pictures.draw_image_rows(axes, images)
        axes.set_title(names.title(model))


def _draw_rows(figure: SubFigure, by_model: Mapping[str, Mapping[int, Preview]]) -> None:
    """A row of a table is a line over its columns. The larger K is, the darker its line."""
    grid = figure.subplots(EXAMPLE_ROWS, len(by_model), sharex="col", sharey="row", squeeze=False)
    for (model, fits), panels in zip(by_model.items(), grid.T, strict=True):
        first = next(iter(fits.values()))
        colours = colormaps["viridis_r"](np.linspace(0.1, 0.8, len(fits)))
        for example, axes in zip([0, -1], panels, strict=True):
            for (k, fit), colour in zip(fits.items(), colours, strict=True):
                axes.plot(fit.reconstructions[example], color=colour, lw=0.8, label=f"K={k}")
            axes.plot(first.originals[example], "k.", markersize=3, label="original")
        panels[0].set_title(names.title(model))
        if 0 < len(first.columns) <= MAX_NAMED_COLUMNS:
            ticks = range(len(first.columns))
            panels[-1].set_xticks(ticks, _shorten_names(first.columns), rotation=90, fontsize=6)
        else:
            panels[-1].set_xlabel("column")
    for axes in grid[:, 0]:
        axes.set_ylabel(f"a {SPLITS[first.split]} row\n(standardized)")
    grid[0, -1].legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)


def _split_in_two(figure: Figure, upper_height: float) -> tuple[SubFigure, SubFigure]:
    """The upper and the lower part of a figure."""
    grid = figure.add_gridspec(2, 1, height_ratios=[upper_height, LOWER_HEIGHT])
    upper = figure.add_subfigure(grid[0])
    lower = figure.add_subfigure(grid[1])
    # They hold only axes, which the figure measures itself and would otherwise measure twice.
    upper.set_in_layout(False)
    lower.set_in_layout(False)
    return upper, lower


@style.styled()
def traversals(previews: Previews) -> Figure:
    """A panel for each model and K, with a row of images for each active number of its code."""
    panels = {}
    for (model, k), fit in sorted(previews.items(), key=lambda item: item[0][1]):
        labels = [f"z{unit + 1}" for unit in fit.active_units]
        title = f"{names.title(model)}, K={k}" + ("" if labels else "\nno active number")
        panels[title] = list(zip(labels, fit.traversals, strict=True))
    return pictures.gallery(panels, style.WIDTH / pictures.PANELS_PER_LINE)


# Losses


@style.styled()
def losses(previews: Previews) -> Figure:
    """A figure with a panel for each term of each model's loss, and in it a line for each K."""
    panels: dict[tuple[str, str], dict[int, np.ndarray]] = {}
    for (model, k), fit in previews.items():
        for term, curve in fit.history:
            panels.setdefault((model, term), {})[k] = np.array(curve)
    looks = names.looks(model for model, _ in previews)
    units = {model: _loss_unit(fit) for (model, _), fit in previews.items()}
    ks = sorted({k for _, k in previews})

    grid_rows = max(1, math.ceil(len(panels) / MAX_LOSS_COLUMNS))
    grid_columns = min(MAX_LOSS_COLUMNS, len(panels))
    figure = style.figure(PANEL_HEIGHT * grid_rows + 0.2)  # with room for the legend
    linestyles: dict[int, Any] = dict(zip(ks, cycle(["-", "--", "-.", ":"])))

    for position, ((model, term), curve_by_k) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(grid_rows, grid_columns, position)
        _plot_epochs(axes, looks[model]["color"], curve_by_k, linestyles)
        has_unit = units[model] == NATS or term in SQUARED_ERROR_TERMS
        axes.set(
            title=f"{names.title(model)}: {term.replace('kl', 'KL')}",
            ylabel=units[model] if has_unit else "before weighting",
        )
        is_positive = all((curve > 0).all() for curve in curve_by_k.values())
        if is_positive and term != "kl":
            style.log_y(axes)

    handles = [Line2D([], [], color="black", linestyle=dashes) for dashes in linestyles.values()]
    labels = [f"K={k}" for k in linestyles]
    figure.legend(handles, labels, loc="outside lower center", ncols=max(1, len(labels)))
    return figure


def _plot_epochs(
    axes: Axes, colour: str, curve_by_k: Mapping[int, np.ndarray], linestyles: Mapping[int, str]
) -> None:
    for k, curve in curve_by_k.items():
        axes.plot(
            np.arange(len(curve)) + 1,
            curve,
            color=colour,
            linestyle=linestyles[k],
            linewidth=0.9,
            marker="o" if len(curve) == 1 else "",  # a line through one point is invisible
        )
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.set_xlabel("epoch")


def _loss_unit(fit: Preview) -> str:
    if any(term.endswith("kl") for term, _ in fit.history):
        return NATS
    return style.MSE if fit.has_images else "mean loss of a value"  # a category's is no MSE


# Components


@style.styled()
def components(
    loadings: pd.DataFrame, variance: pd.DataFrame, columns: pd.DataFrame, schema: Schema
) -> Figure:
    """A figure of the first components' loadings, the variance explained and each column's error.

    Args:
        loadings: (features, components).
        variance: a row for each component, with ``variance_explained`` and ``cumulative``.
        columns: a row for each column of the data, with its ``mse`` and whether it is ``kept``.
        schema: tells images from tables.
    """
    loadings = loadings.iloc[:, :MAX_COMPONENTS]
    table_height = 0.9 + 0.15 * min(len(loadings), MAX_FEATURES)  # a line for each feature
    upper_height = 1.2 if schema.image_shape else table_height
    figure = style.figure(upper_height + LOWER_HEIGHT)
    upper, lower = _split_in_two(figure, upper_height)
    loadings_axes = upper.subplots()
    variance_axes, error_axes = lower.subplots(1, 2)

    if schema.image_shape:
        _plot_loading_images(loadings_axes, loadings, schema.image_shape)
        _plot_pixel_errors(error_axes, columns.mse, schema.image_shape)
    else:
        _plot_loading_heatmap(loadings_axes, loadings)
        _plot_column_errors(error_axes, columns.mse[~columns.kept])
    _plot_variance_explained(variance_axes, variance)
    return figure


def _plot_loading_images(axes: Axes, loadings: pd.DataFrame, image_shape: Sequence[int]) -> None:
    """Draw each component as an image, in which a loading of zero is mid-grey."""
    largest = np.abs(loadings).max().clip(lower=1e-12).to_numpy()  # (components,), never zero
    # [-largest, largest] -> [0, 255]
    shades = 127.5 * (1 + loadings.T / largest[:, None])
    images = shades.to_numpy(np.uint8).reshape(-1, *image_shape)
    pictures.draw_image_rows(axes, [("", images)], list(loadings.columns))
    axes.set_title("What one standard deviation more of each component adds (grey is nothing)")


def _plot_pixel_errors(axes: Axes, mse: pd.Series, image_shape: Sequence[int]) -> None:
    mean_over_channels = mse.to_numpy().reshape(image_shape).mean(axis=2)
    image = axes.imshow(mean_over_channels, "magma")
    axes.figure.colorbar(image, label=style.MSE)
    axes.set(title="Error by pixel", xticks=[], yticks=[])


def _plot_loading_heatmap(axes: Axes, loadings: pd.DataFrame) -> None:
    """Draw the loadings of the features that have the largest ones, in the features' order."""
    strength = np.square(loadings).sum(axis=1).to_numpy()
    strongest = loadings.iloc[np.sort(np.argsort(-strength)[:MAX_FEATURES])]
    limit = np.abs(loadings).max(axis=None) or 1
    image = axes.imshow(strongest, "RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    axes.set_yticks(range(len(strongest)), _shorten_names(strongest.index), fontsize=7)
    axes.set_xticks(range(len(strongest.columns)), strongest.columns)

    title = "Which columns each component carries"
    if len(strongest) < len(loadings):
        title += f" (the strongest {len(strongest)} of {len(loadings):,})"
    axes.set_title(title, y=TITLE_Y)
    axes.figure.colorbar(image, label="loading (standardized units)")


def _plot_column_errors(axes: Axes, mse: pd.Series) -> None:
    worst = mse.nlargest(MAX_WORST_COLUMNS)[::-1]  # bars are drawn from the bottom up
    labels = _shorten_names(worst.index)
    axes.barh(range(len(worst)), worst, color=names.PALETTE[3], tick_label=labels)
    axes.tick_params(axis="y", labelsize=7)
    axes.set_title("The columns that are reconstructed worst", y=TITLE_Y)
    axes.set_xlabel(style.MSE)


def _plot_variance_explained(axes: Axes, variance: pd.DataFrame) -> None:
    numbers = np.arange(len(variance)) + 1
    axes.bar(numbers, 100 * variance.variance_explained, color=names.PALETTE[0], label="each")
    axes.plot(numbers, 100 * variance.cumulative, "k.-", label="together")
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.set_title("Variance explained", y=TITLE_Y)
    axes.set(xlabel="component", ylabel="per cent")
    axes.legend()


def _shorten_names(names: Sequence[str]) -> list[str]:
    """Cut the middle out of long names, except where that would make two of them equal."""
    half = MAX_NAME_CHARACTERS // 2
    shortened = [
        name if len(name) <= MAX_NAME_CHARACTERS else f"{name[:half]}…{name[-half:]}"
        for name in names
    ]
    return [
        short if shortened.count(short) == 1 else name
        for name, short in zip(names, shortened, strict=True)
    ]
