"""How many cores a comparison uses."""

import joblib
import pyarrow
import pytest
import torch

from pca2vae.apply.cores import limit_threads, usable_cores


@pytest.mark.parametrize(
    ("n_jobs", "variable", "expected"),
    [
        (None, "", 8),
        (-1, "", 8),
        (3, "", 3),
        (99, "", 8),
        (None, "2", 2),
        (-1, "2", 2),
        (3, "2", 3),
        (None, "99", 8),
        (None, "0", 8),
        (None, "many", 8),
    ],
)
def test_the_argument_comes_before_the_variable_and_neither_exceeds_the_machine(
    monkeypatch, n_jobs, variable, expected
):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert usable_cores(n_jobs) == expected


def test_limits_end_with_the_block():
    before = (torch.get_num_threads(), pyarrow.cpu_count())
    with limit_threads(2):
        assert (torch.get_num_threads(), pyarrow.cpu_count()) == (2, 2)
    assert (torch.get_num_threads(), pyarrow.cpu_count()) == before
