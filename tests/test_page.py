"""The report, driven in a headless browser."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pca2vae import PCA
from pca2vae.data.dataset import Dataset, Layout, row_numbers
from pca2vae.data.prepared import prepare
from pca2vae.evaluation.exhibits import exhibition
from pca2vae.evaluation.view import View
from pca2vae.report import page

LABELS = ["</script><b>x", "$a_b$", r"_under $\bad{$"]
OPTIONS = ["--k", "2,4", "--seeds", "1", "--epochs", "5", "--models", "pca,ae,vae"]


@pytest.fixture
def opened():
    """Opens a page, and fails the test on any console error or request beyond the file."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not chromium:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("no Chromium is installed, so the page is not driven")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(offline=True)
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("pageerror", faults.append)
        tab.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))

        def visit(path):
            tab.goto(path.as_uri())
            tab.wait_for_selector("body.ready")
            return tab

        yield visit
        browser.close()
    assert faults == []


def changes(tab, selector, action):
    """Whether ``action`` changes each of the pictures that ``selector`` finds."""

    def pictures():
        return tab.eval_on_selector_all(f"{selector} canvas", "all => all.map(c => c.toDataURL())")

    before = pictures()
    action()
    return [old != new for old, new in zip(before, pictures(), strict=True)]


def test_pointing_sliders_and_keys_change_the_pictures(cli, opened, tmp_path, rng):
    for number in range(40):
        Image.fromarray(rng.integers(0, 256, (8, 6), np.uint8)).save(tmp_path / f"{number}.png")
    cli("compare", tmp_path, "--out", tmp_path / "out", *OPTIONS)
    tab = opened(tmp_path / "out/report.html")
    area = tab.locator(".area").first
    area.scroll_into_view_if_needed()
    rings = tab.locator(".ring")
    places = [ring.get_attribute("style") for ring in rings.all()]

    dot = tab.locator(".plot").first.locator(".point").nth(5).bounding_box()
    centre = dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2
    assert changes(tab, ".rebuilt", lambda: tab.mouse.move(*centre)) == [True] * 3
    assert tab.input_value("#sample") == "5"
    assert all(r.get_attribute("style") != old for r, old in zip(rings.all(), places, strict=True))
    shown = tab.eval_on_selector(
        ".original canvas", "c => [...c.getContext('2d').getImageData(0, 0, 6, 8).data]"
    )
    original = Image.open(tmp_path / tab.inner_text("#sample-shown"))
    assert shown[::4] == np.asarray(original).ravel().tolist()

    area.hover(position={"x": 3, "y": 3})
    assert changes(tab, ".drawn", lambda: area.hover(position={"x": 200, "y": 200}))[0]
    assert changes(tab, ".drawn", lambda: tab.locator(".map").first.press("ArrowLeft"))[0]
    tab.fill("#sample", "7")
    assert changes(tab, ".original", lambda: tab.press("#sample", "Home")) == [True] * 3
    assert tab.input_value("#sample") == "0"
    assert changes(tab, ".rebuilt", lambda: tab.press("#k", "ArrowRight")) == [True] * 3
    assert changes(tab, ".blended", lambda: tab.press("#blend", "End"))[0]

    tab.set_viewport_size({"width": 360, "height": 700})
    tab.reload()
    tab.wait_for_selector("body.ready")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_users_text_shows_as_typed(cli, opened, tmp_path, X):
    frame = pd.DataFrame(X[:, :5], columns=[*LABELS, "a", "b"]).assign(kind=LABELS * 20)
    frame.set_axis([f"<i>{n}" for n in range(60)]).to_csv(tmp_path / "<u>.csv")
    cli("compare", tmp_path / "<u>.csv", "--out", tmp_path / "out", "--label", "kind", *OPTIONS)
    tab = opened(tmp_path / "out/report.html")
    assert "<u>.csv" in tab.inner_text("h1")
    assert tab.locator(".original small").all_inner_texts()[:3] == LABELS
    assert set(LABELS) <= set(tab.locator(".misfits:visible th").all_inner_texts())
    seen = set()
    for sample in range(12):
        tab.fill("#sample", str(sample))
        seen.add(tab.inner_text("#sample-shown").split(" ", 1)[1])
    assert seen == {f"({label})" for label in LABELS}
    assert tab.locator("main b, main u").count() == 0


def test_many_noisy_images_make_a_small_page_that_says_it_is_a_subsample(tmp_path, rng):
    noise = rng.integers(0, 256, (600, 64 * 64 * 3)).astype(np.float32)
    data = prepare(Dataset(noise, Layout(image_shape=(64, 64, 3)), row_numbers(600)), "files")
    view = View(PCA(2).fit(data.train.X[:3]), data)
    fitted = {(model, 2): view for model in ("pca", "ae", "vae")}
    rows = pd.DataFrame({"model": ["pca", "ae", "vae"]}).assign(k=2, seed=0, split="train", mse=1)
    rows = rows.assign(versions="", device="", precision="", settings="")
    about = {"heading": "", "conclusion": [], "tables": {}, "command": ""}
    page.write(tmp_path / "page", rows=rows, shown=exhibition(fitted), **about)
    assert (tmp_path / "page").stat().st_size < 15e6
    assert "a random subsample of" in (tmp_path / "page").read_text(encoding="utf-8")
