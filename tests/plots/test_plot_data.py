import numpy as np

from pca2vae import PCA
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.prepared import prepare
from pca2vae.data.schema import Schema
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.plots.plot_data import make_plot_data


def test_a_map_does_not_depend_on_the_scale_of_the_codes_units(X):
    scales = np.float32([0.01, 0.1, 10, 100])

    class Rescaled(PCA):
        def _encode(self, X):
            return super()._encode(X) * scales

        def _decode(self, codes):
            return super()._decode(codes / scales)

    data = prepare(Dataset(X, Schema(), row_numbers(60)), "files")
    plot_data = make_plot_data({("pca", 4): ScaledModel(Rescaled(4).fit(data.train.X), data)})
    scores = PCA(2).fit_transform(data.train.X)
    np.testing.assert_allclose(abs(plot_data.fits["pca", 4].points), abs(scores), atol=1e-3)
