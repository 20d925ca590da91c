"""Fill the tables of the README and docs/ from the outputs.

A table stands between ``<!-- table: NAME -->`` and ``<!-- end -->``, and is made by the function
of that name below.
"""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from pca2vae.paper.examples import check
from pca2vae.paper.studies import common
from pca2vae.paper.studies.generation_figures import SAMPLERS
from pca2vae.report.style import title
from pca2vae.report.tables import over_seeds
from pca2vae.support.files import write_text

BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
TABLES: dict[str, Callable[[], pd.DataFrame | str]] = {}


def table(function: Callable[[], pd.DataFrame | str]) -> Callable[[], pd.DataFrame | str]:
    TABLES[function.__name__] = function
    return function


def decimals(values: pd.Series, places: int = 3) -> pd.Series:
    return values.map(f"{{:,.{places}f}}".format, na_action="ignore").fillna("")


@table
def paper() -> str:
    files = (Path(f"outputs/paper/table{number}.md") for number in (1, 2))
    return "".join(path.read_text(encoding="utf-8") for path in files).strip()


@table
def verdicts() -> pd.DataFrame:
    cells = common.read("verdicts").astype({"readings": "string", "side": "string"})
    cells = cells.fillna({"readings": "", "side": ""})
    interval = " (" + decimals(cells.low) + " to " + decimals(cells.high) + ")"
    verdict = cells.verdict.str.removesuffix(" a named reading")
    named = cells.readings.str.replace(" ", ", ").where(verdict.str.endswith("under"), cells.side)
    columns = {
        "table": cells.table,
        "model": cells.model.map(title),
        "K": cells.k,
        "paper": cells.paper_mse,
        "ours": decimals(cells.mse, 4) + interval.where(cells.model != "pca", ""),
        "readings that match": cells.readings_matched.astype(str)
        + " of "
        + cells.readings_tried.astype(str),
        "verdict": (verdict + ": " + named).str.removesuffix(": ").str.replace("under:", "under"),
    }
    return pd.DataFrame(columns)


@table
def claims() -> pd.DataFrame:
    rows = common.read("claims")
    wide = rows.pivot(index="claim", columns="faces", values="verdict")
    return wide.loc[rows.claim.unique(), rows.faces.unique()].reset_index()


@table
def held_out() -> pd.DataFrame:
    rows = common.read("held_out").query("split == 'test' and k in (2, 10, 100)")
    parts = [
        over_seeds(own).assign(unseen=protocol)
        for protocol, own in rows.groupby("protocol", sort=False)
    ]
    return pd.concat(parts).set_index("unseen").reset_index()


@table
def linear() -> pd.DataFrame:
    worst = common.read("linear").groupby("k").max()
    columns = {
        "linear AE": decimals(worst.mse, 4),
        "PCA": decimals(worst.pca_mse, 4),
        "largest principal angle": decimals(worst.degrees, 2) + "°",
    }
    return pd.DataFrame(columns).rename_axis("K").reset_index()


@table
def generation() -> pd.DataFrame:
    rows = common.read("generation").sort_values("k", kind="stable")
    means = rows.groupby(["k", "sampler"], sort=False, dropna=False).mean(numeric_only=True)
    means = means.reset_index()
    names = {name: label for name, (label, _) in SAMPLERS.items()} | {"copies": "training faces"}
    columns = {
        "K": decimals(means.k, 0),
        "samples from": means.sampler.map(names),
        "precision": decimals(means.precision, 2),
        "recall": decimals(means.recall, 2),
        f"to nearest training face (unseen faces: {rows.real_nearest_train.iloc[0]:.3f})": decimals(
            means.nearest_train
        ),
        "Gaussian log-likelihood": decimals(means.log_likelihood, 0),
    }
    return pd.DataFrame(columns)


@table
def thesis() -> pd.DataFrame:
    rows = common.read("thesis")
    scores = " (" + decimals(rows.vae_f_score, 2) + " against " + decimals(rows.f_score, 2) + ")"
    wide = rows.assign(text=rows.verdict + scores).pivot(index="rival", columns="k", values="text")
    wide = wide.rename(index=lambda name: SAMPLERS[name][0], columns="K={}".format)
    return wide.rename_axis("the VAE beats").reset_index()


@table
def variants() -> pd.DataFrame:
    rows = common.read("variants").query("split == 'test'")
    parts = []
    for protocol, own in rows.groupby("protocol", sort=False):
        wide = over_seeds(own).set_index("K").T.rename(columns="K={}".format)
        gain = own[own.model == "best"].groupby("k").below_pca.mean()
        wide.loc["**best, below the better PCA**"] = [f"**{share:.0%}**" for share in gain]
        parts.append(wide.rename_axis("model").reset_index().assign(unseen=protocol))
    return pd.concat(parts).set_index("unseen").reset_index()


@table
def misprints() -> pd.DataFrame:
    return pd.DataFrame([row for name in check.EXAMPLES for row in check.misprints(name)])


def filled(text: str) -> str:
    def block(match: re.Match[str]) -> str:
        made = TABLES[match[2]]()
        if isinstance(made, pd.DataFrame):
            made = made.to_markdown(index=False, disable_numparse=True)
        return f"{match[1]}\n{made}\n\n{match[3]}"

    return BLOCK.sub(block, text)


if __name__ == "__main__":
    for path in [Path("README.md"), *Path("docs").glob("*.md")]:
        write_text(path, filled(path.read_text(encoding="utf-8")))
