"""Which of the paper's 18 cells are reproduced, by rule.py, and which of its claims hold."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.studies import claims, common, rule
from pca2vae.plots import names, style

X_OFFSET = 0.25  # the paper's value is drawn this far left of ours, and the readings this far right


def cell_verdicts(seeds: pd.DataFrame, readings: pd.DataFrame) -> pd.DataFrame:
    """A row per cell of the paper, from the tables of the seeds study and the readings study."""
    cells = seeds.dropna(subset="paper_mse")
    return pd.DataFrame([_check_cell(cell, readings) for cell in cells.itertuples()])


def _check_cell(cell: Any, readings: pd.DataFrame) -> dict[str, Any]:
    width = rule.relative_width(cell.mse, cell.mse_std, cell.seeds)
    errors = _errors_by_reading(cell, readings)
    matching = [name for name, mse in errors.items() if rule.matches(cell.paper_mse, mse, width)]
    return {
        "table": cell.table,
        "model": cell.model,
        "k": cell.k,
        "paper_mse": cell.paper_mse,
        "mse": cell.mse,
        "low": cell.mse * (1 - width),
        "high": cell.mse * (1 + width),
        "readings_tried": len(errors),
        "readings_matched": len(matching),
        "readings": " ".join(matching),
        "side": _side(cell, width),
        "verdict": _verdict(matching),
    }


def _readings_of_cell(cell: Any, readings: pd.DataFrame) -> pd.DataFrame:
    in_cell = (readings.table == cell.table) & (readings.model == cell.model)
    return readings[in_cell & (readings.k == cell.k)]


def _errors_by_reading(cell: Any, readings: pd.DataFrame) -> dict[str, float]:
    rows = _readings_of_cell(cell, readings)
    errors = dict(zip(rows.reading, rows.mse, strict=True))
    if cell.model == "pca":
        errors.pop(results.DEFAULT, None)  # it is one of the resizes, and would count twice
    else:
        errors[results.DEFAULT] = cell.mse  # the mean over all seeds
    return errors


def _side(cell: Any, width: float) -> str:
    """On which side of the paper's value our default lies, or nothing if it matches."""
    if rule.matches(cell.paper_mse, cell.mse, width):
        return ""
    if cell.mse < float(cell.paper_mse):
        return "ours is lower"
    return "ours is higher"


def _verdict(matching_readings: list[str]) -> str:
    if results.DEFAULT in matching_readings:
        return rule.REPRODUCED
    if matching_readings:
        return rule.UNDER_READING
    return rule.NOT_REPRODUCED


def plot_cells(cells: pd.DataFrame, readings: pd.DataFrame) -> Figure:
    """For each cell: the paper's value, our default with its interval, and every reading."""
    figure = style.figure(height=3.6)
    axes = figure.subplots()
    for x, cell in enumerate(cells.itertuples()):
        errors = _readings_of_cell(cell, readings).mse
        axes.plot(x - X_OFFSET, float(cell.paper_mse), "k*", markersize=6, label="the paper")
        axes.plot([x + X_OFFSET] * len(errors), errors, "_", color="#777777", label="each reading")
        interval = [[cell.mse - cell.low], [cell.high - cell.mse]]  # distances below and above
        label = "our default, with the 95% interval for one run"
        axes.errorbar(x, cell.mse, interval, ls="", label=label, **names.model_style(cell.model))

    labels = [f"T{cell.table} {names.title(cell.model)} K={cell.k}" for cell in cells.itertuples()]
    axes.set_xticks(range(len(cells)), labels, rotation=90)
    axes.set_ylabel(f"training {style.MSE}")
    style.log_y(axes)
    style.legend(figure, "outside upper center", columns=3)
    return figure


def write() -> None:
    """Write verdicts.csv, verdicts.png and claims.csv."""
    readings = common.read_table("readings")
    cells = cell_verdicts(common.read_table("seeds"), readings)
    common.write_table("verdicts", cells)
    common.write_figure("verdicts", plot_cells(cells, readings))

    seed_fits = common.with_table_number(common.read_fits("seeds"))
    common.write_table("claims", claims.claim_table(seed_fits, common.read_fits("held_out")))
