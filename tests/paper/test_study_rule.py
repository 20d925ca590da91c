import numpy as np
import pytest

from pca2vae.paper.studies import rule


@pytest.mark.parametrize(
    ("printed", "mse", "width", "expected"),
    [
        ("0.5932", 0.593284, 0, True),  # truncated
        ("0.45", 0.445064, 0, True),  # rounded
        ("0.45", 0.4449, 0, False),
        ("0.45", 0.4601, 0, False),
        ("0.20", 0.15, 0.31, True),
        ("0.20", 0.15, 0.29, False),
    ],
)
def test_a_match_allows_for_printing_and_seeds(printed, mse, width, expected):
    assert rule.matches(printed, mse, width) == expected


def test_a_claim_needs_more_than_seed_noise():
    low = np.array([1.0, 1.1, 0.9])
    noisy = np.array([0.2, 1.4, 2.9])
    assert rule.is_lower(low, low + 1) is True
    assert rule.is_lower(low, np.array([0.2])) is False
    assert rule.is_lower(low, noisy) is None
    assert rule.claim_verdict([True, True]) == "holds"
    assert rule.claim_verdict([True, None]) == "undecided"
    assert rule.claim_verdict([None, False]) == "fails"
