import pandas as pd
import pytest

from pca2vae.plots import sweep_figures


@pytest.mark.parametrize("n_ks", [2, 8], ids=["lines", "too many for lines"])
def test_a_model_without_the_setting_is_a_level_line_at_each_of_its_errors(n_ks):
    pca = pd.DataFrame({"model": "pca", "k": range(1, n_ks + 1)})
    fits = [pca, pca.assign(model="vae", beta=1.0), pca.assign(model="vae", beta=4.0)]
    summary = pd.concat(fits, ignore_index=True)
    summary = summary.assign(split="test", mse_mean=1 / summary.k, mse_std=0.0)

    figure = sweep_figures.by_setting(summary, "beta", ["beta"])
    lines = [line for line in figure.axes[0].lines if line.get_label().startswith("PCA")]
    assert [line.get_ydata()[0] for line in lines] == list(1 / pca.k)
    labels = [text.get_text() for text in figure.legends[0].texts]
    assert len(labels) == len(set(labels))
