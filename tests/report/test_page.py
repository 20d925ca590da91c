"""The page, driven in headless browsers."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from pca2vae.apply.outliers.detector import OutlierDetector
from pca2vae.io import read
from pca2vae.paper.published import TABLES

MAX_PAGE_BYTES = 10_000_000

on_phone_and_desktop = pytest.mark.parametrize("width", [390, 1280])

# The text of every table cell that overflows, or that lies beyond the side of the box around it.
CUT_OFF_CELLS = """cells => cells.filter((cell) => {
  const room = cell.closest("table").parentElement.getBoundingClientRect();
  const overflows = cell.scrollWidth > cell.clientWidth + 1;
  return overflows || cell.getBoundingClientRect().right > room.right + 1;
}).map((cell) => cell.textContent)"""


def table_cells(table):
    """The text of a table's cells, by line."""
    return table.evaluate("t => [...t.rows].map(r => [...r.cells].map(c => c.textContent.trim()))")


def changes(tab, selector, action):
    """Whether ``action`` changes each of the pictures that ``selector`` finds."""

    def pictures():
        return tab.eval_on_selector_all(selector, "all => all.map(c => c.toDataURL())")

    before = pictures()
    action()
    return [old != new for old, new in zip(before, pictures(), strict=True)]


def scroll_to_first_map(tab):
    tab.eval_on_selector(".map", "map => map.scrollIntoView({block: 'center'})")


def first_map(tab):
    """Each sample's position on the first map, from 0 to 1 and from the top left: (samples, 2)."""
    state = json.loads(tab.text_content("#state"))
    model = tab.get_attribute(".panel", "data-model")
    fit = state["fits"][f"{model}/{tab.inner_text('.panel .k')}"]
    (left, right), (bottom, top) = fit["range"]
    return (np.transpose(fit["points"]) - [left, top]) / [right - left, bottom - top]


def dot(tab, sample):
    """The position on the screen of a dot on the first map."""
    x, y = first_map(tab)[sample]
    box = tab.locator(".map .area").first.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def loneliest_samples(tab):
    """The samples of the first map, sorted so that those furthest from any other come first."""
    points = first_map(tab)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    np.fill_diagonal(distances, np.inf)
    return np.argsort(-distances.min(axis=1)).tolist()


def is_painted(tab, sample):
    """Whether the first map has ink where the sample's dot belongs."""
    opacity = """(canvas, [x, y]) =>
      canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data[3]"""
    return tab.eval_on_selector(".map canvas", opacity, first_map(tab)[sample].tolist()) > 0


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def is_in_sight(element):
    """Whether the element's centre is on the screen, with nothing over it."""
    is_on_top = "(element, [x, y]) => element.contains(document.elementFromPoint(x, y))"
    return element.evaluate(is_on_top, list(centre(element)))


def is_firefox(tab):
    return tab.context.browser.browser_type.name == "firefox"


def tap(tab, position):
    """Touch the screen. Playwright sends no touch to an ordinary Firefox, so that gets a click."""
    if is_firefox(tab):
        tab.mouse.click(*position)
    else:
        tab.touchscreen.tap(*position)


def find(tab, query):
    """Search for a row or an image, and return what the page answers."""
    tab.fill("#query", query)
    tab.press("#query", "Enter")
    return tab.inner_text("#found")


def words(text):
    return " ".join(text.split())


# The verdict


@on_phone_and_desktop
def test_the_page_says_what_the_summary_says_and_opens_at_its_k(open_page, survey, width):
    tab = open_page(survey.path, width)
    k = survey.result.k
    advice, caption, table, reasons, *_ = repr(survey.result).split("\n\n")
    *paragraphs, usage = tab.locator(".conclusion p").all_inner_texts()
    assert words(" ".join(paragraphs)) == words(" ".join([advice, caption, reasons]))
    assert "model.safetensors" in usage

    header, _, *lines = [re.split(r"\s*\|\s*", line)[1:-1] for line in table.splitlines()]
    assert table_cells(tab.locator(".conclusion table")) == [header, *lines]
    assert sum("(recommended)" in model for model, _ in lines) == 1
    assert set(re.findall(r"K=(\d+)", tab.text_content(".conclusion"))) == {str(k)}
    assert tab.inner_text("#k-label") == f"K = {k}"


def test_the_curves_have_intervals_and_a_circle_on_the_recommended_model(open_page, survey):
    tab = open_page(survey.path)
    assert tab.locator("#curves .errorbar").count() > 3
    circled = tab.text_content("#curves svg svg:has(.chosen) title")
    title, score = circled.split(": ")
    assert title.endswith(f"K = {survey.result.k}")
    scores = table_cells(tab.locator(".conclusion table"))
    assert [score] == [value for model, value in scores if "(recommended)" in model]


# A table's rows


@on_phone_and_desktop
def test_the_worst_row_opens_with_its_value_the_expected_one_and_the_unit(open_page, survey, width):
    tab = open_page(survey.path, width)
    tab.fill("#sample", "0")
    tab.locator("#outliers button").first.click()
    assert tab.inner_text("#row-name") == "line 613, label top"
    assert is_in_sight(tab.locator("#row tr + tr th").first)

    header, *lines = table_cells(tab.locator("#row"))
    assert header[:4] == ["column", "in the file", "expected", "off by (SD)"]
    column, value, expected, z_score, *_ = lines[0]
    assert (column, value) == ("last", "9999")
    assert float(expected) == pytest.approx(survey.true_last, abs=0.4)
    noise = 0.1
    assert float(z_score) == pytest.approx(9999 / noise, rel=0.3)
    assert table_cells(tab.locator("#outliers"))[1][2:] == lines[0][:4]

    written = pd.read_csv(survey.file, dtype=str).iloc[611].drop("grade")
    written = written.fillna("").str.removesuffix(".0")
    assert {name: value for name, value, *_ in lines} == written.to_dict()
    assert next(line[4] for line in lines if line[0] == "kind") in ("<b>up", "down")


@pytest.fixture(scope="module")
def worst_columns(survey):
    """The column that ``pca2vae outliers`` names, for each row."""
    dataset = read(survey.file, label="grade")
    return OutlierDetector().fit(dataset).explain(dataset).column


@on_phone_and_desktop
def test_the_list_and_the_opened_row_name_the_column_that_the_estimator_does(
    open_page, survey, worst_columns, width
):
    tab = open_page(survey.path, width)
    open_each = """lines => lines.map((line) => {
      line.click();
      return document.querySelector("#row tr + tr th").textContent;
    })"""
    opened = tab.eval_on_selector_all("#outliers [data-sample]", open_each)
    _, *lines = table_cells(tab.locator("#outliers"))
    expected = [worst_columns[int(line[0].removeprefix("line ")) - 2] for line in lines]
    assert len(set(expected)) > 1
    assert [line[2] for line in lines] == opened == expected


@on_phone_and_desktop
def test_a_row_is_found_by_its_line_or_name_and_shows_its_error(open_page, towns, width):
    X = scale(towns.values)
    pca = PCA(2).fit(X)
    errors = np.square(X - pca.inverse_transform(pca.transform(X))).mean(axis=1)

    tab = open_page(towns.path, width)
    for query, row in {"59": 57, "oslo": 7, "St. <b>Ives (west)": 555}.items():
        assert find(tab, query).startswith(f"Found line {row + 2} (")
        assert tab.inner_text("#row-name").startswith(f"line {row + 2} (")
        assert float(tab.inner_text("#row-error")) == pytest.approx(errors[row], rel=0.01)
        assert is_in_sight(tab.locator("#row-error"))


def test_a_repeated_search_opens_the_next_match_and_a_failed_one_says_so(open_page, towns):
    tab = open_page(towns.path)
    assert find(tab, "Oslo").startswith("Found line 9 (Oslo). Match 1 of 2")
    assert find(tab, "Oslo").startswith("Found line 5 (New Oslo). Match 2 of 2")
    assert find(tab, "<b>Bergen").startswith("“<b>Bergen” is not among the 600 rows")


@pytest.mark.parametrize("width", [390, 900, 1280])
def test_the_first_tap_on_a_map_opens_the_dot_that_was_tapped(open_page, survey, width):
    tab = open_page(survey.path, width)
    scroll_to_first_map(tab)
    selected = int(tab.input_value("#sample"))
    sample = next(sample for sample in loneliest_samples(tab) if sample != selected)
    assert is_painted(tab, sample)
    tapped = dot(tab, sample)
    tap(tab, tapped)
    tab.wait_for_selector("body.pinned")
    assert tab.inner_text("#row-name").startswith(f"line {sample + 2},")
    assert centre(tab.locator(".ring").first) == pytest.approx(tapped, abs=1)
    assert is_in_sight(tab.locator("#row-name"))


@on_phone_and_desktop
def test_a_click_in_the_list_of_outliers_does_not_move_it(open_page, survey, width):
    tab = open_page(survey.path, width)
    tab.eval_on_selector("#outliers", "list => list.scrollIntoView()")
    buttons = [tab.locator("#outliers button").nth(index) for index in (1, 0, 2)]
    positions = [centre(button) for button in buttons]
    for button, position in zip(buttons, positions, strict=True):
        tab.mouse.click(*position)
        assert tab.inner_text("#row-name").startswith(button.inner_text() + ",")
        assert centre(button) == pytest.approx(position, abs=1)


@on_phone_and_desktop
def test_no_table_cuts_off_its_text(open_page, survey, photos, paper_page, width):
    for path in (survey.path, photos.path, paper_page):
        tab = open_page(path, width)
        assert tab.locator("td").count() > 0
        assert tab.eval_on_selector_all("th, td", CUT_OFF_CELLS) == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_users_text_shows_as_typed(open_page, survey):
    tab = open_page(survey.path)
    assert survey.file.name in tab.inner_text("h1")
    assert survey.awkward_columns <= set(tab.locator("#row th").all_inner_texts())
    assert tab.locator("#labels li").all_inner_texts() == ["<i>low", "mid", "top"]
    assert tab.locator("main u, #row b, #outliers b, #labels i").count() == 0


def test_each_of_fifty_labels_has_its_own_symbol_and_its_dots(open_page, towns):
    tab = open_page(towns.path)
    symbols = tab.eval_on_selector_all("#labels path", "all => all.map(path => path.outerHTML)")
    assert len(set(symbols)) == 50
    assert is_painted(tab, 9)  # "region 9" is the last label in alphabetical order


# Large data


@on_phone_and_desktop
def test_a_page_of_2000_columns_is_small_and_shows_a_rows_worst(open_page, wide_page, width):
    assert wide_page.stat().st_size < MAX_PAGE_BYTES
    tab = open_page(wide_page, width)
    find(tab, "9")
    assert table_cells(tab.locator("#row"))[1][:2] == ["x1999", "9999"]
    assert "the 100 of the 2,000 columns" in tab.inner_text("#selected-row")


@on_phone_and_desktop
def test_a_page_of_200000_rows_is_small_and_holds_the_worst_row(open_page, long_page, width):
    assert long_page.stat().st_size < MAX_PAGE_BYTES
    tab = open_page(long_page, width)
    assert tab.inner_text("#row-name") == "line 200001"
    assert "of the 200,000 rows" in tab.inner_text("#shown")
    assert find(tab, "123456").endswith("The data has 200,000.")


def test_many_large_images_make_a_small_page_that_says_what_it_shrank(open_page, large_images_page):
    assert large_images_page.stat().st_size < MAX_PAGE_BYTES
    shown = open_page(large_images_page).inner_text("#shown")
    assert "random subsample" in shown
    assert "shown smaller" in shown


# Images


@on_phone_and_desktop
def test_a_page_of_photos_says_how_many_it_shows_and_how_they_were_chosen(open_page, photos, width):
    tab = open_page(photos.path, width)
    n_shown = len(first_map(tab))
    assert n_shown < 120
    assert f"{n_shown} of the 120, which were chosen at random" in tab.inner_text("#shown")


def test_pointing_sliders_and_keys_change_the_pictures(open_page, photos):
    tab = open_page(photos.path)
    scroll_to_first_map(tab)
    assert changes(tab, ".reconstruction", lambda: tab.mouse.move(*dot(tab, 5))) == [True] * 2
    assert tab.input_value("#sample") == "5"
    rgba = tab.eval_on_selector(
        ".original", "c => [...c.getContext('2d').getImageData(0, 0, 6, 8).data]"
    )
    original = np.asarray(Image.open(photos.folder / tab.inner_text("#sample-label")))
    assert rgba[::4] == original.ravel().tolist()

    area = tab.locator(".map .area").first
    area.hover(position={"x": 3, "y": 3})
    assert changes(tab, ".decoded", lambda: area.hover(position={"x": 200, "y": 200}))[0]
    assert changes(tab, ".decoded", lambda: tab.locator(".map").first.press("ArrowLeft"))[0]
    tab.fill("#k", "0")
    assert changes(tab, ".reconstruction", lambda: tab.press("#k", "ArrowRight")) == [True] * 2
    assert changes(tab, ".interpolated canvas", lambda: tab.press("#step", "End"))[0]
    assert changes(tab, ".generated canvas", lambda: tab.click("#more")) == [True] * 16
    assert tab.locator("#labels li").all_inner_texts() == ["a", "b"]


def test_a_click_pins_a_sample_and_neither_a_scroll_nor_a_swipe_picks_one(open_page, photos):
    tab = open_page(photos.path)
    scroll_to_first_map(tab)
    first, second, third, *_ = loneliest_samples(tab)
    tab.mouse.move(*dot(tab, first))
    tab.mouse.wheel(0, 60)
    tab.wait_for_timeout(300)
    for event in ("pointerdown", "pointermove"):
        tab.dispatch_event(".map", event, {"pointerType": "touch", "clientX": 70, "clientY": 9})
    assert int(tab.input_value("#sample")) == first
    tab.mouse.click(*dot(tab, second))
    tab.mouse.move(*dot(tab, third), steps=5)
    assert int(tab.input_value("#sample")) == second
    tab.click("#unpin")
    tab.mouse.move(*dot(tab, third))
    assert int(tab.input_value("#sample")) == third


@pytest.mark.parametrize("control", ["#k", "#sample", ".map"])
def test_with_the_keyboard_the_map_and_its_pictures_fit_on_screen(open_page, photos, control):
    tab = open_page(photos.path)
    tab.locator(control).first.press("ArrowRight")
    sliders = tab.locator(".controls").bounding_box()
    panel = tab.locator(".panel").first.bounding_box()
    assert sliders["y"] >= 0
    assert sliders["y"] + sliders["height"] <= panel["y"]
    assert panel["y"] + panel["height"] <= tab.viewport_size["height"]


def test_after_back_or_a_reload_the_sliders_and_the_view_agree(open_page, photos):
    tab = open_page(photos.path)

    def leave_and_go_back():
        tab.goto("about:blank")
        tab.go_back()

    # Playwright waits for ever for a page that Firefox restores from its cache.
    ways_to_leave = [tab.reload] if is_firefox(tab) else [tab.reload, leave_and_go_back]
    for leave in ways_to_leave:
        tab.press("#k", "Home" if tab.input_value("#k") == "1" else "End")
        tab.press("#step", "End")
        leave()
        tab.wait_for_selector("body.ready")
        assert tab.inner_text("#k-label") == f"K = {[2, 4][int(tab.input_value('#k'))]}"
        assert tab.inner_text("#step-label").startswith(f"{10 * int(tab.input_value('#step'))}%")


# The paper's page


@on_phone_and_desktop
def test_a_published_value_is_under_the_heading_of_its_model(open_page, paper_page, width):
    tab = open_page(paper_page, width)
    table = tab.locator("table.numbers").first
    for model, published in TABLES["table1"].items():
        heading = table.get_by_text(model.upper(), exact=True)
        cell = table.get_by_text(published[2], exact=True).last
        assert centre(cell)[0] == pytest.approx(centre(heading)[0], abs=1)
    assert table_cells(table)[2][1] == "paper"


@on_phone_and_desktop
def test_the_papers_page_has_no_link_and_states_what_the_audit_found(open_page, paper_page, width):
    tab = open_page(paper_page, width)
    assert tab.locator("a").count() == 0
    conclusion = tab.inner_text(".conclusion")
    assert "Tharwat" in conclusion
    assert "The paper prints 12 errors" in conclusion


def test_the_page_has_the_errors_of_reconstruct_the_factors_and_the_kept_columns(
    open_page, cli, tmp_path, rng
):
    logs = np.repeat(rng.standard_normal((200, 2)), 3, axis=1) + rng.normal(0, 0.3, (200, 6))
    frame = pd.DataFrame(np.exp(logs), columns=list("abcxyz")).assign(alone=rng.random(200))
    frame.loc[5, "a"] = 1e9
    frame.loc[6, "b"] = np.nan
    frame.to_csv(tmp_path / "t.csv", index=False)
    done = cli("compare", tmp_path / "t.csv", "--out", tmp_path, "--models", "pca", "--k", "2")
    assert "takes the logarithm" in done.out

    tab = open_page(tmp_path / "report.html")
    fits = json.loads(tab.text_content("#state"))["fits"]
    for key, file in {"ppca/2": "model", "pca/2": "models/pca-k2-seed0"}.items():
        rebuilt = cli("reconstruct", tmp_path / f"{file}.safetensors", tmp_path / "t.csv").out
        errors = pd.read_csv(io.StringIO(rebuilt)).error
        np.testing.assert_allclose(fits[key]["errors"], errors, rtol=0.01)
    _, *factors = table_cells(tab.locator("#factors"))
    assert {"".join(sorted(re.findall("[a-z]", led))) for _, led in factors} == {"abc", "xyz"}
    assert tab.locator("#kept .chip").all_inner_texts() == ["alone"]
