"""The mean and the standard deviation over seeds of every metric, as tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pca2vae.experiments import results
from pca2vae.plots.tables import SPLITS, by_model, format_mean, format_setting
from pca2vae.support.files import to_json, write_text

KEYS = ["split", "model", "k", "variation", "protocol"]  # with the swept settings, all but the seed
# Each metric's name for readers, in the order of the tables.
METRICS = {
    "mse": "MSE in standardized units",
    "mig": "mutual information gap",
    "kl": "KL in nats per row",
    "active_units": "active units",
    "mse_sampled": "MSE from a sampled code",
    "nn_accuracy": "nearest-neighbour accuracy",
    "silhouette": "silhouette",
    "trustworthiness": "trustworthiness",
}


def summarize(rows: pd.DataFrame, settings: Sequence[str]) -> pd.DataFrame:
    """A row for each split, model, K and value of the swept ``settings``. Held-out rows lead."""
    keys = list(dict.fromkeys([*KEYS, *settings]))
    by_split = pd.concat([rows[rows.split == split] for split in SPLITS])
    groups = by_split.groupby(keys, sort=False, dropna=False)
    table = groups.size().rename("seeds").to_frame()
    for metric in METRICS:
        if metric == "mse" or (metric in rows and rows[metric].notna().any()):
            table[f"{metric}_mean"] = groups[metric].mean()
            table[f"{metric}_std"] = groups[metric].std()
    return table.reset_index()


def distinguishing(summary: pd.DataFrame, settings: Sequence[str]) -> list[str]:
    """The columns that tell apart the rows of one split, model and K."""
    cell = ["split", "model", "k", *settings]
    return [*settings, "variation"] if summary.duplicated(cell).any() else list(settings)


def errors_by_name(summary: pd.DataFrame, settings: Sequence[str]) -> dict[str, Any]:
    """The errors under the names that `dvc metrics show` lists, by split if there are several."""
    columns = distinguishing(summary, settings)
    by_split: dict[str, Any] = {}
    for row in summary.dropna(subset="mse_mean").to_dict("records"):
        words = [f"{row['model']}_k{row['k']}"]
        words += [f"{key}={row[key]}" for key in columns if pd.notna(row[key])]
        errors = by_split.setdefault(row["split"], {})
        errors[" ".join(words)] = round(row["mse_mean"], results.EXACT_DIGITS)
    return by_split if len(by_split) > 1 else by_split.get("train", {})


def write_metrics(path: Path, metrics: dict[str, Any]) -> None:
    """Write the file that `dvc metrics` reads."""
    write_text(path, to_json(metrics, indent=2, sort_keys=False) + "\n")


def write(summary: pd.DataFrame, settings: Sequence[str], out: Path) -> None:
    """Write summary.csv, and summary.md and summary.tex with a table for each metric and split."""
    results.write_csv(out / "summary.csv", summary, digits=results.EXACT_DIGITS)
    captioned = dict(tables(summary, settings))
    write_text(out / "summary.md", "".join(map(markdown, captioned, captioned.values())))
    write_text(out / "summary.tex", LATEX_HEAD + "".join(map(latex, captioned, captioned.values())))


def tables(summary: pd.DataFrame, settings: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each caption with its table of text, in which each model is a column."""
    index = [*distinguishing(summary, settings), "k"]
    for metric, name in METRICS.items():
        if f"{metric}_mean" not in summary:
            continue
        scored = summary.dropna(subset=f"{metric}_mean")
        for split, rows in scored.groupby("split", sort=False):
            text = map(format_mean, rows[f"{metric}_mean"], rows[f"{metric}_std"])
            cells = rows[index].map(format_setting).assign(model=rows.model, text=list(text))
            caption = f"{SPLITS[split].capitalize()} {name}"
            if rows.seeds.max() > 1:
                caption += f": mean ± standard deviation over up to {rows.seeds.max()} seeds"
            yield f"{caption}.", by_model(cells, index)


def markdown(caption: str, table: pd.DataFrame) -> str:
    """A table of text below its caption."""
    text = table.map(lambda cell: str(cell).replace("|", r"\|"))
    body = text.to_markdown(index=False, disable_numparse=True, stralign="right")
    return f"{caption}\n\n{body}\n\n"


LATEX_HEAD = "% Needs the booktabs package.\n"


def latex(caption: str, table: pd.DataFrame, label: str | None = None) -> str:
    """A table of text as a LaTeX table."""
    columns = "r" * len(table.columns)
    text = table.to_latex(
        index=False, caption=caption, label=label, column_format=columns, escape=True
    )
    return text.replace("±", r"$\pm$")
