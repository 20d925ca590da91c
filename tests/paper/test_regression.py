import numpy as np
import pandas as pd
import pytest
from project import ROOT

from pca2vae.paper import regression
from pca2vae.paper.published import TABLES


@pytest.fixture
def reference():
    return pd.read_csv(ROOT / regression.REFERENCE)


@pytest.fixture
def typical(reference):
    cells = reference.pivot(index=regression.FIT_KEYS, columns="statistic", values="centre")
    return cells.reset_index()


def failures(rows, reference):
    failed = regression.compare(rows, reference).query("not passed")
    return set(zip(failed.model, failed.statistic, strict=True))


def test_the_reference_has_every_cell_of_the_paper(reference):
    cells = {
        (name, model, k) for name, table in TABLES.items() for model in table for k in table[model]
    }
    errors = reference.query("statistic == 'mse'")
    assert set(zip(errors.experiment, errors.model, errors.k, strict=True)) == cells
    assert reference.fits.min() == 10


def test_a_shifted_or_missing_value_fails(typical, reference):
    assert failures(typical, reference) == set()
    assert failures(typical.assign(mse=typical.mse + 2e-4), reference) == {("pca", "mse")}
    assert failures(typical.assign(kl=2 * typical.kl), reference) == {("vae", "kl")}
    assert failures(typical.query("model != 'ae'"), reference) == {("ae", "mse")}


def test_a_band_is_five_standard_deviations_of_the_logarithm():
    fits = {"experiment": "t", "model": "ae", "k": 2, "kl": np.nan, "mse": np.exp([-0.1, 0, 0.1])}
    band = regression.bands(pd.DataFrame(fits)).iloc[0]
    assert [band.low, band.high] == pytest.approx(np.exp([-0.5, 0.5]))
