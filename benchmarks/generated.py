"""Tables whose right verdict is known, because they were made to have it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import datasets

# (rows, columns). Each family of tables is made at each size.
SIZES = [
    (100, 4),
    (150, 30),
    (300, 10),
    (300, 100),
    (500, 4),
    (500, 20),
    (600, 60),
    (1000, 8),
    (1000, 100),
    (2000, 15),
    (5000, 6),
    (5000, 40),
]

# Real tables, which lose their structure when each column is shuffled. They take turns.
REAL_TABLES = [
    datasets.load_wine,
    datasets.load_breast_cancer,
    datasets.load_diabetes,
    datasets.load_digits,
]

# A linear table's rank is kept low enough for its rows and columns to reveal it.
MAX_LINEAR_RANK = 10
COLUMNS_PER_LINEAR_FACTOR = 3
ROWS_PER_LINEAR_FACTOR = 30

# A curved table has fewer factors, since a curved surface takes more data to learn.
MAX_CURVED_RANK = 3
COLUMNS_PER_CURVED_FACTOR = 4

MISSING_VALUE_CODE = -999  # a common way to write "missing", which reads as a number
MEASUREMENTS_PER_SUBJECT = 5


@dataclass(frozen=True)
class Case:
    """A generated table, and what is known about it."""

    family: str
    table: pd.DataFrame
    rank: int | None = None  # the number of factors, of a linear or a curved table
    group: str | None = None  # the column that says which rows belong to one subject
    time: str | None = None  # the column that gives the rows' order in time


def linear(
    generator: np.random.Generator, rows: int, columns: int, skewed_factors: bool = False
) -> tuple[np.ndarray, int]:
    """A table of a clear rank, and that rank.

    All factors are equally strong, and the noise is a tenth to a half of the signal.
    """
    max_rank = min(
        MAX_LINEAR_RANK,
        max(1, columns // COLUMNS_PER_LINEAR_FACTOR),
        rows // ROWS_PER_LINEAR_FACTOR,
    )
    rank = int(generator.integers(1, max_rank + 1))
    orthonormal_axes = np.linalg.qr(generator.standard_normal((columns, rank))).Q.T
    loadings = orthonormal_axes * np.sqrt(columns / rank)  # the signal's mean variance is 1
    noise_std = generator.uniform(0.1, 0.5)
    noise = noise_std * generator.standard_normal((rows, columns))
    factors = generator.standard_normal((rows, rank))
    if skewed_factors:
        factors = generator.exponential(size=(rows, rank))
    return factors @ loadings + noise, rank


def curved(
    generator: np.random.Generator, rows: int, columns: int, shape: str
) -> tuple[np.ndarray, int]:
    """A table of one to three factors, seen through "sines" or "products", and their number."""
    max_rank = min(MAX_CURVED_RANK, columns // COLUMNS_PER_CURVED_FACTOR)
    rank = int(generator.integers(1, max_rank + 1))
    factors = generator.uniform(-2, 2, (rows, rank))
    first_mixture = factors @ generator.standard_normal((rank, columns))
    second_mixture = factors @ generator.standard_normal((rank, columns))
    phase = generator.uniform(0, 2 * np.pi, columns)
    if shape == "sines":
        signal = np.sin(1.5 * first_mixture / rank**0.5 + phase)
    else:
        signal = np.tanh(first_mixture + phase - np.pi) * np.cos(second_mixture / rank**0.5)
    signal /= signal.std(axis=0)
    noise_std = generator.uniform(0.03, 0.15)
    return signal + noise_std * generator.standard_normal(signal.shape), rank


def exponentiated(values: np.ndarray) -> np.ndarray:
    """The exponential of each standardized column, which is as skewed as prices and incomes are."""
    return np.exp((values - values.mean(axis=0)) / values.std(axis=0))


def clustered(generator: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """A table of three to eight well-separated clusters."""
    n_clusters = int(generator.integers(3, 9))
    centres = generator.standard_normal((n_clusters, columns))
    return generator.choice(centres, rows) + 0.3 * generator.standard_normal((rows, columns))


def repeated_measurements(
    generator: np.random.Generator, rows: int, columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """Near-duplicates of the rows of a linear table, in random order, and the subject of each."""
    subject = generator.permutation(rows) // MEASUREMENTS_PER_SUBJECT
    # The spare subjects are never measured. They let even the smallest table have a factor.
    n_subjects = rows // MEASUREMENTS_PER_SUBJECT + ROWS_PER_LINEAR_FACTOR
    true_values, _ = linear(generator, n_subjects, columns)
    return true_values[subject] + 0.03 * generator.standard_normal((rows, columns)), subject


def in_random_units(values: np.ndarray, seed: int) -> pd.DataFrame:
    """The values as a table whose columns are scaled by factors from 0.01 to 1,000."""
    units = 10 ** np.random.default_rng(seed).uniform(-2, 3, values.shape[1])
    return pd.DataFrame(values * units).add_prefix("x")


def cases(seed: int) -> Iterator[Case]:
    """Fifteen tables at each of the sizes."""
    for index, size in enumerate(SIZES):
        rows, columns = size
        generator = np.random.default_rng([seed, index])
        real_table = REAL_TABLES[index % len(REAL_TABLES)]().data

        without_structure = {
            "noise, Gaussian": generator.standard_normal(size),
            "noise, skewed": generator.lognormal(size=size),
            "noise, heavy-tailed": generator.standard_t(2, size),
            "shuffled real table": generator.permuted(real_table, axis=0),
        }
        for family, values in without_structure.items():
            yield Case(family, in_random_units(values, seed))

        for _ in range(2):
            values, rank = linear(generator, rows, columns)
            yield Case("linear", in_random_units(values, seed), rank=rank)

        for shape in ("sines", "products"):
            values, rank = curved(generator, rows, columns, shape)
            yield Case("curved", in_random_units(values, seed), rank=rank)

        values, rank = curved(generator, rows, columns, "sines")
        values[generator.integers(rows), generator.integers(columns)] = MISSING_VALUE_CODE
        yield Case("curved, one wild cell", in_random_units(values, seed), rank=rank)

        yield Case("clustered", in_random_units(clustered(generator, rows, columns), seed))

        values, subject = repeated_measurements(generator, rows, columns)
        table = in_random_units(values, seed)
        yield Case("near-duplicates, not declared", table)
        yield Case("near-duplicates, with --group", table.assign(subject=subject), group="subject")

        values, rank = linear(generator, rows, columns)
        table = in_random_units(exponentiated(values), seed)
        yield Case("linear, skewed columns", table, rank=rank)

        values, rank = linear(generator, rows, columns, skewed_factors=True)
        yield Case("linear, skewed factors", in_random_units(values, seed), rank=rank)

        walks = in_random_units(generator.standard_normal(size).cumsum(axis=0), seed)
        yield Case("unrelated random walks", walks.assign(day=range(rows)), time="day")
