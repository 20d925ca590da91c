"""The limit of one BLAS thread for small linear algebra."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pca2vae import FactorAnalysis
from pca2vae.support.blas_threads import one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2, user_api="blas"):
        if blas_threads() != {2}:
            pytest.skip("this BLAS has no thread count to set")
        yield


def test_blocks_that_overlap_restore_the_count_when_the_last_one_ends():
    first = one_blas_thread()
    second = one_blas_thread()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
    assert blas_threads() == {2}


def test_a_small_table_is_decomposed_on_one_thread(X, monkeypatch):
    eigh = np.linalg.eigh
    seen = set()

    def noting_threads(matrix):
        seen.update(blas_threads())
        return eigh(matrix)

    monkeypatch.setattr(np.linalg, "eigh", noting_threads)
    FactorAnalysis(2).fit(X)
    assert seen == {1}
    assert blas_threads() == {2}
