"""The figures of a sweep: a metric against each swept setting, and rate against distortion.

Each is drawn from a summary, which has a row for each split, model, K and value of the settings.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pca2vae.plots import names, style
from pca2vae.plots.tables import SPLITS, format_setting

# With more lines than this, or none to draw, as in a search, a model's fits are mere points.
MAX_LINES = 12
LOG_RANGE = 20  # a setting whose largest value is so many times its smallest gets a log axis


def series_names(rows: pd.DataFrame, settings: Sequence[str]) -> pd.Series:
    """Each row's model, with those of the settings in which the model's rows differ."""
    series = rows.model.copy()
    for model, own in rows.groupby("model"):
        differing = [key for key in settings if own[key].nunique(dropna=False) > 1]
        if differing:
            details = own[differing].apply(_describe, axis="columns")
            series[own.index] = f"{names.title(model)}, " + details
    return series


def _describe(settings: pd.Series) -> str:
    short = settings.dropna().rename(lambda key: "K" if key == "k" else key.removeprefix("model."))
    return ", ".join(f"{key}={format_setting(value)}" for key, value in short.items())


def _panels(summary: pd.DataFrame) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A figure with a panel for each split, and the rows of each."""
    figure = style.figure(height=3.2)
    all_axes = figure.subplots(1, summary.split.nunique(), sharey=True, squeeze=False).ravel()
    panels = []
    for axes, (split, rows) in zip(all_axes, summary.groupby("split", sort=False), strict=True):
        axes.set_title(f"{SPLITS[split]} rows")
        panels.append((axes, rows))
    return figure, panels


@style.styled()
def by_setting(summary: pd.DataFrame, setting: str, settings: Sequence[str]) -> Figure:
    """The error against one of the ``settings``, with a line for each model, K and other setting.

    A model that does not have the setting is a level line at each of its errors.
    """
    summary = summary.dropna(subset="mse_mean")
    lines = series_names(summary, ["k", *(key for key in settings if key != setting)])
    most_points = summary.groupby([lines, "split"]).size().max()
    is_joined = lines.nunique() <= MAX_LINES and most_points > 1
    summary = summary.assign(line=lines if is_joined else summary.model)
    looks = names.looks(summary.line)
    is_numeric = pd.api.types.is_numeric_dtype(summary[setting].dropna().infer_objects())

    figure, panels = _panels(summary)
    for axes, rows in panels:
        for line, points in rows.groupby("line", sort=False):
            look: dict[str, Any] = dict(looks[line], label=names.title(line))
            if points[setting].isna().all():
                for mse in points.mse_mean:
                    axes.axhline(mse, linestyle=":", **look, markevery=[])
                continue
            points = points.sort_values(setting) if is_numeric else points
            x = points[setting] if is_numeric else points[setting].map(format_setting)
            linestyle = "-" if is_joined and is_numeric else ""
            axes.errorbar(x, points.mse_mean, points.mse_std.fillna(0), ls=linestyle, **look)
        values = rows[setting].dropna()
        if is_numeric and 0 < LOG_RANGE * values.min() <= values.max():
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel(setting)
    figure.axes[0].set(ylabel=style.MSE, ylim=(0, None))
    style.legend(figure, columns=3)
    return figure


@style.styled()
def rate_distortion(summary: pd.DataFrame, settings: Sequence[str]) -> Figure:
    """Each VAE's error from a sampled code against its KL, with the settings at each point."""
    summary = summary.dropna(subset="kl_mean")
    along_line = [key for key in settings if summary[key].nunique() > 1] or ["k"]
    summary = summary.assign(line=series_names(summary, [] if along_line == ["k"] else ["k"]))
    looks = names.looks(summary.line)

    figure, panels = _panels(summary)
    for axes, rows in panels:
        for line, points in rows.sort_values("kl_mean").groupby("line", sort=False):
            rate = points.kl_mean
            distortion = points.mse_sampled_mean
            deviations = points[["mse_sampled_std", "kl_std"]].fillna(0).to_numpy().T
            axes.errorbar(rate, distortion, *deviations, label=names.title(line), **looks[line])
            marks = points[along_line].apply(_describe, axis="columns")
            text = {"size": 6, "color": looks[line]["color"], "rotation": 40}
            for mark, x, y in zip(marks, rate, distortion, strict=True):
                axes.annotate(mark, (x, y), (3, 3), textcoords="offset points", **text)
        axes.margins(y=0.2)  # room for the marks
        axes.set_xlabel("rate: KL (nats per row)")
        axes.set_xlim(-0.03 * rows.kl_mean.max(), 1.2 * rows.kl_mean.max())
    figure.axes[0].set(ylabel=f"distortion: {style.MSE}\nfrom a sampled code", ylim=(0, None))
    style.legend(figure, columns=3)
    return figure
