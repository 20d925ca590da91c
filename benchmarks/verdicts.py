"""Is the verdict right? On generated tables with known answers, and on real data that misleads."""

import os
from collections.abc import Iterator
from typing import Any

import generated
import numpy as np
import pandas as pd
import public
from measuring import Row, main

from pca2vae import Autoencoder, compare

# The rule was developed on seed 1000, which is never reported.
SEED = int(os.environ.get("PCA2VAE_SEED", 0))
# A table's verdict comes from `ppca` and `masked`, whatever else is fitted. So little else is.
QUICK: dict[str, Any] = {"models": ["pca", Autoencoder(hidden=(), epochs=1)], "seeds": 1}


def known_answers() -> Iterator[Row]:
    for case in generated.cases(SEED):
        result = compare(case.table, group=case.group, **QUICK)
        rows, columns = case.table.shape
        size = {"rows": rows, "columns": columns - bool(case.group), "rank": case.rank}
        yield {"family": case.family, **size, "verdict": result.verdict, "k": result.k}


def traps() -> Iterator[Row]:
    """Inputs on which reconstruction error alone gives a confident and wrong answer."""
    generator = np.random.default_rng(SEED)
    titanic = pd.read_csv(public.path("tables/titanic.csv"))
    shuffled = titanic.apply(lambda column: generator.permutation(column.to_numpy()))
    missing, huge = (generated.curved(generator, 400, 8, "sines") for _ in range(2))
    missing[16, 2], huge[16, 2] = -999, 9.96921e36
    cases: dict[str, tuple[Any, dict[str, Any]]] = {
        "Gaussian noise, 1,000 x 4": (generator.standard_normal((1000, 4)), {}),
        "Titanic, each column shuffled": (shuffled, {}),
        "curved, with a cell of -999": (missing, {}),
        "curved, with a cell of 9.96921e36": (huge, {}),
        "sonar, with --k 8,9": (public.table("sonar")[0], {"k": [8, 9]}),
    }
    for name, (data, options) in cases.items():
        result = compare(data, **QUICK, **options)
        said = " ".join(repr(result).splitlines())
        yield {"input": name, "verdict": result.verdict, "k": result.k, "summary": said}


def drift() -> Iterator[Row]:
    """The error that --time reports for 2,000 hours, beside that on the next 500."""
    hours = pd.read_csv(public.path("tables/pollution.csv"))
    hours["when"] = pd.to_datetime(hours[["year", "month", "day", "hour"]])
    hours = hours.drop(columns=["No", "year", "month", "day", "hour"])
    for start in range(0, 40_000, 10_000):
        past, future = hours[start : start + 2000], hours[start + 2000 : start + 2500]
        result = compare(past, time="when", **QUICK)
        later = compare(past, test=future, ignore="when", k=result.k, **QUICK)
        reported, then = (_score(own.results, result.model, result.k) for own in (result, later))
        warned = any("drift" in warning for warning in result.warnings)
        yield {"first hour": start, "reported": reported, "next 500 hours": then, "warned": warned}


def fashion() -> Iterator[Row]:
    """Six slices of 2,000 images, and then all 60,000, at K=10."""
    test, train = public.fashion("t10k")[0], public.fashion("train")[0]
    slices = {f"test, from {at:,}": test[at : at + 2000] for at in range(0, 10_000, 2000)}
    for name, images in (slices | {"train, from 0": train[:2000], "all 60,000": train}).items():
        result = compare(images, k=10, models=["pca", "ae", "best"], seeds=1, holdout=0.2)
        scores = result.results.query("split == 'verdict' and k == 10").groupby("model").score
        errors = scores.mean()[["pca", "ae", "best"]].to_dict()
        yield {"images": name, "verdict": result.verdict, "model": result.model, **errors}


def _score(results: pd.DataFrame, model: str, k: int) -> float:
    return results[(results.model == model) & (results.k == k)].score.mean()


if __name__ == "__main__":
    main(__doc__, known_answers, traps, drift, fashion)
