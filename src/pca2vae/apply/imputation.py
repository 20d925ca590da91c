"""Filling gaps: a model's prediction, corrected by what it gets wrong on similar rows."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import lsq_linear

from pca2vae.data.preprocessing import chunks
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample

Predict = Callable[[np.ndarray], np.ndarray]  # rows with gaps -> every cell's expected value

MIN_ROWS = 50
MAX_KNOWN, MAX_TRIED = 10_000, 3000  # rows
HIDDEN = 0.1  # of the seen cells, to learn how far to trust the neighbours
POWERS = (2, 3)  # a neighbour's weight falls with this power of its squared distance


def imputed(X: np.ndarray, predict: Predict, schema: Schema, neighbours: bool = True) -> np.ndarray:
    """Standardized rows with their gaps filled.

    A code of K numbers cannot hold all that is local in a table, but similar rows show it. How
    much of their correction to take is learned by hiding cells that are known, so where it does
    not help, none is taken.
    """
    guess, gaps = predict(X), np.isnan(X)
    if not neighbours or len(X) < MIN_ROWS or not gaps.any():
        return np.where(gaps, guess, X)
    known = subsample(len(X), MAX_KNOWN)
    others = np.where(gaps, guess, X)[known]
    centre = predict(others.mean(axis=0, keepdims=True))

    def corrections(rows: np.ndarray, places: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """Two for each power: to the neighbours' mean, and to that mean plus what the model makes
        of the row's difference from it."""
        found = []
        for near in _neighbours_means(rows, others, places, known):
            found += [near - guess, near + predict(rows - near + centre) - centre - guess]
        return np.stack(found, axis=-1)

    generator, places = np.random.default_rng(0), np.resize(subsample(len(X), MAX_TRIED), MAX_TRIED)
    hidden = schema.repeat_per_feature(
        generator.random((MAX_TRIED, len(schema.levels) or X.shape[1])) < HIDDEN
    )
    hidden &= ~gaps[places]
    tried = np.where(hidden, np.nan, X[places])
    first = predict(tried)
    offered, missed = corrections(tried, places, first)[hidden], (X[places] - first)[hidden]
    # A few huge errors must not set the weights.
    damping = (
        1
        / np.maximum(1, np.abs(offered).max(axis=1, initial=0) / 3)
        / np.maximum(1, np.abs(missed) / 3)
    )
    weights = lsq_linear(
        offered.astype(float) * damping[:, None], missed.astype(float) * damping, bounds=(0, 1)
    ).x
    rows = np.flatnonzero(gaps.any(axis=1))
    for part in chunks(len(rows), X.shape[1]):
        own = rows[part]
        guess[own] += corrections(X[own], own, guess[own]) @ weights
    return np.where(gaps, guess, X)


def _neighbours_means(
    rows: np.ndarray, others: np.ndarray, places: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """(powers, rows, features), by the cells that a row has. A row is not its own neighbour."""
    result, squares = np.empty((len(POWERS), *rows.shape), np.float32), np.square(others)
    for part in chunks(len(rows), len(others)):
        seen, x = (~np.isnan(rows[part])).astype(np.float32), np.nan_to_num(rows[part])
        distances = np.square(x).sum(axis=1, keepdims=True) - 2 * x @ others.T + seen @ squares.T
        distances = distances.clip(min=0) / seen.sum(axis=1, keepdims=True).clip(min=1) + 0.003
        distances[places[part, None] == known] = np.inf
        nearness = distances.min(axis=1, keepdims=True) / distances
        for at, power in enumerate(POWERS):
            weights = nearness**power
            result[at, part] = weights @ others / weights.sum(axis=1, keepdims=True)
    return result
