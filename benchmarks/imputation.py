"""Imputer on public tables whose cells are hidden, beside scikit-learn and interpolation."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import public
from measuring import Row, run_benchmarks
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from threadpoolctl import threadpool_limits

from pca2vae.apply.imputer.estimator import Imputer

SEED = 0  # the imputer's settings were chosen with seed 1, which hides other cells
HIDDEN_SHARE = 0.2
# These bound the time of the iterated trees.
MAX_ROWS = 5000
N_TREES = 40
TREE_ITERATIONS = 4

LABELLED_TABLES = ["wine", "breast_cancer", "sonar", "ionosphere", "abalone", "winequality-white"]
TABLES_WITH_HEADERS = ["planets", "taxis", "diamonds"]
PEERS = {
    "IterativeImputer": IterativeImputer(random_state=0),
    "KNNImputer": KNNImputer(),
    "extra trees": IterativeImputer(
        ExtraTreesRegressor(N_TREES, random_state=0), max_iter=TREE_ITERATIONS, random_state=0
    ),
}

MEASURED_IN_POLLUTION = ["pm2.5", "DEWP", "TEMP", "PRES", "Iws", "Is", "Ir"]
GAP_HOURS = {"single hours": 1, "whole days": 24}


class Result(NamedTuple):
    """The mean squared error of a method's fills in standardized units, and its CPU time."""

    error: float
    seconds: float


def load(name: str) -> pd.DataFrame:
    """A public table without its label, cut to at most ``MAX_ROWS`` random rows."""
    if name in TABLES_WITH_HEADERS or name == "titanic":
        table = pd.read_csv(public.path(f"tables/{name}.csv"))
    else:
        table = public.load_table(name).features
    return table.sample(min(len(table), MAX_ROWS), random_state=SEED).sort_index()


def numbers_of(name: str) -> pd.DataFrame:
    """The columns of numbers that vary, since the peers take no others."""
    table = load(name).select_dtypes("number").astype(float)
    return table.loc[:, table.std() > 0]


def hide_cells(table: pd.DataFrame) -> pd.DataFrame:
    """The table without a random share of its cells."""
    return table.mask(np.random.default_rng(SEED).random(table.shape) < HIDDEN_SHARE)


def measure(name: str, method: str) -> Result:
    """Fill a table's hidden cells with a peer, which gets standardized columns, or with ours."""
    table = numbers_of(name)
    incomplete = hide_cells(table)
    start = time.process_time()
    if method in PEERS:
        standardized = (incomplete - incomplete.mean()) / incomplete.std()
        filled = standardized.copy()
        filled[:] = PEERS[method].fit_transform(standardized)
        filled = filled * incomplete.std() + incomplete.mean()
    else:
        filled = Imputer().fit_transform(incomplete)
    seconds = time.process_time() - start
    errors = ((filled - table) / table.std(ddof=0)).where(incomplete.isna())
    return Result(float(np.nanmean(errors**2)), seconds)


def imputer_numbers() -> Iterator[Row]:
    """The error on hidden numbers, and the geometric mean over the tables."""
    rows = []
    for name in [*LABELLED_TABLES, *TABLES_WITH_HEADERS]:
        peers = {method: measure(name, method) for method in PEERS}
        ours = measure(name, "Imputer")
        row = {
            "table": name,
            **{method: result.error for method, result in peers.items()},
            "Imputer": ours.error,
            "over the best peer": ours.error / min(result.error for result in peers.values()),
            "trees, s": peers["extra trees"].seconds,
            "Imputer, s": ours.seconds,
        }
        rows.append(row)
        yield row
    logarithms = np.log(pd.DataFrame(rows).drop(columns="table"))
    yield {"table": "**geometric mean**", **np.exp(logarithms.mean())}


def imputer_levels() -> Iterator[Row]:
    """The share of hidden levels that are filled wrongly, and the share that Imputer expected."""
    for name in ("titanic", "adult-test", "diamonds"):
        table = load(name)
        incomplete = hide_cells(table)
        imputer = Imputer().fit(incomplete)
        columns = table.select_dtypes(exclude="number").columns
        hidden = (incomplete.isna() & table.notna())[columns]
        expected = imputer.report_.set_index("column").expected_error[columns]
        filled_by_method = {
            "commonest level": incomplete.fillna(incomplete.mode().iloc[0]),
            "Imputer": imputer.transform(incomplete),
        }
        row: Row = {"table": name}
        for method, filled in filled_by_method.items():
            is_wrong = filled[columns].astype(str) != table[columns].astype(str)
            row[method] = is_wrong.to_numpy()[hidden.to_numpy()].mean()
        yield row | {"expected by Imputer": np.average(expected, weights=hidden.sum())}


def imputer_time() -> Iterator[Row]:
    """The RMSE on hourly measurements, of which single hours or whole days are hidden."""
    table = pd.read_csv(public.path("tables/pollution.csv"))
    truth = table[MEASURED_IN_POLLUTION]
    for gaps, hours in GAP_HOURS.items():
        draws = np.random.default_rng(SEED).random(truth.shape)
        hidden = draws[np.arange(len(truth)) // hours] < HIDDEN_SHARE
        incomplete = table.assign(**truth.mask(hidden))
        imputer = Imputer(time="No").fit(incomplete)
        expected = imputer.report_.set_index("column").expected_error
        interpolated = truth.mask(hidden).interpolate(limit_direction="both")
        is_whole = (truth.mask(hidden) % 1).max() == 0
        filled_by_method = {
            "interpolation": interpolated,
            "the same, rounded": interpolated.round(dict.fromkeys(truth.columns[is_whole], 0)),
            "Imputer": imputer.transform(incomplete)[MEASURED_IN_POLLUTION],
        }
        errors = {
            method: np.sqrt(np.square(filled - truth).where(hidden).mean())
            for method, filled in filled_by_method.items()
        }
        for column in MEASURED_IN_POLLUTION:
            row = {method: by_column[column] for method, by_column in errors.items()}
            yield {"hidden": gaps, "column": column, **row, "expected by Imputer": expected[column]}


if __name__ == "__main__":
    with threadpool_limits(1):  # so that CPU time is the time that one core would take
        run_benchmarks(__doc__, imputer_numbers, imputer_levels, imputer_time)
