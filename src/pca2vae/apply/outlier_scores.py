"""How strange each row is, with no labels, and which of its cells are most at fault."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors

from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import chunks
from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import mean_of_observed
from pca2vae.models.common.factors import MAX_FACTORS, FactorModel, codes, fit_factor_model

NEAR = 10  # neighbours, for a row that is alone
FAR = 0.05  # of the rows, for a small cluster that is apart from the rest
CORE = 0.75  # of the rows: the most ordinary, to which the linear model is fitted
MAX_KNOWN, MAX_FAR = 10_000, 2000  # rows among which neighbours are sought
FAULTS = 3
AT_FAULT = 3  # deviations from the expected value, for any cell but a row's worst


@dataclass(frozen=True)
class Faults:
    columns: np.ndarray  # (rows, FAULTS): the cells most at fault, the worst first, or -1
    expected: np.ndarray  # (rows, FAULTS): what the rest of the row suggests for those
    surprise: np.ndarray  # (rows, columns): each cell's distance from that, in deviations


@dataclass(frozen=True)
class OutlierScores:
    scores: np.ndarray  # (rows,): 0 is a typical row, and 1 is an interquartile range above that
    data: Prepared
    X: np.ndarray
    model: FactorModel

    def faults(self, rows: np.ndarray) -> Faults:
        parts = [
            _faults(self.X[rows[p]], self.model, self.data)
            for p in chunks(len(rows), self.X.shape[1])
        ]
        return Faults(*map(np.concatenate, zip(*parts, strict=True)))


def outlier_scores(data: Prepared, values: np.ndarray) -> OutlierScores:
    """``values`` is the rows of ``data`` in their own units, with any extreme cells still in.

    A row can be strange in three ways: far from its nearest neighbours, far from the bulk, or at
    odds with how the columns go together. Its score is the highest of the three.
    """
    X = data.preprocessing.transform(values, keep_missing=True)
    known, own = np.nan_to_num(data.train.X), np.nan_to_num(X)
    k = max(1, min(MAX_FACTORS, 2 * X.shape[1] // 3, len(X) // 4))
    usual = fit_factor_model(data.train.X, data.schema, k)
    if np.isnan(data.train.X.sum()):
        parts = (_expected(data.train.X[part], usual) for part in chunks(*X.shape))
        guess = np.concatenate(list(parts), dtype=np.float32)
        known, own = (np.where(np.isnan(rows), guess, rows) for rows in (data.train.X, X))
    apart = _distances(own, known, MAX_FAR, FAR)[:, -1]
    core = data.train.X[apart <= np.quantile(apart, CORE)]
    model = fit_factor_model(core, data.schema, k)
    # A column that is constant among the ordinary rows must not make all others infinitely odd.
    floor = torch.tensor(np.nan_to_num(mean_of_observed(np.square(data.train.X), 0)) * 1e-3 + 1e-12)
    if data.schema.levels:  # nor must a pairing of levels that merely lies outside them
        floor = torch.where(torch.tensor(data.schema.is_one_hot), 100 * floor + usual.noise, floor)
    model = FactorModel(model.mean, model.loadings, torch.maximum(model.noise, floor))
    ways = [_distances(own, known, MAX_KNOWN).mean(axis=1), apart, _mahalanobis(X, model)]
    scores = np.max([_against_the_typical(way) for way in ways], axis=0)
    return OutlierScores(
        scores, data, X, FactorModel(usual.mean, usual.loadings, torch.maximum(usual.noise, floor))
    )


def _distances(X: np.ndarray, known: np.ndarray, most: int, share: float = 0) -> np.ndarray:
    """To each row's nearest other rows. Of a distant neighbour, only its own distance is kept."""
    rows = subsample(len(known), most)
    count = min(max(2 * NEAR, int(share * len(rows))) if share else NEAR, max(1, len(rows) // 4))
    search, place = NearestNeighbors(n_neighbors=count + 1).fit(known[rows]), np.full(len(X), -1)
    place[rows], result = np.arange(len(rows)), []
    for part in chunks(len(X), count):
        distances, found = search.kneighbors(X[part])
        itself = found == place[part, None]
        itself[:, -1] |= ~itself.any(axis=1)
        others = distances[~itself].reshape(-1, count)
        result.append(others[:, -1:] if share else others)
    return np.concatenate(result)


def _expected(X: np.ndarray, model: FactorModel) -> np.ndarray:
    return (codes(X, model) @ model.loadings + model.mean).numpy()


def _mahalanobis(X: np.ndarray, model: FactorModel) -> np.ndarray:
    """Per cell that is no gap. x^T C^-1 x is x^T (x - W z) / noise, with z the expected code."""
    mean, noise = model.mean.numpy(), model.noise.numpy()
    parts = (X[part] for part in chunks(*X.shape))
    squares = [mean_of_observed((x - mean) * (x - _expected(x, model)) / noise) for x in parts]
    return np.sqrt(np.nan_to_num(np.concatenate(squares)).clip(min=0))


def _against_the_typical(distances: np.ndarray) -> np.ndarray:
    """On a log scale. Rows that repeat have distances of 0, so a floor keeps those finite."""
    logs = np.log(distances + max(0.01 * np.median(distances), 1e-3))
    low, middle, high = np.quantile(logs, [0.25, 0.5, 0.75])
    return (logs - middle) / max(high - low, 0.1)


def _faults(X: np.ndarray, model: FactorModel, data: Prepared) -> tuple[np.ndarray, ...]:
    """Hide the cell that the rest of its row predicts worst, and look again."""
    schema, loadings, noise = data.schema, model.loadings.numpy(), model.noise.numpy()
    precision = np.eye(len(loadings)) + loadings / noise @ loadings.T
    leverage = (np.linalg.solve(precision, loadings) * loadings).sum(axis=0) / noise
    X, every, columns = X.copy(), np.arange(len(X)), np.full((len(X), FAULTS), -1)
    surprise = np.full(1, np.nan)
    for turn in range(FAULTS):
        # A cell's residual when it is left out, in its own deviations, follows from the plain one.
        squares = np.square(X - _expected(X, model)) / (noise * (1 - leverage).clip(min=1e-9))
        squares = np.nan_to_num(
            schema.sum_per_column(squares) / schema.sum_per_column(np.ones_like(noise)), nan=-1
        )
        worst, surprise = squares.argmax(axis=1), np.where(squares < 0, surprise, squares)
        guilty = squares[every, worst] > (AT_FAULT**2 if turn else -1)
        columns[guilty, turn] = worst[guilty]
        X[schema.repeat_per_feature(np.arange(squares.shape[1]) == columns[:, turn, None])] = np.nan
    values = data.preprocessing.inverse_transform(_expected(X, model))
    return (
        columns,
        np.where(columns < 0, np.nan, np.take_along_axis(values, columns, axis=1)),
        np.sqrt(surprise),
    )
