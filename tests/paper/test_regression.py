import pandas as pd
import pytest
from project import ROOT

from pca2vae.paper import regression
from pca2vae.paper.published import TABLES


@pytest.fixture
def reference():
    return pd.read_csv(ROOT / regression.REFERENCE)


def failures(values, reference):
    failed = regression.compare(values, reference).query("not passed")
    return set(zip(failed.model, failed.statistic, strict=True))


def test_the_reference_has_every_cell_of_the_paper(reference):
    cells = {
        (name, model, k) for name, table in TABLES.items() for model in table for k in table[model]
    }
    errors = reference.query("statistic == 'mse' and experiment != 'held_out'")
    assert set(zip(errors.experiment, errors.model, errors.k, strict=True)) == cells
    assert set(reference.query("split == 'test'").model) == {"pca", "vae"}


def test_a_value_that_is_missing_or_off_by_two_millionths_fails(reference):
    def with_kl_times(factor):
        return reference.assign(value=reference.value.mask(is_kl, factor * reference.value))

    is_kl = reference.statistic == "kl"
    assert failures(with_kl_times(1 + 5e-7), reference) == set()
    assert failures(with_kl_times(1 - 2e-6), reference) == {("vae", "kl")}
    assert failures(reference.query("model != 'ae'"), reference) == {("ae", "mse")}
