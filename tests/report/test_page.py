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

from pca2vae import compare
from pca2vae.apply.outliers.detector import OutlierDetector
from pca2vae.io import read
from pca2vae.models.common.storage import load
from pca2vae.paper.published import TABLES

MAX_PAGE_BYTES = 10_000_000

PHONE = 390  # pixels wide
on_phone_and_desktop = pytest.mark.parametrize("width", [PHONE, 1280])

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


def output_of(cli, *command):
    return pd.read_csv(io.StringIO(cli(*command).out), index_col="name")


def each_samples_errors(tab):
    """Select each sample, and read the error and the split under each map: (samples, maps, 2)."""
    read_all = """slider => Array.from({length: Number(slider.max) + 1}, (_, sample) => {
      slider.value = sample;
      slider.dispatchEvent(new Event("input"));
      return [...document.querySelectorAll(".panel")].map((panel) =>
        [".error", ".split"].map((name) => panel.querySelector(name).textContent));
    })"""
    return np.array(tab.eval_on_selector("#sample", read_all))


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


def test_each_model_has_one_name(open_page, survey):
    tab = open_page(survey.path)
    _, *scores = table_cells(tab.locator(".conclusion table"))
    in_scores = [name.removesuffix(" (recommended)") for name, _ in scores]
    assert in_scores == ["each column's mean", "factor analysis", "network"]
    legend = tab.locator(".curves + .legend li").all_inner_texts()
    assert set(in_scores) <= {entry.removeprefix("┅") for entry in legend}
    assert re.findall("linear model|ppca|masked|baseline", tab.text_content("main")) == []


def test_the_curves_end_at_a_k_that_is_called_the_edge(open_page, photos):
    assert photos.result.results.k.max() > photos.result.k == 4
    tab = open_page(photos.path)
    assert "This K is at the edge" in tab.inner_text(".conclusion")
    assert max(map(int, re.findall(r"K = (\d+):", tab.text_content("#curves")))) == 4
    assert "PCA with one more component" in tab.inner_text(".curves + .legend")


# A table's rows


def test_the_errors_under_the_maps_are_those_of_reconstruct(open_page, skewed, cli):
    shown = each_samples_errors(open_page(skewed.path))
    for panel, file in enumerate(["model", "models/pca-k2-seed0"]):
        rebuilt = output_of(
            cli, "reconstruct", skewed.file.parent / f"{file}.safetensors", skewed.file
        )
        np.testing.assert_allclose(np.float64(shown[:, panel, 0]), rebuilt.error, rtol=0.01)


@pytest.mark.parametrize("skewed", ["transformed"], indirect=True)
def test_each_error_says_whether_its_model_was_fitted_to_the_row(open_page, skewed):
    tab = open_page(skewed.path)
    refit, first_fold = each_samples_errors(tab)[:, :, 1].T
    assert set(refit) == {"training"}
    pca = load(skewed.file.parent / "models/pca-k2-seed0.safetensors")
    training = pd.read_csv(skewed.file)[first_fold == "training"]
    assert pca.preprocessing_.mean[3] == pytest.approx(training.x.mean())  # it centres on them
    assert (first_fold == "held-out").sum() == 40
    assert "over held-out rows alone" in tab.inner_text("#error-note")


@pytest.mark.parametrize("skewed", ["transformed"], indirect=True)
def test_rows_are_ranked_by_the_error_of_reconstruct_with_its_largest_part(open_page, skewed, cli):
    rebuilt = output_of(cli, "reconstruct", skewed.path.with_name("model.safetensors"), skewed.file)
    largest = rebuilt.error.nlargest(15)
    tab = open_page(skewed.path)
    _, *lines = table_cells(tab.locator("#errors"))
    assert [line[0] for line in lines] == [f"line {row + 1}" for row in largest.index]
    assert [float(line[1]) for line in lines] == pytest.approx(list(largest), rel=0.01)

    table = pd.read_csv(skewed.file).set_axis(rebuilt.index)
    logs = np.log(table[list("abcxyz")])
    squares = ((logs - np.log(rebuilt[logs.columns])) / logs.drop(index=6).std()) ** 2
    squares = squares.loc[largest.index]
    assert [line[2] for line in lines] == list(squares.idxmax(axis=1))
    shares = [float(line[4].removesuffix("%")) / 100 for line in lines]
    assert shares == pytest.approx(list(squares.max(axis=1) / squares.sum(axis=1)), abs=0.02)
    assert lines[0][2:4] == ["a", "1000000000"]
    tab.locator("#errors button").nth(3).click()
    assert float(tab.inner_text("#row-error")) == float(lines[3][1])


def test_an_expected_value_is_one_that_its_column_can_take(open_page, write_table_page, rng):
    """A weight grows with the cube of a size, so a straight line makes it negative at size 0."""
    size = rng.uniform(4, 9, (300, 1))
    values = np.hstack([size**3 / 160, size + rng.normal(0, 0.05, (300, 3))]).round(2)
    values[:4, 1:] = 0
    tab = open_page(write_table_page(values))
    for line in range(2, 6):
        find(tab, f"line {line}")
        _, *cells = table_cells(tab.locator("#row"))
        for column, _, expected, *_ in cells:
            seen = values[:, int(column[1])]
            assert seen.min() <= float(expected) <= seen.max()


@pytest.mark.parametrize("width", [390, 620, 1280])
def test_a_rows_table_keeps_its_layout_for_every_row_and_k(open_page, survey, width):
    tab = open_page(survey.path, width)
    edges = "line => [...line.cells].map((cell) => cell.offsetLeft).join()"
    layouts = set()
    for sample, k in [(611, 0), (0, 0), (1, 1), (2, 1)]:
        tab.fill("#sample", str(sample))
        tab.fill("#k", str(k))
        layouts.add(tab.eval_on_selector("#row tr + tr", edges))
    assert len(layouts) == 1


@on_phone_and_desktop
def test_the_worst_row_opens_with_its_value_the_expected_one_and_the_unit(open_page, survey, width):
    tab = open_page(survey.path, width)
    tab.fill("#sample", "0")
    tab.locator("#outliers button").first.click()
    assert tab.inner_text("#row-name") == "line 613, row 612, label top"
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


def test_the_list_and_the_opened_row_name_the_column_that_the_estimator_does(
    open_page, survey, worst_columns
):
    tab = open_page(survey.path, PHONE)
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
    assert find(tab, "Oslo").startswith("Found line 9 (Oslo), label region 7. Match 1 of 2")
    assert find(tab, "Oslo").startswith("Found line 5 (New Oslo), label region 3. Match 2 of 2")
    assert find(tab, "<b>Bergen").startswith(
        "“<b>Bergen” matches none of the 600 rows. Type a line"
    )


def test_a_row_is_found_by_its_number_its_label_or_a_category(open_page, survey):
    tab = open_page(survey.path)
    assert find(tab, "Row 612").startswith("Found line 613, row 612")  # as `encode` names it
    assert find(tab, "line 612").startswith("Found line 612, row 611")
    table = pd.read_csv(survey.file)
    for query, is_match in {"MID": table.grade == "mid", "down": table.kind == "down"}.items():
        answer = find(tab, query)
        assert answer.startswith(f"Found line {is_match.idxmax() + 2},")
        assert f"Match 1 of {is_match.sum()}:" in answer


def test_a_number_is_found_with_a_comma_or_with_zeros(open_page, write_table_page, photos, rng):
    tab = open_page(write_table_page(rng.standard_normal((4400, 3))))
    assert find(tab, "4,321").startswith("Found line 4321, row 4320.")
    assert find(tab, "row 4,321") == "Found line 4322, row 4321."
    answer = find(open_page(photos.path), "person 7")
    assert answer.startswith("Found person_07/0.png. Match 1 of 60:")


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


def test_a_page_of_2000_columns_is_small_and_shows_a_rows_worst(open_page, wide_page):
    assert wide_page.stat().st_size < MAX_PAGE_BYTES
    tab = open_page(wide_page, PHONE)
    find(tab, "9")
    assert table_cells(tab.locator("#row"))[1][:2] == ["x1999", "9999"]
    assert "the 100 of the 2,000 columns" in tab.inner_text("#selected-row")


def test_a_page_of_200000_rows_is_small_and_holds_the_worst_row(open_page, long_page):
    assert long_page.stat().st_size < MAX_PAGE_BYTES
    tab = open_page(long_page, PHONE)
    assert tab.inner_text("#row-name") == "line 200001, row 200000"
    assert "of the 200,000 rows" in tab.inner_text("#shown")
    assert "The data has 200,000." in find(tab, "123456")
    assert tab.inner_text("#errors button") == "line 200001"


def test_many_large_images_make_a_small_page_that_says_what_it_shrank(open_page, large_images_page):
    assert large_images_page.stat().st_size < MAX_PAGE_BYTES
    tab = open_page(large_images_page)
    assert "500 of the 600 images" in tab.inner_text("#shown")
    assert "shown smaller" in tab.inner_text("#about-images")


# Images


def test_a_small_folder_is_shown_whole_and_opens_at_a_held_out_image(open_page, photos):
    tab = open_page(photos.path)
    assert len(first_map(tab)) == 120
    assert tab.locator("#shown").count() == 0
    assert "never saw 40 of the images" in tab.inner_text("#about-images")
    assert tab.locator(".split").all_inner_texts() == ["held-out"] * 2


def test_images_of_the_refit_alone_are_not_called_held_out(open_page, tmp_path, rng):
    images = rng.integers(0, 256, (40, 4, 4), dtype=np.uint8)
    compare(images, out=tmp_path, models="pca", goal="structure", verdict_only=True)
    tab = open_page(tmp_path / "report.html")
    assert {split for _, split in each_samples_errors(tab)[:, 0]} == {"training"}
    assert "never saw" not in tab.inner_text("#about-images")


@on_phone_and_desktop
def test_images_are_ranked_as_the_commands_rank_them(open_page, photos, cli, tmp_path, width):
    tab = open_page(photos.path, width)
    cli("reconstruct", photos.path.with_name("model.safetensors"), photos.folder, "--out", tmp_path)
    errors = pd.read_csv(tmp_path / "errors.csv", index_col="name")
    scores = output_of(cli, "outliers", photos.folder)
    for ranking, values in {"#errors": errors.error, "#outliers": scores.score}.items():
        highest = values.nlargest(15)
        assert tab.locator(f"{ranking} span").all_inner_texts() == list(highest.index)
        shown = np.float64(tab.locator(f"{ranking} b").all_inner_texts())
        assert shown == pytest.approx(highest, rel=0.01, abs=0.05 * (ranking == "#outliers"))
    tab.click("#outliers button")
    assert tab.inner_text("#sample-label") == "person_17/33.png"
    assert is_in_sight(tab.locator(".map").first)


@on_phone_and_desktop
def test_sliders_suit_a_finger_and_the_interpolation_fills_the_page(open_page, photos, width):
    tab = open_page(photos.path, width)
    for slider in tab.locator("[type=range]").all():
        slider.scroll_into_view_if_needed()
        box = slider.bounding_box()
        assert box["height"] >= 44
        tap(tab, (box["x"] + box["width"] - 5, box["y"] + 5))
        assert slider.input_value() == slider.get_attribute("max")
    for picture in tab.locator(".interpolated canvas").all():
        assert min(picture.bounding_box()[side] for side in ("width", "height")) > width / 3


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
    assert tab.locator("#labels li").all_inner_texts() == ["person_07", "person_17"]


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


def test_the_papers_page_has_no_link_and_states_what_the_audit_found(open_page, paper_page):
    tab = open_page(paper_page, PHONE)
    assert tab.locator("a").count() == 0
    conclusion = tab.inner_text(".conclusion")
    assert "Tharwat" in conclusion
    assert "The paper prints 12 errors" in conclusion


@pytest.mark.parametrize("skewed", ["transformed"], indirect=True)
def test_the_page_has_the_transform_the_factors_and_the_kept_columns(open_page, skewed):
    tab = open_page(skewed.path)
    assert "takes the logarithm" in tab.inner_text(".conclusion")
    _, *factors = table_cells(tab.locator("#factors"))
    assert {"".join(sorted(re.findall("[a-z]", led))) for _, led in factors} == {"abc", "xyz"}
    assert tab.locator("#kept .chip").all_inner_texts() == ["alone"]
