"""Does one reading of the paper give a whole table? This is the search. ../joint.py scores it.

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

from pca2vae.errors import UserError
from pca2vae.experiments import jobs, results
from pca2vae.paper.published import TABLES, printed_mse
from pca2vae.support.settings import compose, to_dict

OUT = Path("outputs/studies/fits/joint")
NETWORKS = ("ae", "vae")
SCREENING_TABLE = "table2"
PAPER_LEARNING_RATE = 0.001

Reading = dict[str, Any]  # a value for each setting


def candidate_readings(search: Mapping[str, Any]) -> list[Reading]:
    """Every reading that keeps to the text, and a seeded draw of those that go against it."""
    open_choices = search["open"]
    all_choices = dict(open_choices)
    for setting, values in search["against"].items():
        all_choices[setting] = open_choices.get(setting, []) + values

    against_text = [reading for reading in _combinations(all_choices) if goes_against_text(reading)]
    indices = np.random.default_rng(0).choice(len(against_text), search["drawn"], replace=False)
    return _combinations(open_choices) + [against_text[index] for index in indices]


def _combinations(choices: Mapping[str, list[Any]]) -> list[Reading]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def goes_against_text(reading: Reading) -> bool:
    """Whether a reading departs from the paper's batch normalization, learning rate or dropout."""
    return (
        reading["batch_norm"] == "none"
        or bool(reading.get("dropout"))  # the paper has none
        or reading.get("learning_rate", PAPER_LEARNING_RATE) != PAPER_LEARNING_RATE
    )


def reading_name(reading: Reading) -> str:
    """A reading as text, such as "batch_size=64 batch_norm=after"."""
    return " ".join(f"{setting}={value}" for setting, value in reading.items())


def fit_curves(
    readings: Sequence[Reading], table: str, ks: Sequence[int], overrides: Sequence[str]
) -> pd.DataFrame:
    """Fit both networks under each reading, and return the training error over the epochs."""
    curves = pd.concat(_fit_network(model, readings, table, ks, overrides) for model in NETWORKS)
    curves["table"] = int(table.removeprefix("table"))
    return curves[["reading", "table", "model", "k", "share", "mse"]]


def _fit_network(
    model: str, readings: Sequence[Reading], table: str, ks: Sequence[int], overrides: Sequence[str]
) -> pd.DataFrame:
    """One network's curves. ``share`` is the share of the epochs that has been run at a point."""
    settings = compose([f"experiment={table}", "study=joint", f"model={model}", *overrides])
    epochs = settings.epochs or settings.model.epochs
    record_every = max(1, epochs // settings.search.points)

    # A variation is the part of a reading that applies to this network. The AE has no `reduction`,
    # so readings that differ in that alone share one variation, which is fitted once.
    variations = {}
    names = []
    for reading in readings:
        variation = {name: value for name, value in reading.items() if name in settings.model}
        variations[reading_name(variation)] = variation | {"record_every": record_every}
        names.append({"reading": reading_name(reading), "variation": reading_name(variation)})

    OmegaConf.set_struct(settings, False)  # allows new keys
    settings.k = list(ks)
    settings.variations = {model: variations}
    run = OUT / f"{table}-{model}-k{ks[0]}"
    try:
        jobs.run(settings, run)
    except UserError as error:  # the search goes on, and a fit that diverged matches no cell
        print(error)

    points = results.read([run]).query("split == 'curve'")
    points = points.assign(share=points.epochs_run / epochs)
    return pd.DataFrame(names).drop_duplicates().merge(points)


def choose_finalists(
    screened: pd.DataFrame, readings: Sequence[Reading], count: int
) -> list[Reading]:
    """The ``count`` best readings that keep to the text, and the ``count`` best of the rest."""
    distances = _distances_from_paper(screened)
    keeping_to_text = [
        reading_name(reading) for reading in readings if not goes_against_text(reading)
    ]
    at_full_length = distances.xs(1.0, level="share")
    best_keeping_to_text = at_full_length.reindex(keeping_to_text).nsmallest(count).index

    at_best_length = distances.groupby("reading").min()
    best_of_the_rest = at_best_length.drop(best_keeping_to_text).nsmallest(count).index

    finalists = {*best_keeping_to_text, *best_of_the_rest}
    return [reading for reading in readings if reading_name(reading) in finalists]


def _distances_from_paper(screened: pd.DataFrame) -> pd.Series:
    """|log(our error / the paper's)| of the network that is further off, by reading and share."""
    paper_errors = [
        float(printed_mse(SCREENING_TABLE, row.model, row.k) or np.nan)
        for row in screened.itertuples()
    ]
    rows = screened.assign(distance=np.abs(np.log(screened.mse / paper_errors)))
    by_network = rows.pivot(index=["reading", "share"], columns="model", values="distance")
    return by_network.dropna().max(axis=1)


def main(overrides: Sequence[str]) -> None:
    """Screen the candidates at one K, fit the finalists at the others, and write curves.csv."""
    shutil.rmtree(OUT, ignore_errors=True)
    search = to_dict(compose(["study=joint", *overrides]).search)
    readings = candidate_readings(search)
    screening_k = search["screen"]
    screened = fit_curves(readings, SCREENING_TABLE, [screening_k], overrides)
    finalists = choose_finalists(screened, readings, search["finalists"])

    curves = [screened]
    for table, cells in TABLES.items():
        ks = list(cells["ae"])
        if table == SCREENING_TABLE:
            ks = [k for k in ks if k != screening_k]
        curves.append(fit_curves(finalists, table, ks, overrides))

    rows = pd.concat(curves)
    against_text = {reading_name(reading): goes_against_text(reading) for reading in readings}
    results.write_csv(OUT / "curves.csv", rows.assign(against=rows.reading.map(against_text)))


if __name__ == "__main__":
    main(sys.argv[1:])
