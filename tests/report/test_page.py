"""The report, driven in a headless browser."""

import os
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pca2vae import PCA, compare
from pca2vae.apply.outliers.detector import OutlierDetector
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.prepared import prepare
from pca2vae.data.schema import Schema
from pca2vae.io import read
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.paper.report import PAPER
from pca2vae.plots.plot_data import make_plot_data
from pca2vae.report import page

LABELS = ["</script><b>x", "$a_b$", r"_under $\bad{$"]
LONG = [f"the_mean_concentration_of_{gas}_in_the_morning_sample" for gas in ("ozone", "argon")]
OPTIONS = {"k": [2, 4], "seeds": 1, "epochs": 2}


@pytest.fixture
def open_page():
    """Opens a page, and fails the test on any console error or request beyond the file."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("no Chromium is installed, so the page is not driven")
    from playwright.sync_api import sync_playwright

    errors = []

    def check_message(message):
        if message.type == "error":
            errors.append(message.text)

    def check_request(request):
        if not request.url.startswith(("file:", "data:")):
            errors.append(request.url)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(offline=True)
        tab.on("console", check_message)
        tab.on("pageerror", errors.append)
        tab.on("request", check_request)

        def visit(path, width=1280):
            tab.set_viewport_size({"width": width, "height": 800})
            tab.goto(path.as_uri())
            tab.wait_for_selector("body.ready")
            return tab

        yield visit
        browser.close()
    assert errors == []


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    rng = np.random.default_rng(0)
    for number in range(90):
        subfolder = folder / "ab"[number % 2]
        subfolder.mkdir(exist_ok=True)
        pixels = rng.integers(0, 256, (8, 6), np.uint8)
        Image.fromarray(pixels).save(subfolder / f"{number}.png")
    compare(folder, out=folder / "out", models="pca,ae,vae,best", **OPTIONS)
    return folder


@pytest.fixture(scope="module")
def table_report(tmp_path_factory):
    """A table with categories, a missing value, awkward names, and one typo in its last column."""
    folder = tmp_path_factory.mktemp("table")
    rng = np.random.default_rng(0)
    signal = rng.standard_normal((700, 2)) @ rng.standard_normal((2, 13))
    values = signal + 0.1 * rng.standard_normal((700, 13))
    frame = pd.DataFrame(values.round(5), columns=[*LABELS, *LONG, *"abcdefg", "last"])
    frame = frame.assign(kind=np.where(values[:, 0] > 0, "<b>up", "down"), grade=np.arange(700) % 3)
    frame.loc[611, ["a", "b", "c", "last"]] = [0, np.nan, frame.c[611] + 1e-7, 9999]
    frame.to_csv(folder / "<u>.csv", index=False)
    with pytest.warns(UserWarning, match="9999"):
        result = compare(
            folder / "<u>.csv", out=folder / "out", label="grade", models="pca,ae", **OPTIONS
        )
    cells = pd.read_csv(folder / "<u>.csv", dtype=str)
    return SimpleNamespace(path=folder / "out/report.html", cells=cells, result=result)


def changes(tab, selector, action):
    """Whether ``action`` changes each of the pictures that ``selector`` finds."""

    def pictures():
        return tab.eval_on_selector_all(selector, "all => all.map(c => c.toDataURL())")

    before = pictures()
    action()
    return [old != new for old, new in zip(before, pictures(), strict=True)]


def dot(tab, number):
    """The position on the screen of a dot on the first map."""
    box = tab.locator(".panel:visible .plot").first.locator(".point").nth(number).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_pointing_sliders_and_keys_change_the_pictures(open_page, images):
    tab = open_page(images / "out/report.html")
    area = tab.locator(".area").first
    area.scroll_into_view_if_needed()
    assert changes(tab, ".reconstruction", lambda: tab.mouse.move(*dot(tab, 5))) == [True] * 4
    assert tab.input_value("#sample") == "5"
    rgba = tab.eval_on_selector(
        ".original", "c => [...c.getContext('2d').getImageData(0, 0, 6, 8).data]"
    )
    original = np.asarray(Image.open(images / tab.inner_text("#sample-label")))
    assert rgba[::4] == original.ravel().tolist()
    area.hover(position={"x": 3, "y": 3})
    assert changes(tab, ".decoded", lambda: area.hover(position={"x": 200, "y": 200}))[0]
    assert changes(tab, ".decoded", lambda: tab.locator(".map").first.press("ArrowLeft"))[0]
    tab.fill("#k", "0")
    assert changes(tab, ".reconstruction", lambda: tab.press("#k", "ArrowRight")) == [True] * 4
    assert changes(tab, ".interpolated canvas", lambda: tab.press("#step", "End"))[0]
    assert changes(tab, ".generated canvas", lambda: tab.click("#more")) == [True] * 32
    assert tab.locator("#labels li").all_inner_texts() == ["●a", "●b"]


def test_a_click_pins_a_sample_and_neither_a_scroll_nor_a_swipe_picks_one(open_page, images):
    tab = open_page(images / "out/report.html")
    tab.locator(".area").first.scroll_into_view_if_needed()
    tab.mouse.move(*dot(tab, 5))
    tab.mouse.wheel(0, 60)
    tab.wait_for_timeout(300)
    for event in ("pointerdown", "pointermove"):
        tab.dispatch_event(".map", event, {"pointerType": "touch", "clientX": 70, "clientY": 9})
    assert tab.input_value("#sample") == "5"
    tab.mouse.click(*dot(tab, 9))
    tab.mouse.move(*dot(tab, 2), steps=5)
    tab.hover("#k")
    assert tab.input_value("#sample") == "9"
    tab.click("#unpin")
    tab.mouse.move(*dot(tab, 2))
    assert tab.input_value("#sample") == "2"


@pytest.mark.parametrize("control", ["#k", "#sample", ".map"])
def test_with_the_keyboard_the_map_and_its_pictures_fit_on_screen(open_page, images, control):
    tab = open_page(images / "out/report.html")
    tab.locator(control).first.press("ArrowRight")
    sliders = tab.locator(".controls").bounding_box()
    for panel in tab.locator(".panel").all():
        box = panel.bounding_box()
        assert sliders["y"] >= 0
        assert sliders["y"] + sliders["height"] <= box["y"]
        assert box["y"] + box["height"] <= 800


def test_after_back_or_a_reload_the_sliders_and_the_view_agree(open_page, images):
    tab = open_page(images / "out/report.html")

    def leave_and_go_back():
        tab.goto("about:blank")
        tab.go_back()

    for leave in (tab.reload, leave_and_go_back):
        tab.press("#k", "Home" if tab.input_value("#k") == "1" else "End")
        tab.press("#step", "End")
        leave()
        tab.wait_for_selector("body.ready")
        assert tab.inner_text("#k-label") == f"K = {[2, 4][int(tab.input_value('#k'))]}"
        assert tab.inner_text("#step-label").startswith(f"{10 * int(tab.input_value('#step'))}%")


def test_a_tables_page_leads_with_the_answer_and_opens_at_its_k(open_page, table_report):
    result = table_report.result
    tab = open_page(table_report.path)
    assert tab.locator(".conclusion p").first.inner_text().startswith("Recommendation")
    assert "model.safetensors" in tab.inner_text(".conclusion pre")
    order = [
        "Prediction error over K",
        "What the components mean",
        "The map",
        "Outliers",
    ]
    assert tab.locator("h2").all_inner_texts()[:4] == order
    assert tab.locator("#curves .errorbar").count() > 3
    assert tab.inner_text("#k-label") == f"K = {result.k}"
    assert tab.locator("#labels li").all_inner_texts() == ["●0", "●1", "●2"]


def test_the_worst_row_of_the_file_opens_with_its_own_values_and_worst_column_first(
    open_page, table_report
):
    tab = open_page(table_report.path)
    tab.locator(".area:visible").first.scroll_into_view_if_needed()
    tab.mouse.click(*dot(tab, 0))
    assert tab.inner_text("#row-name") != "line 613, label 2"
    tab.locator("#outliers button").first.click()
    assert tab.inner_text("#row-name") == "line 613, label 2"
    rows = tab.eval_on_selector_all(
        "#row tr", "all => all.map(r => [...r.cells].map(c => c.textContent))"
    )
    assert rows[1][:2] == ["last", "9999"]
    assert rows[0][:4] == ["column", "in the file", "expected", "off by (SD)"]
    assert abs(float(rows[1][2])) < 20
    assert abs(float(rows[1][4])) < 20
    written = table_report.cells.iloc[611].drop("grade").fillna("").str.removesuffix(".0")
    assert {name: value for name, value, *_ in rows[1:]} == written.to_dict()
    assert next(row[4] for row in rows if row[0] == "kind") in ("<b>up", "down")
    assert tab.locator("#row th").evaluate_all(
        "all => all.every(c => c.scrollWidth <= c.clientWidth)"
    )


def test_the_list_and_the_opened_row_name_the_column_that_the_estimator_does(
    open_page, table_report
):
    tab = open_page(table_report.path)
    dataset = read(table_report.path.parents[1] / "<u>.csv", label="grade")
    columns = OutlierDetector().fit(dataset).explain(dataset).column
    for outlier in tab.locator("#outliers [data-sample]").all():
        place, _, listed, *_ = outlier.locator("th, td").all_inner_texts()
        outlier.dispatch_event("click")
        opened = tab.locator("#row tr + tr th").first.inner_text()
        assert listed == opened == columns[int(place.removeprefix("line ")) - 2]


def test_users_text_shows_as_typed(open_page, table_report):
    tab = open_page(table_report.path)
    assert "<u>.csv" in tab.inner_text("h1")
    assert {*LABELS, *LONG} <= set(tab.locator("#row th").all_inner_texts())
    assert tab.locator("main u, #row b, #outliers b").count() == 0


def test_at_phone_width_nothing_runs_off_the_side_unannounced(open_page, images, table_report):
    for path in (images / "out/report.html", table_report.path):
        tab = open_page(path, 360)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        boxes = (
            "all => all.map(b => [b.scrollWidth > b.clientWidth + 1, getComputedStyle(b, "
            "'::before').content])"
        )
        wide = [notice for wider, notice in tab.eval_on_selector_all(".scroll", boxes) if wider]
        assert wide
        assert all("scroll sideways" in notice for notice in wide)
        assert tab.locator(".numbers tr").last.bounding_box()["height"] < 5 * 24  # lines of text


def test_many_large_images_make_a_small_page_that_says_what_it_shrank(open_page, tmp_path, rng):
    noise = rng.integers(0, 256, (600, 72 * 72 * 3)).astype(np.float32)
    data = prepare(Dataset(noise, Schema(image_shape=(72, 72, 3)), row_numbers(600)), "files")
    plot_data = make_plot_data({("pca", 2): ScaledModel(PCA(2).fit(data.train.X[:3]), data)})
    plot_data.fits.update({(model, 2): plot_data.fits["pca", 2] for model in ("ae", "vae", "best")})
    rows = pd.DataFrame({"model": plot_data.models}).assign(k=2, seed=0, split="train", mse=1)
    rows = rows.assign(versions="", device="", precision="", settings="")
    page_text = page.PageText("", [PAPER], {}, "", "MSE", page.curves_of(rows))
    page.write(tmp_path / "page.html", page_text, rows, plot_data)
    assert (tmp_path / "page.html").stat().st_size < 15e6
    tab = open_page(tmp_path / "page.html")
    for words in ("random subsample", "shown smaller", "Tharwat"):
        assert words in tab.inner_text("main")
