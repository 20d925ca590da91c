"""Check that the verdict does not depend on luck, and that its interval means what it says."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import public
from measuring import Row, in_parallel, run_benchmarks
from sklearn import datasets
from verdicts import QUICK, SEED

from pca2vae import compare, io
from pca2vae.comparison.run import run_comparison
from pca2vae.comparison.settings import CompareSettings

TABLES = ["wine", "iris", "diabetes", "penguins", "sonar", "ionosphere"]
N_ORDERS = 5
N_SPLIT_SEEDS = 10

# The coverage is simulated on many draws of each of these kinds of table.
SHAPES = ["linear", "slightly curved", "curved"]
N_DRAWS = 20
N_ROWS = 200
N_COLUMNS = 6


def load(name: str) -> pd.DataFrame:
    """A small real table, without its label."""
    if name == "penguins":
        return pd.read_csv(public.path("tables/penguins.csv")).drop(columns="species")
    if name in ("sonar", "ionosphere"):
        return pd.DataFrame(public.load_table(name).features)
    return getattr(datasets, f"load_{name}")(as_frame=True).data


def row_orders() -> Iterator[Row]:
    """The verdict and K on each table, with its rows in five orders. The first is the file's."""
    return in_parallel(verdict_in_order, product(TABLES, range(N_ORDERS)))


def verdict_in_order(case: tuple[str, int]) -> Row:
    """The verdict on a table whose rows are shuffled with a seed, or not at all for 0."""
    name, seed = case
    table = load(name)
    if seed:
        table = table.sample(frac=1, random_state=seed, ignore_index=True)
    result = compare(table, **QUICK)
    return {"table": name, "order": seed, "verdict": result.verdict, "k": result.k}


def split_seeds() -> Iterator[Row]:
    """The verdict and K on each table, with ten seeds for the folds."""
    return in_parallel(verdict_with_split_seed, product(TABLES, range(N_SPLIT_SEEDS)))


def verdict_with_split_seed(case: tuple[str, int]) -> Row:
    """`compare` has no argument for this seed, so the comparison is run directly."""
    name, seed = case
    settings = CompareSettings(split_seed=seed, **QUICK)
    result = run_comparison(
        io.read(load(name)), settings, None, out=None, force=False, verbose=False, command=""
    )
    return {"table": name, "seed": seed, "verdict": result.verdict, "k": result.k}


def coverage() -> Iterator[Row]:
    """The network's gain and its interval, on fresh draws of three kinds of table.

    The true gain for a kind of table is taken to be the mean over its draws.
    """
    return in_parallel(interval_of_gain, product(SHAPES, range(N_DRAWS)))


def interval_of_gain(case: tuple[str, int]) -> Row:
    """The comparison that decides the verdict on one draw."""
    shape, draw = case
    table = draw_table(shape, np.random.default_rng([SEED, SHAPES.index(shape), draw]))
    result = compare(table, k=N_COLUMNS - 1, transform="none", **QUICK)
    comparison = result._findings.verdict.comparison
    assert comparison is not None
    return {"data": shape, "gain": comparison.gain, "low": comparison.low, "high": comparison.high}


def draw_table(shape: str, generator: np.random.Generator) -> np.ndarray:
    """New rows from a distribution that is the same in every draw."""
    noise = generator.standard_normal((N_ROWS, N_COLUMNS))
    if shape == "curved":
        position = generator.uniform(-3, 3, (N_ROWS, 1))
        return np.sin(position * np.linspace(0.5, 2, N_COLUMNS) + range(N_COLUMNS)) + 0.3 * noise
    loadings = np.random.default_rng(SEED).standard_normal((2, N_COLUMNS))
    signal = generator.standard_normal((N_ROWS, 2)) @ loadings
    if shape == "slightly curved":
        signal += 0.25 * np.resize([1, -1], N_COLUMNS) * np.square(signal)
    return signal + 0.5 * noise


if __name__ == "__main__":
    run_benchmarks(__doc__, row_orders, split_seeds, coverage)
