"""Tables whose right verdict is known, because they were made to have it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import datasets

# (rows, columns). Each family below is made at each of them.
SIZES = [(100, 4), (150, 30), (300, 10), (300, 100), (500, 4), (500, 20), (600, 60), (1000, 8)]
SIZES += [(1000, 100), (2000, 15), (5000, 6), (5000, 40)]
REAL = [
    datasets.load_wine,
    datasets.load_breast_cancer,
    datasets.load_diabetes,
    datasets.load_digits,
]


@dataclass(frozen=True)
class Case:
    family: str
    table: pd.DataFrame
    rank: int | None = None  # of a linear table
    group: str | None = None


def linear(generator: np.random.Generator, rows: int, columns: int) -> tuple[np.ndarray, int]:
    """A clear rank: equally strong directions, and noise of a tenth to a half of the signal."""
    rank = int(generator.integers(1, min(10, max(1, columns // 3), rows // 30) + 1))
    axes = np.linalg.qr(generator.standard_normal((columns, rank))).Q.T * np.sqrt(columns / rank)
    noise = generator.uniform(0.1, 0.5) * generator.standard_normal((rows, columns))
    return generator.standard_normal((rows, rank)) @ axes + noise, rank


def curved(generator: np.random.Generator, rows: int, columns: int, shape: str) -> np.ndarray:
    """One to three hidden numbers, seen through sines or through products of them."""
    rank = int(generator.integers(1, min(3, columns // 4) + 1))
    z = generator.uniform(-2, 2, (rows, rank))
    one, two = (z @ generator.standard_normal((rank, columns)) for _ in range(2))
    phase = generator.uniform(0, 2 * np.pi, columns)
    values = (
        np.sin(1.5 * one / rank**0.5 + phase)
        if shape == "sines"
        else np.tanh(one + phase - np.pi) * np.cos(two / rank**0.5)
    )
    values /= values.std(axis=0)
    return values + generator.uniform(0.03, 0.15) * generator.standard_normal(values.shape)


def cases(seed: int) -> Iterator[Case]:
    for number, (rows, columns) in enumerate(SIZES):
        generator, size = np.random.default_rng([seed, number]), (rows, columns)

        def made(family: str, values: np.ndarray, rank: int | None = None) -> Case:
            units = 10 ** np.random.default_rng(seed).uniform(-2, 3, values.shape[1])
            return Case(family, pd.DataFrame(values * units).add_prefix("x"), rank)

        yield made("noise, Gaussian", generator.standard_normal(size))
        yield made("noise, skewed", generator.lognormal(size=size))
        yield made("noise, heavy-tailed", generator.standard_t(2, size))
        yield made("shuffled real table", generator.permuted(REAL[number % 4]().data, axis=0))
        for _ in range(2):
            yield made("linear", *linear(generator, *size))
        for shape in ("sines", "products"):
            yield made("curved", curved(generator, *size, shape))
        wild = curved(generator, *size, "sines")
        wild[generator.integers(rows), generator.integers(columns)] = -999
        yield made("curved, one wild cell", wild)
        centres = generator.standard_normal((int(generator.integers(3, 9)), columns))
        yield made(
            "clustered", generator.choice(centres, rows) + 0.3 * generator.standard_normal(size)
        )
        # Subjects who are linear in truth, each measured five times, in no order.
        subject = generator.permutation(rows) // 5
        copies = linear(generator, rows // 5 + 30, columns)[0][
            subject
        ] + 0.03 * generator.standard_normal(size)
        yield made("near-copies, not declared", copies)
        yield Case(
            "near-copies, with --group",
            made("", copies).table.assign(subject=subject),
            group="subject",
        )
