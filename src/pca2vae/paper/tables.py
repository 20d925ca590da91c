"""Tables 1 and 2: our training error beside the paper's."""

from pathlib import Path

import pandas as pd

from pca2vae.experiments import results
from pca2vae.paper.published import printed
from pca2vae.plots.style import title
from pca2vae.support.files import write_text


def cells(rows: pd.DataFrame, table: str) -> pd.DataFrame:
    """A row per model and K, averaged over seeds where there are several."""
    training = rows[rows.split == "train"]
    keys = ["model", "k", "variation", "split", "resize"]
    result = training.groupby(keys, sort=False, dropna=False)[["mse", "kl"]].mean().reset_index()
    result["paper_mse"] = [printed(table, row.model, row.k) for row in result.itertuples()]
    return result[["model", "k", "mse", "paper_mse", "kl", "split", "resize"]]


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """The cells as text: a row per K, and for each model our value and then the paper's."""
    columns = {}
    for model, own in table.set_index("k").groupby("model", sort=False):
        columns[title(model)] = own.mse.map("{:.4f}".format)
        if own.paper_mse.notna().any():
            columns[f"{title(model)} (paper)"] = own.paper_mse.fillna("")
    return pd.DataFrame(columns).rename_axis("K").reset_index()


def caption(number: int, table: pd.DataFrame) -> str:
    resize = table["resize"].iloc[0]
    return f"Table {number}. Training error: MSE in standardized units, with {resize} resize."


def write(table: pd.DataFrame, number: int, out: Path) -> None:
    text, heading = side_by_side(table), caption(number, table)
    results.write_csv(out / f"table{number}.csv", table)
    markdown = text.to_markdown(index=False, disable_numparse=True, stralign="right")
    write_text(out / f"table{number}.md", f"{heading}\n\n{markdown}\n\n")
    latex = text.to_latex(
        index=False,
        caption=heading.removeprefix(f"Table {number}. "),
        label=f"tab:table{number}",
        column_format="r" * text.shape[1],
    )
    write_text(out / f"table{number}.tex", "% Needs the booktabs package.\n" + latex)
