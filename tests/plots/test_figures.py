import numpy as np
from matplotlib.text import Text

from pca2vae import PCA, Autoencoder
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.prepared import prepare
from pca2vae.data.schema import Schema
from pca2vae.experiments.previews import Preview
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.plots import figures

LABELS = ["</script><b>x", "$a_b$", r"_under $\bad{$"]


def test_labels_show_as_typed_in_figures(X):
    data = prepare(Dataset(X, Schema(), row_numbers(60), np.array(LABELS * 20)), "files")
    model = ScaledModel(PCA().fit(data.train.X), data)
    figure = figures.codes({("pca", 2): Preview.of(model)}, [2])
    figure.draw_without_rendering()  # as mathematics, the last label would not parse
    texts = [text for text in figure.findobj(Text) if text.get_text() in LABELS]
    assert len(texts) == 3
    assert not any(text.get_parse_math() for text in texts)


def test_the_loss_of_a_single_epoch_is_a_dot_at_epoch_one(X):
    data = prepare(Dataset(X, Schema(), row_numbers(60)), "files")
    model = ScaledModel(Autoencoder(epochs=1).fit(X), data)
    (axes,) = figures.losses({("ae", 2): Preview.of(model)}).axes
    low, high = axes.get_xlim()
    assert axes.lines[0].get_marker() == "o"
    assert [tick for tick in axes.get_xticks() if low <= tick <= high] == [1]
