"""Tables 1 and 2: our training error beside the paper's. A cell is one model at one K."""

from pathlib import Path

import pandas as pd

from pca2vae.experiments import results
from pca2vae.paper.published import printed_mse
from pca2vae.plots.names import title
from pca2vae.plots.tables import SPLITS, by_model
from pca2vae.report import summary
from pca2vae.support.files import write_text


def table_cells(means: pd.DataFrame, experiment: str, resize: str | None) -> pd.DataFrame:
    """The error of each model and K on held-out rows or, as in the paper, on the training rows.

    Only a training error gets the paper's value beside it.
    """
    split = means.split.iloc[0]
    cells = means[means.split == split].rename(columns={"mse_mean": "mse", "kl_mean": "kl"})
    table = experiment if split == "train" else ""
    printed = [printed_mse(table, cell.model, cell.k) for cell in cells.itertuples()]
    cells = cells.assign(paper_mse=printed, resize=resize)
    return cells.reindex(columns=["model", "k", "mse", "paper_mse", "kl", "split", "resize"])


def side_by_side(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells as text: a row per K, and for each model our value and then the paper's."""
    values = _ours_and_published(cells)
    suffixes = values.source.map({"ours": "", "paper": " (paper)"})
    return by_model(values.assign(model=values.model.map(title) + suffixes), ["k"])


def one_above_the_other(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells as text: a column per model, and for each K our row and then the paper's.

    On a page with no lines between the columns, this leaves no doubt whose a value is.
    """
    if cells.paper_mse.isna().all():
        return side_by_side(cells)
    table = by_model(_ours_and_published(cells), ["k", "source"])
    return table.assign(K=table.K.mask(table.source == "paper", ""))


def _ours_and_published(cells: pd.DataFrame) -> pd.DataFrame:
    """A row with the ``text`` of each of our values, and after it one with the paper's."""
    ours = cells.assign(source="ours", text=cells.mse.map("{:.4f}".format))
    published = cells.assign(source="paper", text=cells.paper_mse).dropna(subset="text")
    return pd.concat([ours, published]).sort_index(kind="stable")


def caption(number: int, cells: pd.DataFrame) -> str:
    """The table's number, what it measures, and how its images were resized."""
    split, resize = cells[["split", "resize"]].iloc[0]
    text = f"Table {number}. {SPLITS[split].capitalize()} error: MSE in standardized units"
    return f"{text}, with {resize} resize." if pd.notna(resize) else f"{text}."


def write(cells: pd.DataFrame, number: int, out: Path) -> None:
    """Write one table to the folder ``out`` as CSV, Markdown and LaTeX."""
    results.write_csv(out / f"table{number}.csv", cells, digits=results.EXACT_DIGITS)
    text = side_by_side(cells)
    heading = caption(number, cells)
    write_text(out / f"table{number}.md", summary.markdown(heading, text))
    # LaTeX numbers its tables itself.
    latex = summary.latex(heading.removeprefix(f"Table {number}. "), text, f"tab:table{number}")
    write_text(out / f"table{number}.tex", summary.LATEX_HEAD + latex)
