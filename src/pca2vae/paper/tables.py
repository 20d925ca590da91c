"""Tables 1 and 2: our training error beside the paper's. A cell is one model at one K."""

from pathlib import Path

import pandas as pd

from pca2vae.experiments import results
from pca2vae.paper.published import printed_mse
from pca2vae.plots.style import title
from pca2vae.support.files import write_text


def table_cells(fits: pd.DataFrame, experiment: str) -> pd.DataFrame:
    """The training error of each model and K, averaged over seeds, with the paper's value."""
    training = fits[fits.split == "train"]
    keys = ["model", "k", "variation", "split", "resize"]
    cells = training.groupby(keys, sort=False, dropna=False)[["mse", "kl"]].mean().reset_index()
    cells["paper_mse"] = [printed_mse(experiment, row.model, row.k) for row in cells.itertuples()]
    return cells[["model", "k", "mse", "paper_mse", "kl", "split", "resize"]]


def side_by_side(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells as text: a row per K, and for each model our value and then the paper's."""
    columns = {}
    for model, model_cells in cells.set_index("k").groupby("model", sort=False):
        columns[title(model)] = model_cells.mse.map("{:.4f}".format)
        if model_cells.paper_mse.notna().any():
            columns[f"{title(model)} (paper)"] = model_cells.paper_mse.fillna("")
    return pd.DataFrame(columns).rename_axis("K").reset_index()


def one_above_the_other(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells as text: a column per model, and for each K our row and then the paper's.

    On a page with no lines between the columns, this leaves no doubt whose a value is.
    """
    if cells.paper_mse.isna().all():
        return side_by_side(cells)
    rows = []
    for k, k_cells in cells.groupby("k", sort=False):
        ours = {"K": k, "source": "ours"}
        published = {"K": "", "source": "paper"}
        for cell in k_cells.fillna({"paper_mse": ""}).itertuples():
            ours[title(cell.model)] = f"{cell.mse:.4f}"
            published[title(cell.model)] = cell.paper_mse
        rows += [ours, published]
    return pd.DataFrame(rows).fillna("")


def caption(number: int, cells: pd.DataFrame) -> str:
    """The table's number, what it measures, and how its images were resized."""
    resize = cells["resize"].iloc[0]
    return f"Table {number}. Training error: MSE in standardized units, with {resize} resize."


def write(cells: pd.DataFrame, number: int, out: Path) -> None:
    """Write one table to the folder ``out`` as CSV, Markdown and LaTeX."""
    results.write_csv(out / f"table{number}.csv", cells, digits=results.EXACT_DIGITS)

    text = side_by_side(cells)
    heading = caption(number, cells)
    markdown = text.to_markdown(index=False, disable_numparse=True, stralign="right")
    write_text(out / f"table{number}.md", f"{heading}\n\n{markdown}\n\n")

    latex = text.to_latex(
        index=False,
        caption=heading.removeprefix(f"Table {number}. "),  # LaTeX numbers its tables itself
        label=f"tab:table{number}",
        column_format="r" * len(text.columns),
    )
    write_text(out / f"table{number}.tex", "% Needs the booktabs package.\n" + latex)
