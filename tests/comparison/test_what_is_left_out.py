"""`compare` tells a Python caller what it leaves out, as it does on the command line."""

import numpy as np
import pandas as pd
import pytest

from pca2vae import compare

QUICK = {"models": "pca", "k": 2, "seeds": 1}


def test_rows_that_are_left_out_get_a_warning_with_their_count(X):
    frame = pd.DataFrame(X).add_prefix("x")
    frame.iloc[:3, 0] = np.nan
    frame.loc[60] = frame.sum()
    with pytest.warns(UserWarning) as caught:
        result = compare(frame, missing="drop", **QUICK)
    messages = [str(warning.message) for warning in caught]
    assert "Rows dropped for missing values: 3." in messages
    assert any(message.startswith("Skipped 1 row (totals)") for message in messages)
    assert messages == result.warnings


def test_verbose_loses_no_warning(X):
    X[5, 2] = -999
    with pytest.warns(UserWarning, match="-999"):
        compare(X, verbose=True, **QUICK)


def test_the_summary_gives_a_size_both_ways(rng):
    result = compare(rng.random((30, 8, 8)), size=(4, 6), **QUICK)
    assert "6 wide by 4 high (--size 6x4, or size=(4, 6))" in " ".join(str(result).split())
