from threading import Event, Thread

import numpy as np
import pytest
from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font
from PIL import Image

from pca2vae.plots import names, pictures, style


@pytest.mark.parametrize("height", [0.8, 2, 5])
def test_a_long_label_beside_pictures_is_not_cut_off(height, tmp_path):
    figure = style.figure(height)
    black = np.zeros((10, 8, 8, 1), np.uint8)
    rows = [("a rather long label " * 4, black), ("short", black)]
    pictures.draw_image_rows(figure.subplots(), rows)
    style.save(figure, tmp_path / "sheet.png")
    ink = np.asarray(Image.open(tmp_path / "sheet.png").convert("L")) < 255
    assert ink.sum() == ink[1:-1, 1:-1].sum() > 0


def test_cjk_labels_use_an_installed_font(tmp_path):
    fonts = map(FT2Font, font_manager.findSystemFonts())
    if not any(ord("猫") in font.get_charmap() for font in fonts):
        pytest.skip("no CJK font is installed")
    for label in "猫犬":  # as empty boxes, the two would look alike
        figure = style.figure(1)
        figure.suptitle(label)
        style.save(figure, tmp_path / f"{ord(label)}.png")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 2


def test_two_threads_that_draw_leave_matplotlibs_settings_as_they_were():
    font_size = rcParams["font.size"]
    first_is_inside = Event()
    second_is_inside = Event()
    first_has_left = Event()

    def draw_second():
        first_is_inside.wait()
        with style.styled():
            second_is_inside.set()
            first_has_left.wait()

    second = Thread(target=draw_second)
    second.start()
    with style.styled():
        first_is_inside.set()
        second_is_inside.wait(timeout=0.1)  # in vain, unless both can be inside at once
    first_has_left.set()
    second.join()
    assert rcParams["font.size"] == font_size


def test_a_models_settings_share_its_colour_and_differ_in_their_marker():
    first, second, own = names.looks(["VAE, beta=1", "VAE, beta=4", "mine"]).values()
    assert first["color"] == second["color"] == names.model_style("vae")["color"] != own["color"]
    assert first["marker"] != second["marker"]
