"""Does one reading of the paper give a whole table? This is the search, and joint.py judges it.

The rule, which was fixed before any of these fits was made:

1. A reading is one value for each choice, shared by both networks, both tables and every K. Its
   length is one share of the paper's 300 and 400 epochs.
2. The candidates are every combination of what the paper leaves open, and a seeded draw of
   combinations that go against its text. conf/study/joint.yaml lists the values.
3. Each is fitted at one K of Table 2. A reading that misses there cannot give that table.
4. The finalists are those nearest to the two printed errors there, by the larger of the two
   ratios: the best that keep to the text, at full length, and the best of all others, at any
   length. They are fitted at every K of both tables.
5. A cell is matched as in rule.py. A reading's result is the most cells that one length matches.
"""

import shutil
import sys
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import OmegaConf

from pca2vae.experiments import jobs, results
from pca2vae.paper.published import TABLES, printed
from pca2vae.support.settings import compose, plain

OUT = Path("outputs/studies/fits/joint")
NETWORKS = ("ae", "vae")

Reading = dict[str, Any]


def candidates(search: Mapping[str, Any]) -> list[Reading]:
    def combinations(choices: Mapping[str, list[Any]]) -> list[Reading]:
        return [dict(zip(choices, own, strict=True)) for own in product(*choices.values())]

    free, against = search["open"], search["against"]
    wider = {name: free.get(name, []) + against.get(name, []) for name in free | against}
    others = [reading for reading in combinations(wider) if goes_against(reading)]
    drawn = np.random.default_rng(0).choice(len(others), search["drawn"], replace=False)
    return combinations(free) + [others[at] for at in drawn]


def goes_against(reading: Reading) -> bool:
    """The paper has batch normalization, a learning rate of 0.001 and no dropout."""
    rate = reading.get("learning_rate", 0.001)
    return reading["batch_norm"] == "none" or bool(reading.get("dropout")) or rate != 0.001


def name(reading: Reading) -> str:
    return " ".join(f"{setting}={value}" for setting, value in reading.items())


def curves(
    readings: Sequence[Reading], table: str, ks: Sequence[int], overrides: Sequence[str]
) -> pd.DataFrame:
    """The training error of each reading at each share of the epochs."""
    found = []
    for model in NETWORKS:
        settings = compose([f"experiment={table}", "study=joint", f"model={model}", *overrides])
        epochs = settings.epochs or settings.model.epochs
        every = max(1, epochs // settings.search.points)
        # The AE has no reduction, so readings that differ in that alone share their AE.
        own = {name(r): {n: v for n, v in r.items() if n in settings.model} for r in readings}
        OmegaConf.set_struct(settings, False)
        settings.k = list(ks)
        settings.variations = {model: {name(r): r | {"record_every": every} for r in own.values()}}
        run = OUT / f"{table}-{model}-k{ks[0]}"
        print(*jobs.run(settings, run), sep="\n")  # a fit that diverges matches nothing
        rows = results.read([run]).query("split == 'curve'")
        fits = pd.DataFrame({"reading": list(own), "variation": list(map(name, own.values()))})
        found.append(fits.merge(rows.assign(share=rows.epochs_run / epochs, table=int(table[-1]))))
    return pd.concat(found)[["reading", "table", "model", "k", "share", "mse"]]


def finalists(screened: pd.DataFrame, readings: Sequence[Reading], count: int) -> list[Reading]:
    paper = [float(printed("table2", row.model, row.k) or "nan") for row in screened.itertuples()]
    off = screened.assign(off=np.abs(np.log(screened.mse / paper)))
    worst = (
        off.pivot(index=["reading", "share"], columns="model", values="off").dropna().max(axis=1)
    )
    faithful = [name(reading) for reading in readings if not goes_against(reading)]
    first = worst.xs(1.0, level="share").reindex(faithful).nsmallest(count).index
    second = worst.groupby("reading").min().drop(first).nsmallest(count).index
    return [reading for reading in readings if name(reading) in (*first, *second)]


def main(overrides: Sequence[str]) -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    search = plain(compose(["study=joint", *overrides]).search)
    readings = candidates(search)
    found = [curves(readings, "table2", [search["screen"]], overrides)]
    best = finalists(found[0], readings, search["finalists"])
    for table, cells in TABLES.items():
        ks = [k for k in cells["ae"] if (table, k) != ("table2", search["screen"])]
        found.append(curves(best, table, ks, overrides))
    against = {name(reading): goes_against(reading) for reading in readings}
    rows = pd.concat(found)
    results.write_csv(OUT / "curves.csv", rows.assign(against=rows.reading.map(against)))


if __name__ == "__main__":
    main(sys.argv[1:])
