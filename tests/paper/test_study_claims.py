import pandas as pd
import pytest

from pca2vae.paper.studies import claims

PCA_WEAKEST = "PCA is always weakest"
VAE_BEATS_AE = "The VAE beats the AE at K = 5 and 10"
AE_WINS = "The AE wins at K = 100"
SEPARATION = "Networks separate people better"
SWEET_SPOT = "K = 10 is the sweet spot"
ALL_HOLD = dict.fromkeys([PCA_WEAKEST, VAE_BEATS_AE, AE_WINS, SEPARATION, SWEET_SPOT], "holds")

ERRORS_AS_CLAIMED = {
    "pca": {2: 0.60, 3: 0.55, 5: 0.45, 10: 0.33, 100: 0.06},
    "ae": {2: 0.43, 3: 0.30, 5: 0.25, 10: 0.20, 100: 0.02},
    "vae": {2: 0.34, 3: 0.20, 5: 0.10, 10: 0.042, 100: 0.04},
}


@pytest.mark.parametrize(
    ("cell", "column", "value", "changed"),
    [
        (("pca", 2), "mse", 0.60, {}),
        (("pca", 2), "mse", 0.40, {PCA_WEAKEST: "fails"}),
        (("ae", 5), "mse", 0.09, {VAE_BEATS_AE: "fails"}),
        (("ae", 5), "mse", 0.1001, {VAE_BEATS_AE: "undecided"}),
        (("ae", 100), "mse", 0.05, {AE_WINS: "fails"}),
        (("pca", 100), "mse", 0.01, {PCA_WEAKEST: "fails", AE_WINS: "fails"}),
        (("vae", 3), "nn_accuracy", 0.1, {SEPARATION: "fails"}),
        (("vae", 10), "mse", 0.06, {SWEET_SPOT: "fails"}),  # K=100 is far better
        (("vae", 5), "mse", 0.041, {SWEET_SPOT: "fails"}),  # K=5 is as good
    ],
)
def test_each_claim_turns_on_the_comparisons_that_it_makes(cell, column, value, changed):
    means = pd.DataFrame(
        {"model": model, "k": k, "mse": mse, "nn_accuracy": 0.3 if model == "pca" else 0.6}
        for model, errors in ERRORS_AS_CLAIMED.items()
        for k, mse in errors.items()
    ).set_index(["model", "k"])
    means.loc[cell, column] = value
    three_seeds = pd.concat([means * factor for factor in (0.99, 1, 1.01)]).reset_index()
    results = claims.check_claims(three_seeds)
    assert {claim: result.verdict for claim, result in results.items()} == ALL_HOLD | changed
