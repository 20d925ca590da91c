"""How many of each table's cells one reading matches. joint_search.py has the rule."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.studies import common, rule
from pca2vae.plots import style

CELL = ["table", "model", "k"]
KINDS = {False: "keeps to the text", True: "goes against the text"}


def single_changes(readings: pd.DataFrame) -> pd.DataFrame:
    """Those of the readings study. One that is the VAE's alone has the default AE."""
    wide = readings.query("model != 'pca'").pivot(index="reading", columns=CELL, values="mse")
    rows = wide.fillna(wide.loc[results.DEFAULT]).melt(ignore_index=False, value_name="mse")
    return rows.assign(share=1.0, against=rows.index == "no_norm").reset_index()


def judged(curves: pd.DataFrame, seeds: pd.DataFrame) -> pd.DataFrame:
    """The cells of each reading and table: at full length, and at the length that suits it best."""
    cells = seeds.query("model != 'pca'").dropna(subset="paper_mse")
    widths = map(rule.relative_width, cells.mse, cells.mse_std, cells.seeds)
    cells = cells.assign(width=list(widths), cells=cells.groupby("table").k.transform("size"))
    rows = curves.merge(cells[[*CELL, "paper_mse", "width", "cells"]])
    rows["matched"] = list(map(rule.matches, rows.paper_mse, rows.mse, rows.width))
    rows["off"] = np.abs(np.log(rows.mse / rows.paper_mse.astype(float)))
    rows["against_text"] = rows.against | (rows.share < 1)
    lengths = rows.groupby(["table", "reading", "share"])
    rows["cells_fitted"] = lengths.matched.transform("size")
    rows["cells_matched"] = lengths.matched.transform("sum")
    rows["largest_ratio"] = np.exp(lengths.off.transform("max"))
    order = ["table", "against_text", "cells_matched", "cells_fitted", "largest_ratio"]
    rows = rows.sort_values(
        [*order, "reading", "share", "model", "k"],
        ascending=[True, True, False, False, *[True] * 5],
    )
    best = rows.groupby(["table", "reading", "against_text"]).share.transform("first")
    counts = ["cells", "cells_fitted", "cells_matched", "largest_ratio"]
    columns = [
        "table",
        "against_text",
        "reading",
        "share",
        *counts,
        "model",
        "k",
        "paper_mse",
        "mse",
        "matched",
    ]
    return rows.loc[rows.share == best, columns]


def best_readings(table: pd.DataFrame) -> pd.DataFrame:
    """The cells of the one best reading of each kind, of those that were fitted at every K."""
    whole = table[table.cells_fitted == table.cells]
    leaders = whole.groupby(["table", "against_text"])[["reading", "share"]].first()
    return whole.merge(leaders.reset_index())


def figure(table: pd.DataFrame) -> Figure:
    drawn = style.figure(3.4)
    panels = drawn.subplots(1, 2, sharey=True, width_ratios=[1, 2])
    looks = {False: ("#332288", "o", -0.12), True: ("#CC6677", "s", 0.12)}
    for axes, (number, own) in zip(panels, table.groupby("table"), strict=True):
        cells = own.drop_duplicates(["model", "k"]).sort_values(["model", "k"])
        place = pd.Series(
            range(len(cells)), pd.MultiIndex.from_frame(cells[["model", "k"]]), name="x"
        )
        own = own.join(place, on=["model", "k"]).assign(ratio=own.mse / own.paper_mse.astype(float))
        axes.axhline(1, color="black", linewidth=0.8, label="the paper")
        axes.plot(own.x, own.ratio, "_", color="#BBBBBB", label="every reading")
        counts = []
        for against, best in best_readings(own).groupby("against_text"):
            colour, marker, shift = looks[against]
            label = f"the best that {KINDS[against]}"
            axes.plot(best.x + shift, best.ratio, marker, color=colour, mfc="white", label=label)
            axes.plot(best.x[best.matched] + shift, best.ratio[best.matched], marker, color=colour)
            counts.append(best.cells_matched.iloc[0])
        axes.set_xticks(
            range(len(cells)), [f"{style.title(c.model)}\nK={c.k}" for c in cells.itertuples()]
        )
        axes.set_title(
            f"Table {number}: at most {max(counts)} of {len(cells)} cells match (filled)"
        )
    panels[0].set_ylabel("our training MSE / the paper's")
    style.log_y(panels[0])
    drawn.legend(*panels[1].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return drawn


if __name__ == "__main__":
    tried = [pd.read_csv(common.FITS / "joint/curves.csv"), single_changes(common.read("readings"))]
    found = judged(pd.concat(tried), common.read("seeds"))
    common.write("joint", found, figure(found))
