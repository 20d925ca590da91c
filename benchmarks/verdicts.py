"""Check the verdict on generated tables with known answers, and on real data that mislead."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import generated
import numpy as np
import pandas as pd
import public
from measuring import Row, in_parallel, run_benchmarks
from sklearn.metrics import silhouette_score

from pca2vae import compare

# The decision rules were developed on the seeds 1 and 1000, which are not reported.
SEED = int(os.environ.get("PCA2VAE_SEED", 2))

# Arguments of compare that save time, and change no verdict.
QUICK: dict[str, Any] = {"verdict_only": True}

# These tables are compared a second time, with each standardized column exponentiated.
EXPONENTIATED_SIZES = [(150, 30), (300, 10), (500, 4), (500, 20)]
EXPONENTIATED_FAMILIES = [
    "noise, Gaussian",
    "linear",
    "curved",
    "linear, skewed factors",
    "clustered",
]

NETCDF_FILL_VALUE = 9.96921e36  # what NetCDF files hold in place of a missing value

IMAGES_PER_SLICE = 2000


def known_answers() -> Iterator[Row]:
    """The verdict and the K for each generated table."""
    return in_parallel(describe_verdict, generated.cases(SEED))


def describe_verdict(case: generated.Case) -> Row:
    """What `compare` says about a generated table, beside what is known about it."""
    result = compare(case.table, group=case.group, time=case.time, **QUICK)
    features = [column for column in case.table if column not in (case.group, case.time)]
    return {
        "family": case.family,
        "rows": len(case.table),
        "columns": len(features),
        "rank": case.rank,
        "verdict": result.verdict,
        "k": result.k,
        "transformed": bool(result.pipeline[0].preprocessing.transforms),
    }


def exponentiated() -> Iterator[Row]:
    """The verdict on twenty of those tables, after exponentiating their standardized columns."""
    chosen: dict[tuple[str, tuple[int, int]], generated.Case] = {}
    for case in generated.cases(SEED):
        if case.family in EXPONENTIATED_FAMILIES and case.table.shape in EXPONENTIATED_SIZES:
            skewed = pd.DataFrame(generated.exponentiated(case.table.to_numpy())).add_prefix("x")
            chosen.setdefault((case.family, case.table.shape), replace(case, table=skewed))
    return in_parallel(describe_verdict, chosen.values())


def counts() -> Iterator[Row]:
    """How well the code tells apart the kinds of cell in generated counts of genes."""
    table, kinds = generated.cell_counts(np.random.default_rng(SEED))
    for scale in ("each", "counts"):
        result = compare(table, scale=scale, **QUICK)
        codes = result.pipeline.transform(table)
        yield {
            "scale": scale,
            "verdict": result.verdict,
            "K": result.k,
            "silhouette": silhouette_score(codes, kinds),
            "correlation of z1 with the total": abs(np.corrcoef(codes[:, 0], table.sum(1))[0, 1]),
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
    table, _ = generated.curved(generator, rows=400, columns=8, shape="sines")
    table[16, 2] = value
    return table


def verdict_row(name: str, data: pd.DataFrame | np.ndarray, k: list[int] | None = None) -> Row:
    """What `compare` says about the data, with its whole summary on one line."""
    result = compare(data, k=k, **QUICK)
    summary = " ".join(repr(result).splitlines())
    return {"input": name, "verdict": result.verdict, "k": result.k, "summary": summary}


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
    run_benchmarks(__doc__, known_answers, exponentiated, counts, traps, fashion)
