"""The verdict on data whose right answer is known."""

import re

import numpy as np
import pandas as pd
import pytest
from known_tables import CONTEST, PCA_ONLY, QUICK, curved_table, linear_table
from numpy.testing import assert_allclose

from pca2vae import compare

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("kind", ["standard_normal", "lognormal"])
def test_noise_is_not_to_be_reduced(rng, kind):
    assert compare(getattr(rng, kind)(size=(500, 4)), **CONTEST).verdict == "none"


def test_linear_data_is_a_case_for_pca_at_its_rank(rng):
    result = compare(linear_table(rng), **CONTEST)
    assert (result.verdict, result.model, result.k) == ("pca", "ppca", 3)
    assert repr(result).startswith("Recommendation: PCA is enough.\n")


def test_one_wild_cell_is_named_and_does_not_hide_a_curve(rng):
    frame = pd.DataFrame(curved_table(rng), columns=list("abcdef"))
    frame.loc[16, "c"] = -999
    result = compare(frame, **CONTEST)
    assert (result.verdict, result.model) == ("network", "masked")
    assert result.k <= 3  # of six columns
    assert '-999 in "c" at row 17' in result.warnings[0]
    assert "code for a missing value" in result.warnings[1]


def test_no_result_depends_on_a_columns_unit(rng):
    values = np.column_stack([linear_table(rng, 100), np.full(100, 7.0), np.arange(100) == 5])
    first, second = (
        compare(table, **PCA_ONLY).results
        for table in (values, (values + 3) * 10.0 ** np.arange(-6, 6))
    )
    assert_allclose(first[["k", "mse", "score"]], second[["k", "mse", "score"]], rtol=1e-4)


def test_it_says_when_k_is_at_the_edge_and_speaks_only_of_what_it_tried(rng):
    result = compare(linear_table(rng, columns=12, rank=5), k=[2, 3], **PCA_ONLY)
    assert result.k == 3
    assert "This K is at the edge" in repr(result)
    assert "A K outside --k does better" in repr(result)
    assert result._findings.verdict.best.k >= 5
    assert set(re.findall(r"K=(\d+)", repr(result))) == {"3"}


def test_pixels_share_one_scale_and_noise_in_them_is_not_to_be_reduced(rng):
    images = rng.random((200, 4, 4))
    assert compare(images, k=2, **QUICK).verdict == "none"
    images[:, 0, 0] *= 1e-3
    deviations = [
        compare(images, k=2, **PCA_ONLY, **options).pipeline[0].preprocessing.deviation
        for options in ({}, {"scale": "each"})
    ]
    assert (len(set(deviations[0])), len(set(deviations[1]))) == (1, 16)


def test_unscaled_errors_are_in_the_datas_own_units(rng):
    values = linear_table(rng, 100)
    first, second = (
        compare(f * values, scale="none", goal="compress", k=2, **QUICK).results for f in (1, 1000)
    )
    assert_allclose(1e6 * first.mse, second.mse, rtol=0.01)
