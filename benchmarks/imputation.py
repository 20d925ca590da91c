"""Imputer on public tables whose cells are hidden, beside scikit-learn and interpolation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import public
from measuring import Row, run_benchmarks
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from threadpoolctl import threadpool_limits

from pca2vae import Imputer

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

TABLES_FOR_SUMS = ["nmes", "churn", "planets"]
HIDDEN_SHARE_FOR_SUMS = 0.3
DRAWS = 5
MIN_LEVEL_SHARE = 0.05

MEASURED_IN_POLLUTION = ["pm2.5", "DEWP", "TEMP", "PRES", "Iws", "Is", "Ir"]
GAP_HOURS = {"single hours": 1, "whole days": 24}


def numbers_of(name: str) -> pd.DataFrame:
    """A public table's columns of numbers that vary, in at most ``MAX_ROWS`` random rows."""
    if name in TABLES_WITH_HEADERS:
        table = pd.read_csv(public.path(f"tables/{name}.csv"))
    else:
        table = public.load_table(name).features
    table = table.sample(min(len(table), MAX_ROWS), random_state=SEED).sort_index()
    table = table.select_dtypes("number").astype(float)
    return table.loc[:, table.std() > 0]


def hide_cells(table: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """The table without a random share of its cells."""
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def imputer_numbers() -> Iterator[Row]:
    """The standardized squared error in continuous columns, and its geometric mean."""
    rows = []
    for name in [*LABELLED_TABLES, *TABLES_WITH_HEADERS]:
        table = numbers_of(name)
        incomplete = hide_cells(table, HIDDEN_SHARE, SEED)
        mean, deviation = incomplete.mean().to_numpy(), incomplete.std().to_numpy()
        fills = {
            method: peer.fit_transform((incomplete - mean) / deviation) * deviation + mean
            for method, peer in PEERS.items()
        }
        fills["Imputer"] = Imputer().fit_transform(incomplete)

        is_scored = incomplete.isna() & ((table % 1).max() > 0)
        errors = {
            method: np.nanmean(((filled - table) / table.std(ddof=0)).where(is_scored) ** 2)
            for method, filled in fills.items()
        }
        errors["over the best peer"] = errors["Imputer"] / min(errors[peer] for peer in PEERS)
        rows.append(errors)
        yield {"table": name, **errors}
    yield {"table": "**geometric mean**", **np.exp(np.log(pd.DataFrame(rows)).mean())}


def imputer_sums() -> Iterator[Row]:
    """The fills' sum over the hidden values' sum, for the worst columns and levels."""
    for name in TABLES_FOR_SUMS:
        table = pd.read_csv(public.path(f"tables/{name}.csv"))
        draws = []
        for seed in range(DRAWS):
            incomplete = hide_cells(table, HIDDEN_SHARE_FOR_SUMS, seed)
            filled = Imputer().fit_transform(incomplete)
            is_hidden = incomplete.isna() & table.notna()
            # A level's sum is its count.
            of_truth = pd.get_dummies(table.where(is_hidden)).sum()
            of_fills = pd.get_dummies(filled.where(is_hidden)).sum()
            draws.append(of_fills.reindex(of_truth.index, fill_value=0) / of_truth)
        ratios = pd.DataFrame(draws).mean()
        numbers = ratios[table.select_dtypes("number").columns]
        level_shares = pd.get_dummies(table.drop(columns=numbers.index)).mean()
        shares = ratios[level_shares.index[level_shares >= MIN_LEVEL_SHARE]]
        yield {
            "table": name,
            "lowest sum": numbers.min(),
            "highest sum": numbers.max(),
            "in column": numbers.idxmax(),
            "lowest share": shares.min(),
            "highest share": shares.max(),
        }


def imputer_time() -> Iterator[Row]:
    """The RMSE on hourly measurements, of which single hours or whole days are hidden."""
    table = pd.read_csv(public.path("tables/pollution.csv"))
    truth = table[MEASURED_IN_POLLUTION]
    generator = np.random.default_rng(SEED)
    draws = generator.random(truth.shape)
    for gaps, hours in GAP_HOURS.items():
        hidden = draws[np.arange(len(truth)) // hours] < HIDDEN_SHARE
        incomplete = truth.mask(hidden)
        interpolated = incomplete.interpolate(limit_direction="both")
        rounded = np.floor(interpolated + generator.random(truth.shape))
        is_whole = (incomplete % 1).max() == 0
        fills = {
            "interpolation": interpolated,
            "the same, rounded at random": interpolated.assign(**rounded.loc[:, is_whole]),
            "Imputer": Imputer(time="No").fit_transform(table.assign(**incomplete))[truth.columns],
        }
        for method, filled in fills.items():
            errors = np.sqrt(np.square(filled - truth).where(hidden).mean())
            yield {"hidden": gaps, "method": method, **errors}


if __name__ == "__main__":
    with threadpool_limits(1):  # more threads only slow down such small fits
        run_benchmarks(__doc__, imputer_numbers, imputer_sums, imputer_time)
