"""The paper's 18 cells and its claims in words, judged by rule.py."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.studies import common, rule
from pca2vae.plots import style

NETWORKS = ("ae", "vae")
TABLE_2 = (2, 5, 10, 100)


def cell_verdicts(seeds: pd.DataFrame, readings: pd.DataFrame) -> pd.DataFrame:
    cells = seeds.dropna(subset="paper_mse")
    return pd.DataFrame([_cell(cell, readings) for cell in cells.itertuples()])


def _of_cell(rows: pd.DataFrame, cell: Any) -> pd.DataFrame:
    return rows[(rows.table == cell.table) & (rows.model == cell.model) & (rows.k == cell.k)]


def _cell(cell: Any, readings: pd.DataFrame) -> dict[str, Any]:
    own = _of_cell(readings, cell)
    tried = dict(zip(own.reading, own.mse, strict=True)) | {results.DEFAULT: cell.mse}
    width = rule.relative_width(cell.mse, cell.mse_std, cell.seeds)
    if cell.model == "pca":
        del tried[results.DEFAULT]  # it is one of the resizes
    matched = [name for name, mse in tried.items() if rule.matches(cell.paper_mse, mse, width)]
    verdict = rule.UNDER_READING if matched else rule.NOT_REPRODUCED
    if results.DEFAULT in matched:
        verdict = rule.REPRODUCED
    side = "ours is lower" if cell.mse < float(cell.paper_mse) else "ours is higher"
    return {
        **{name: getattr(cell, name) for name in ("table", "model", "k", "paper_mse", "mse")},
        "low": cell.mse * (1 - width),
        "high": cell.mse * (1 + width),
        "readings_tried": len(tried),
        "readings_matched": len(matched),
        "readings": " ".join(matched),
        "side": "" if rule.matches(cell.paper_mse, cell.mse, width) else side,
        "verdict": verdict,
    }


def claim_verdicts(seeds: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """On the training faces of the paper's own tables, and on both kinds of held-out faces."""
    # Table 2 has the errors that the claims are about; only Table 1 has K=3.
    faces = {"training": seeds[(seeds.table == 2) | (seeds.k == 3)]}
    for protocol, own in held_out[held_out.split == "test"].groupby("protocol", sort=False):
        faces[f"unseen {protocol}"] = own
    rows = [
        {"claim": claim, "faces": name, "verdict": verdict, "evidence": evidence}
        for name, own in faces.items()
        for claim, verdict, evidence in claims(own)
    ]
    return pd.DataFrame(rows)


def claims(rows: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    def values(model: str, k: int, score: str = "mse") -> np.ndarray:
        return rows[(rows.model == model) & (rows.k == k)][score].to_numpy()

    def judged(pairs: list[tuple[str, str, int]], score: str = "mse") -> tuple[str, str]:
        """Each pair says that its first model scores lower than its second at that K."""
        sides = [(values(low, k, score), values(high, k, score)) for low, high, k in pairs]
        outcomes = [rule.is_lower(*side) for side in sides]
        signs = {True: "<", False: ">", None: "~"}
        evidence = "; ".join(
            f"K={k}: {low} {a.mean():.3f} {signs[outcome]} {high} {b.mean():.3f}"
            for (low, high, k), (a, b), outcome in zip(pairs, sides, outcomes, strict=True)
        )
        return rule.claim_verdict(outcomes), evidence

    yield "PCA is always weakest", *judged([(n, "pca", k) for k, n in product(TABLE_2, NETWORKS)])
    yield "The VAE beats the AE at K = 5 and 10", *judged([("vae", "ae", 5), ("vae", "ae", 10)])
    yield "The AE wins at K = 100", *judged([("ae", "vae", 100), ("ae", "pca", 100)])
    separation = [("pca", network, k) for k, network in product((2, 3), NETWORKS)]
    yield "Networks separate people better", *judged(separation, "nn_accuracy")

    errors = {k: values("vae", k) for k in TABLE_2}
    near = rule.SWEET * min(errors.values(), key=lambda own: own.mean())
    outcomes = [rule.is_lower(errors[10], near), *(rule.is_lower(near, errors[k]) for k in (2, 5))]
    evidence = "; ".join(f"K={k}: vae {own.mean():.3f}" for k, own in errors.items())
    yield "K = 10 is the sweet spot", rule.claim_verdict(outcomes), evidence


def figure(cells: pd.DataFrame, readings: pd.DataFrame) -> Figure:
    drawn = style.figure(3.6)
    axes = drawn.subplots()
    for x, cell in enumerate(cells.itertuples()):
        own = _of_cell(readings, cell)
        others = axes.plot([x + 0.25] * len(own), own.mse, "_", color="#777777")
        look, span = style.look(cell.model), [[cell.mse - cell.low], [cell.high - cell.mse]]
        ours = axes.errorbar(x, cell.mse, span, ls="", **look)
        paper = axes.plot(x - 0.25, float(cell.paper_mse), "*", color="black", markersize=6)
    names = [f"T{cell.table} {style.title(cell.model)} K={cell.k}" for cell in cells.itertuples()]
    axes.set_xticks(range(len(cells)), names, rotation=90)
    axes.set_ylabel(f"training {style.MSE}")
    style.log_y(axes)
    labels = ["the paper", "our default, with the 95% interval for one run", "each reading"]
    handles: list[Any] = [*paper, ours, *others]
    drawn.legend(handles, labels, loc="outside upper center", ncols=3)
    return drawn


if __name__ == "__main__":
    tried = common.read("readings")
    table = cell_verdicts(common.read("seeds"), tried)
    common.write("verdicts", table, figure(table, tried))
    by_seed = common.paper_tables(common.fits("seeds"))
    common.write("claims", claim_verdicts(by_seed, common.read("held_out")))
