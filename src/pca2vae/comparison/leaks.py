"""Signs that held-out rows have relatives among the training rows, which flatters a network."""

from typing import Any

import numpy as np
import pandas as pd

from pca2vae.comparison.folds import Folds
from pca2vae.data.dataset import Dataset
from pca2vae.data.split import subsample
from pca2vae.errors import quoted_list

# Two rows are relatives if their squared distance is below this share of that between others.
RELATIVES_RATIO = 0.6
MIN_TRIPLES = 30  # with fewer rows to measure, that ratio can be low by chance
MAX_TRIPLES = 500
MAX_ROWS = 20_000  # among which subjects are looked for
MAX_CLASSES = 10  # a column with more values may name subjects
MAX_SUSPECTS = 30  # of such columns. In a table of many whole numbers, only categories are examined
MIN_ROWS_PER_CLASS = 20  # labels with fewer rows on average are no classes

FLATTERS = "makes networks look better than they are"


def leak_warnings(dataset: Dataset, X: np.ndarray, cv: Folds) -> list[str]:
    """What may leak between the sides of these splits. ``X`` is the standardized rows."""
    if cv.protocol == "given":
        train, test = cv.splits[0]
        n_copies = np.isin(cv.groups[test], cv.groups[train]).sum()
        warning = f"{n_copies:,} test rows have a copy among the training rows, which {FLATTERS}."
        return [warning] if n_copies else []
    if cv.protocol != "random":
        return []
    if names := _columns_of_subjects(dataset, X, cv.refit_rows[:MAX_ROWS]):
        return [
            f"Rows that agree in {quoted_list(names)} are far more alike than others, as repeated "
            f"measurements of one subject are. For new subjects, a random split {FLATTERS}. If a "
            "column names the subjects, pass --group COLUMN."
        ]
    if _looks_like_a_series(X, dataset.labels):
        return [
            "Consecutive rows are far more alike than random ones, as in a time series. A random "
            f"split then {FLATTERS}. If that is the cause, pass --time COLUMN or --test FILE."
        ]
    return []


def _columns_of_subjects(dataset: Dataset, X: np.ndarray, rows: np.ndarray) -> list[str]:
    """The columns whose values may name subjects. ``rows`` are in an order of their own."""
    schema = dataset.schema
    values = dataset.values[rows]
    is_suspect = ~(values > np.floor(values)).any(axis=0) & schema.is_table
    if is_suspect.sum() > MAX_SUSPECTS:
        is_suspect = np.array([bool(levels) for levels in schema.levels])
    column_of_feature = schema.repeat_per_feature(np.arange(values.shape[1]))
    names = []
    for column in np.flatnonzero(is_suspect):
        if _are_closer(X, rows[_triples(values[:, column])], column_of_feature != column):
            names.append(schema.columns[column])
    if dataset.labels is not None:
        numbers = pd.to_numeric(dataset.labels[rows], errors="coerce")
        keys = pd.factorize(dataset.labels[rows])[0] if np.isnan(numbers).any() else numbers
        names += ["the label"] if _are_closer(X, rows[_triples(keys)]) else []
    return names


def _triples(keys: np.ndarray) -> np.ndarray:
    """Rows, others with the same key, and others with the next key: (3, triples).

    An amount such as an age makes rows alike too, but its next value does so as well.
    """
    order = np.argsort(keys, kind="stable")[: np.count_nonzero(~np.isnan(keys))]
    _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    if len(starts) <= MAX_CLASSES:
        return np.empty((3, 0), dtype=int)
    key = np.repeat(np.arange(len(starts)), counts)
    positions = np.flatnonzero((key[:-1] == key[1:]) & (key[1:] < key[-1]))
    next_key = key[positions] + 1
    return order[[positions, positions + 1, starts[next_key] + positions % counts[next_key]]]


def _looks_like_a_series(X: np.ndarray, labels: np.ndarray | None) -> bool:
    """Whether consecutive rows are far closer to each other than random rows are.

    The random rows are of the same class, so that a file sorted by its label is not a series.
    """
    rows = np.arange(len(X) - 1)
    classes = np.zeros(len(rows))
    if labels is not None and len(np.unique(labels)) <= len(X) // MIN_ROWS_PER_CLASS:
        classes = labels[rows]
    # Two orderings by class, the second random within each, pair each row with one of its class.
    by_class = np.argsort(classes, kind="stable")
    shuffled = np.lexsort((np.random.default_rng(0).random(len(rows)), classes))
    return _are_closer(X, np.stack([by_class, by_class + 1, shuffled]))


def _are_closer(X: np.ndarray, triples: np.ndarray, features: Any = slice(None)) -> bool:
    """Whether the first row of a triple is far closer to the second than to the third."""
    if triples.shape[1] < MIN_TRIPLES:
        return False
    rows, near, far = X[triples[:, subsample(triples.shape[1], MAX_TRIPLES)]]
    distances = [np.nansum(np.square(rows - other), axis=0)[features] for other in (near, far)]
    return distances[0].sum() < RELATIVES_RATIO * distances[1].sum()
