import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from PIL import Image

from pca2vae import PCA, Autoencoder
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.prepared import prepare
from pca2vae.data.schema import Schema
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.plots import figures, pictures, style
from pca2vae.plots.plot_data import make_plot_data

LABELS = ["</script><b>x", "$a_b$", r"_under $\bad{$"]


def test_labels_show_as_typed_in_figures(X):
    data = prepare(Dataset(X, Schema(), row_numbers(60), np.array(LABELS * 20)), "files")
    figure = figures.codes(
        make_plot_data({("pca", 2): ScaledModel(PCA().fit(data.train.X), data)}), [2]
    )
    figure.draw_without_rendering()  # as mathematics, the last label would not parse
    texts = [text for text in figure.findobj(Text) if text.get_text() in LABELS]
    assert len(texts) == 3
    assert not any(text.get_parse_math() for text in texts)


def test_a_map_does_not_depend_on_the_scale_of_the_codes_units(X):
    scales = np.float32([0.01, 0.1, 10, 100])

    class Rescaled(PCA):
        def _encode(self, X):
            return super()._encode(X) * scales

        def _decode(self, codes):
            return super()._decode(codes / scales)

    data = prepare(Dataset(X, Schema(), row_numbers(60)), "files")
    shown = make_plot_data({("pca", 4): ScaledModel(Rescaled(4).fit(data.train.X), data)})
    scores = PCA(2).fit_transform(data.train.X)
    np.testing.assert_allclose(abs(shown.fits["pca", 4].points), abs(scores), atol=1e-3)


@pytest.mark.parametrize("height", [0.8, 2, 5])
def test_a_long_label_beside_pictures_is_not_cut_off(height, tmp_path):
    figure, black = style.figure(height), np.zeros((10, 8, 8, 1), np.uint8)
    pictures.show(figure.subplots(), {"a rather long label " * 4: black, "short": black})
    style.save(figure, tmp_path / "sheet.png")
    ink = np.asarray(Image.open(tmp_path / "sheet.png").convert("L")) < 255
    assert ink.sum() == ink[1:-1, 1:-1].sum() > 0


def test_the_loss_of_a_single_epoch_is_a_dot_at_epoch_one(X):
    data = prepare(Dataset(X, Schema(), row_numbers(60)), "files")
    (axes,) = figures.losses(
        make_plot_data({("ae", 2): ScaledModel(Autoencoder(epochs=1).fit(X), data)})
    ).axes
    low, high = axes.get_xlim()
    assert axes.lines[0].get_marker() == "o"
    assert [tick for tick in axes.get_xticks() if low <= tick <= high] == [1]


def test_cjk_labels_use_an_installed_font(tmp_path):
    fonts = map(FT2Font, font_manager.findSystemFonts())
    if not any(ord("猫") in font.get_charmap() for font in fonts):
        pytest.skip("no CJK font is installed")
    for label in "猫犬":  # as empty boxes, the two would look alike
        figure = style.figure(1)
        figure.suptitle(label)
        style.save(figure, tmp_path / f"{ord(label)}.png")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 2
