import numpy as np
import pytest

from pca2vae import PCA
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.prepared import prepare
from pca2vae.data.schema import Schema
from pca2vae.experiments.previews import Preview
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.plots import figures


@pytest.mark.parametrize(("n_labels", "n_entries"), [(41, 41), (64, 64), (65, 0)])
def test_a_legend_has_every_label_until_the_symbols_run_out(rng, n_labels, n_entries):
    labels = np.array([f"kind {row % n_labels}" for row in range(130)])
    dataset = Dataset(rng.standard_normal((130, 3)), Schema(), row_numbers(130), labels)
    data = prepare(dataset, "files")
    model = ScaledModel(PCA(2).fit(data.train.X), data)
    figure = figures.codes({("pca", 2): Preview.of(model)}, [2])
    handles = [handle for legend in figure.legends for handle in legend.legend_handles]
    assert len({(handle.get_color(), handle.get_marker()) for handle in handles}) == n_entries
