import pandas as pd
import pytest

from pca2vae.paper.studies import people

T_QUANTILE_OF_TWO_FOLDS = 12.706


def test_the_gain_on_unseen_people_is_over_the_better_pca():
    errors = {"fold": [0, 1], "pca": [4, 4], "pca_augmented": [1, 2], "best": [0.9, 1.4]}
    fits = pd.DataFrame(errors).melt("fold", var_name="model", value_name="mse").assign(k=2)
    summary = people.gains_over_pca(fits).iloc[0]
    # The gains are 0.1 and 0.3, so s = 0.1 sqrt(2), and the variance factor is 1/2 + 1.
    assert summary.gain == pytest.approx(0.2, abs=1e-3)
    assert summary.high == pytest.approx(0.2 + T_QUANTILE_OF_TWO_FOLDS * 0.1 * 3**0.5, abs=1e-3)
