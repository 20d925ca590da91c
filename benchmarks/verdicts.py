"""Check the verdict on generated tables with known answers, and on real data that mislead."""

import os
from collections.abc import Iterator
from typing import Any

import generated
import numpy as np
import pandas as pd
import public
from measuring import Row, run_benchmarks

from pca2vae import Autoencoder, compare

# The decision rules were developed on seed 1000, which is never reported.
SEED = int(os.environ.get("PCA2VAE_SEED", 0))

# Arguments of compare that save time. A table's verdict comes from `ppca` and `masked` whatever
# else is fitted, so the other models are made as cheap as they can be.
QUICK: dict[str, Any] = {"models": ["pca", Autoencoder(hidden=(), epochs=1)], "seeds": 1}

NETCDF_FILL_VALUE = 9.96921e36  # what NetCDF files hold in place of a missing value

# The drift benchmark fits on a stretch of hours, and tests on the hours that follow.
FIRST_HOURS = range(0, 40_000, 10_000)
PAST_HOURS = 2000
FUTURE_HOURS = 500

IMAGES_PER_SLICE = 2000


def known_answers() -> Iterator[Row]:
    """The verdict and the K for each generated table."""
    for case in generated.cases(SEED):
        result = compare(case.table, group=case.group, **QUICK)
        features = [column for column in case.table if column != case.group]
        yield {
            "family": case.family,
            "rows": len(case.table),
            "columns": len(features),
            "rank": case.rank,
            "verdict": result.verdict,
            "k": result.k,
        }


def traps() -> Iterator[Row]:
    """The verdict on inputs for which reconstruction error gives a confident and wrong answer."""
    generator = np.random.default_rng(SEED)
    titanic = pd.read_csv(public.path("tables/titanic.csv"))
    shuffled = titanic.apply(lambda column: generator.permutation(column.to_numpy()))
    with_code = curved_with_one_cell(generator, generated.MISSING_VALUE_CODE)
    with_fill_value = curved_with_one_cell(generator, NETCDF_FILL_VALUE)
    noise = generator.standard_normal((1000, 4))
    sonar = public.load_table("sonar").features

    yield verdict_row("Gaussian noise, 1,000 x 4", noise)
    yield verdict_row("Titanic, each column shuffled", shuffled)
    yield verdict_row("curved, with a cell of -999", with_code)
    yield verdict_row("curved, with a cell of 9.96921e36", with_fill_value)
    yield verdict_row("sonar, with --k 8,9", sonar, k=[8, 9])


def curved_with_one_cell(generator: np.random.Generator, value: float) -> np.ndarray:
    """A curved table in which one cell is replaced by ``value``."""
    table = generated.curved(generator, rows=400, columns=8, shape="sines")
    table[16, 2] = value
    return table


def verdict_row(name: str, data: pd.DataFrame | np.ndarray, k: list[int] | None = None) -> Row:
    """What `compare` says about the data, with its whole summary on one line."""
    result = compare(data, k=k, **QUICK)
    summary = " ".join(repr(result).splitlines())
    return {"input": name, "verdict": result.verdict, "k": result.k, "summary": summary}


def drift() -> Iterator[Row]:
    """The error that --time reports for hourly air pollution, beside that on the next hours."""
    hours = pd.read_csv(public.path("tables/pollution.csv"))
    date_columns = ["year", "month", "day", "hour"]
    hours["when"] = pd.to_datetime(hours[date_columns])
    hours = hours.drop(columns=["No", *date_columns])
    for start in FIRST_HOURS:
        end = start + PAST_HOURS
        past = hours[start:end]
        future = hours[end : end + FUTURE_HOURS]
        on_past = compare(past, time="when", **QUICK)
        on_future = compare(past, test=future, ignore="when", k=on_past.k, **QUICK)
        yield {
            "first hour": start,
            "reported": mean_score(on_past.results, on_past.model, on_past.k),
            f"next {FUTURE_HOURS} hours": mean_score(on_future.results, on_past.model, on_past.k),
            "warned": any("drift" in warning for warning in on_past.warnings),
        }


def mean_score(results: pd.DataFrame, model: str, k: int) -> float:
    """The mean score of one model at one K, over the rows of a results table."""
    return results[(results.model == model) & (results.k == k)].score.mean()


def fashion() -> Iterator[Row]:
    """The verdict at K=10 on six slices of Fashion-MNIST, and on all its training images."""
    test_images = public.load_fashion_mnist("t10k").images
    train_images = public.load_fashion_mnist("train").images
    slices = {}
    for start in range(0, len(test_images), IMAGES_PER_SLICE):
        slices[f"test, from {start:,}"] = test_images[start : start + IMAGES_PER_SLICE]
    slices["train, from 0"] = train_images[:IMAGES_PER_SLICE]
    slices[f"all {len(train_images):,}"] = train_images

    models = ["pca", "ae", "best"]
    for name, images in slices.items():
        result = compare(images, k=10, models=models, seeds=1, holdout=0.2)
        verdict_rows = result.results.query("split == 'verdict'")
        errors = {model: mean_score(verdict_rows, model, k=10) for model in models}
        yield {"images": name, "verdict": result.verdict, "model": result.model, **errors}


if __name__ == "__main__":
    run_benchmarks(__doc__, known_answers, traps, drift, fashion)
