import pandas as pd

from pca2vae.paper.studies import matched


def test_the_control_shows_a_gain_that_is_owed_to_training():
    errors = {
        ("vae", "default"): 1,
        ("ae", "default"): 2,
        ("ae", "as_vae"): 0.8,
        ("vae", "as_ae"): 2,
        ("vae", "no_kl"): 1.5,
    }
    fits = pd.DataFrame(
        {"model": model, "variation": variation, "k": 5, "mse": mse + noise}
        for (model, variation), mse in errors.items()
        for noise in (-0.01, 0, 0.01)
    )
    assert list(matched.claim_verdicts(fits).verdict) == ["holds", "fails", "undecided", "holds"]
