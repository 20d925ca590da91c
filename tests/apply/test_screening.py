"""Telling faults from long tails, and recognizing a table of counts."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

from pca2vae.apply.screening import looks_like_counts, mask_extreme_values
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema


def as_dataset(values):
    values = np.asarray(values, dtype=float).reshape(len(values), -1)
    columns = tuple(f"x{index}" for index in range(values.shape[1]))
    return Dataset(values, Schema(columns), row_numbers(len(values)))


def screened_rows(values):
    clean, _ = mask_extreme_values(as_dataset(values))
    return np.flatnonzero(np.isnan(clean.values).any(axis=1)).tolist()


def gene_counts(rng):
    rates = rng.lognormal(0, 1.5, 60) * rng.lognormal(0, 0.5, (300, 1))
    return rng.poisson(rates * rng.gamma(2, 0.5, rates.shape))


@pytest.mark.parametrize("sigma", [1, 2, -2.5])
def test_a_log_normal_tail_is_kept_on_either_side(rng, sigma):
    assert screened_rows(np.sign(sigma) * rng.lognormal(0, abs(sigma), (500, 40))) == []


def test_the_exponentials_of_standardized_columns_are_kept():
    wine = load_wine().data
    assert screened_rows(np.exp((wine - wine.mean(axis=0)) / wine.std(axis=0))) == []


@pytest.mark.parametrize("fault", [-999, 999, 9.96921e36, 50_000])
@pytest.mark.parametrize("distribution", ["normal", "lognormal"])
def test_a_fault_is_screened_out_of_a_short_tail_and_of_a_long_one(rng, fault, distribution):
    values = getattr(rng, distribution)(size=500)
    values[7] = fault
    assert screened_rows(values) == [7]


def test_a_lost_decimal_point_is_screened_out():
    wine = load_wine().data
    wine[3, 0] *= 10
    assert screened_rows(wine) == [3]


def test_a_far_group_is_kept_if_another_column_tells_it_apart_too(rng):
    values = rng.normal(30, 3, (400, 4))
    values[:12, :2] *= 30
    values[30, 1] = 1e6
    assert screened_rows(values) == [30]


def test_a_row_that_is_far_out_in_every_column_is_kept(rng):
    values = rng.normal(30, 3, (400, 4))
    values[20] *= 1000
    assert screened_rows(values) == []


def test_codes_that_recur_at_both_ends_do_not_hide_each_other(rng):
    values = rng.normal(20, 5, 300)
    values[:30] = -999
    values[30:60] = 999
    assert screened_rows(values) == list(range(60))
    _, (_, low, high) = mask_extreme_values(as_dataset(values))
    assert low.startswith("-999 in")
    assert high.startswith("999 in")


def test_a_table_of_counts_raises_no_alarm(rng):
    counts = gene_counts(rng)
    counts[0, counts.max(axis=0).argmin()] = 99
    dataset = as_dataset(counts)
    assert looks_like_counts(dataset)
    clean, warnings = mask_extreme_values(dataset)
    assert warnings == []
    np.testing.assert_array_equal(clean.values, counts)


@pytest.mark.parametrize("row", range(4))
def test_a_negative_placeholder_among_many_counts_is_found_in_any_row(rng, row):
    counts = rng.poisson(rng.gamma(2, 5, (5000, 30))).astype(float)
    counts[row, 0] = -999
    clean, _ = mask_extreme_values(as_dataset(counts))
    assert np.argwhere(np.isnan(clean.values)).tolist() == [[row, 0]]


def test_sparse_word_counts_look_like_counts(rng):
    rates = 3 / np.arange(1, 501) * rng.lognormal(0, 0.7, (400, 1))
    assert looks_like_counts(as_dataset(rng.poisson(rates * rng.gamma(0.5, 2, rates.shape))))


def test_other_whole_numbers_do_not_look_like_counts(rng):
    answers = rng.choice(5, (200, 30), p=[0.5, 0.2, 0.1, 0.1, 0.1])
    answers_with_codes = answers.copy()
    answers_with_codes[0, :5] = 99
    flags = rng.random((200, 30)) < 0.05
    measurements = rng.normal(rng.uniform(50, 2000, 30), 10, (200, 30)).round()
    few_columns = gene_counts(rng)[:, :5]
    tables = [answers, answers_with_codes, flags, load_digits().data, measurements, few_columns]
    assert [looks_like_counts(as_dataset(table)) for table in tables] == [False] * len(tables)
