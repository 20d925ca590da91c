"""The browsers, and the pages that they open. Each is made once for a module."""

import contextlib
import os
import shutil
import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from project import ROOT

from pca2vae import PCA, compare
from pca2vae.apply.explain import explain_components
from pca2vae.apply.outliers.scores import SUPPORT_FRACTION, Scorer
from pca2vae.apply.saved_model import ModelOfFile
from pca2vae.comparison.outlier_search import OutlierScores
from pca2vae.comparison.page_rows import choose_rows
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.prepared import prepare
from pca2vae.data.schema import Schema
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.paper import report as paper_report
from pca2vae.paper import tables
from pca2vae.plots.plot_data import make_plot_data
from pca2vae.report import page
from pca2vae.report.collect import Report

EXECUTABLES = {"chromium": ["chromium", "chromium-browser"], "firefox": ["firefox", "firefox-esr"]}
SCREEN_HEIGHT = 800
TIMEOUT_MS = 20_000

MARKUP = ["</script><b>x", "$a_b$", r"_under $\bad{$"]
LONG = [f"the_mean_concentration_of_{gas}_in_the_morning_sample" for gas in ("ozone", "argon")]
QUICK = {"k": [2, 4], "seeds": 1, "epochs": 2}

# The browsers


@pytest.fixture(scope="module")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver


def new_tab(process):
    from playwright.sync_api import Error

    try:
        return process.new_page(has_touch=True)
    except Error as error:
        if process.browser_type.name != "firefox" or "unknown command" not in error.message:
            raise
        process.close()
        pytest.skip("this Playwright needs a newer Firefox. Playwright 1.64 drives Firefox ESR 153")


def executable_of(name):
    return next(filter(None, map(shutil.which, EXECUTABLES[name])), None)


def if_installed(name):
    """Skip a missing browser by a mark. A skip inside `browser` would close the other one."""
    is_required = name == "chromium" and os.environ.get("CI")
    is_skipped = not executable_of(name) and not is_required
    skip = pytest.mark.skipif(is_skipped, reason=f"{name} is not installed")
    return pytest.param(name, marks=skip)


@pytest.fixture(scope="module", params=[if_installed(name) for name in EXECUTABLES])
def browser(request):
    """One tab of each installed browser, and the errors and web requests that it has seen."""
    name = request.param
    executable = executable_of(name)
    assert executable, "CI must install Chromium"
    # Playwright's default for Firefox is a build of its own. This channel drives an ordinary one.
    channel = "moz-firefox" if name == "firefox" else None
    launcher = getattr(request.getfixturevalue("playwright"), name)
    process = launcher.launch(executable_path=executable, channel=channel)
    tab = new_tab(process)
    tab.set_default_timeout(TIMEOUT_MS)
    errors = []

    def check_message(message):
        if message.type == "error":
            errors.append(message.text)

    def check_request(web_request):
        if not web_request.url.startswith(("file:", "data:", "about:")):
            errors.append(web_request.url)

    tab.on("console", check_message)
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", check_request)
    yield SimpleNamespace(tab=tab, errors=errors)
    process.close()


@pytest.fixture
def open_page(browser):
    """Opens a page, and fails the test on any console error or request beyond the file."""

    def visit(path, width=1280):
        browser.tab.set_viewport_size({"width": width, "height": SCREEN_HEIGHT})
        browser.tab.mouse.move(0, 0)
        browser.tab.goto(path.as_uri())
        browser.tab.wait_for_selector("body.ready")
        return browser.tab

    browser.errors.clear()
    yield visit
    assert browser.errors == []


# Pages that `compare` writes


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """A folder of 120 small images in two subfolders. All but one mix six patterns."""
    folder = tmp_path_factory.mktemp("photos")
    rng = np.random.default_rng(0)
    patterns = rng.uniform(-15, 15, (8, 6, 6))
    for number in range(120):
        subfolder = folder / ["person_07", "person_17"][number % 2]
        subfolder.mkdir(exist_ok=True)
        noise = rng.normal(128, 50 if number == 33 else 3, (8, 6))
        pixels = (noise + patterns @ rng.standard_normal(6)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(subfolder / f"{number}.png")
    out = tmp_path_factory.mktemp("out")
    result = compare(folder, out=out, models="pca,vae", **QUICK)
    return SimpleNamespace(path=out / "report.html", folder=folder, result=result)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """A table with categories, a missing value, awkward names, and one typo on line 613."""
    folder = tmp_path_factory.mktemp("survey")
    rng = np.random.default_rng(0)
    signal = rng.standard_normal((700, 2)) @ rng.standard_normal((2, 13))
    values = signal + 0.1 * rng.standard_normal((700, 13))
    frame = pd.DataFrame(values.round(5), columns=[*MARKUP, *LONG, *"abcdefg", "last"])
    frame["kind"] = np.where(values[:, 0] > 0, "<b>up", "down")
    frame["grade"] = np.resize(["<i>low", "mid", "top"], 700)
    frame.loc[611, ["a", "b", "c", "last"]] = [0, np.nan, frame.c[611] + 1e-7, 9999]
    file = folder / "<u>`my`.csv"
    frame.to_csv(file, index=False)
    with pytest.warns(UserWarning, match="9999"):
        result = compare(file, out=folder / "out", label="grade", models="pca,ae", **QUICK)
    return SimpleNamespace(
        path=folder / "out/report.html",
        file=file,
        result=result,
        awkward_columns={*MARKUP, *LONG},
        true_last=values[611, -1],
    )


@pytest.fixture(scope="module", params=["transformed", "counts"])
def skewed(request, tmp_path_factory):
    """Two groups of skewed columns, a column on its own, a typo and a gap."""
    folder = tmp_path_factory.mktemp("skewed")
    rng = np.random.default_rng(0)
    logs = np.repeat(rng.standard_normal((200, 2)), 3, axis=1) + rng.normal(0, 0.3, (200, 6))
    frame = pd.DataFrame(np.exp(logs), columns=list("abcxyz"))
    if request.param == "counts":
        frame[:] = rng.poisson(20 * frame)
    else:
        frame["alone"] = rng.random(200)
        frame.loc[5, "a"] = 1e9
        frame.loc[6, "b"] = np.nan
    file = folder / "t.csv"
    frame.to_csv(file, index=False)
    scale = "counts" if request.param == "counts" else None
    with warnings.catch_warnings(action="ignore"):
        result = compare(file, out=folder, models="pca", k=2, seeds=1, scale=scale)
    return SimpleNamespace(path=folder / "report.html", file=file, result=result)


# Pages of one PCA, which are quicker to make


def describe_fits(plot_data):
    """Text and results that stand in for those of a comparison."""
    results = pd.DataFrame({"model": plot_data.models}).assign(k=2, seed=0, split="train", mse=1)
    results = results.assign(versions="", device="", precision="", settings="")
    curves = page.curves_of(results)
    return page.PageText("A page", [], {}, "", "MSE", curves, saved=("pca", 2)), results


@pytest.fixture(scope="module")
def write_table_page(tmp_path_factory):
    """Writes the page of a table of numbers and its PCA at K = 2, and returns the path."""

    def write(values, names=None, labels=None):
        n_rows, n_columns = values.shape
        schema = Schema(columns=[f"x{number}" for number in range(n_columns)])
        dataset = Dataset(values, schema, row_numbers(n_rows) if names is None else names, labels)
        dataset.lines = np.arange(n_rows) + 2  # below a header
        dataset.unit = "line"
        data = prepare(dataset, "files")
        pca = PCA(2).fit(data.train.X, preprocessing=data.preprocessing)
        model = ModelOfFile(pca, data, dataset=dataset)
        scorer = Scorer.fit(dataset, SUPPORT_FRACTION)
        scores = OutlierScores(pd.Series(scorer.scores(dataset.values)), scorer)
        plot_data, *rows = choose_rows(model, scores, {("pca", 2): model}, {("pca", 2): []})
        text, results = describe_fits(plot_data)
        text = replace(text, components=explain_components(model))
        path = tmp_path_factory.mktemp("table") / "report.html"
        page.write(path, text, results, plot_data, *rows)
        return path

    return write


@pytest.fixture(scope="module")
def towns(write_table_page):
    """A table of 600 named rows with 50 labels."""
    values = np.random.default_rng(0).standard_normal((600, 5))
    names = np.array([f"town {number}" for number in range(600)], dtype=object)
    names[[3, 7, 555]] = ["New Oslo", "Oslo", "St. <b>Ives (west)"]
    labels = np.array([f"region {number % 50}" for number in range(600)])
    return SimpleNamespace(path=write_table_page(values, names, labels), values=values)


@pytest.fixture(scope="module")
def wide_page(write_table_page):
    """The page of 2,000 columns, with a typo in the last of line 9."""
    values = np.random.default_rng(0).standard_normal((40, 2000))
    values[7, -1] = 9999
    return write_table_page(values)


@pytest.fixture(scope="module")
def long_page(write_table_page):
    """The page of 200,000 rows, with a typo in the last."""
    values = np.random.default_rng(0).standard_normal((200_000, 3))
    values[-1, 1] = 9999
    return write_table_page(values)


@pytest.fixture(scope="module")
def large_images_page(tmp_path_factory):
    """The page of more images of noise, and larger ones, than it has room for."""
    noise = np.random.default_rng(0).integers(0, 256, (600, 72 * 72 * 3)).astype(np.float32)
    data = prepare(Dataset(noise, Schema(image_shape=(72, 72, 3)), row_numbers(600)), "files")
    plot_data = make_plot_data({("pca", 2): ScaledModel(PCA(2).fit(data.train.X[:3]), data)})
    for by_fit in (plot_data.fits, plot_data.is_held_out):
        by_fit.update({(model, 2): by_fit["pca", 2] for model in ("ae", "vae", "best")})
    path = tmp_path_factory.mktemp("images") / "report.html"
    page.write(path, *describe_fits(plot_data), plot_data)
    return path


@pytest.fixture(scope="module")
def paper_page(tmp_path_factory):
    """The paper's text and tables from its stored results, with noise in place of the faces."""
    noise = np.random.default_rng(0).integers(0, 256, (20, 64)).astype(np.float32)
    data = prepare(Dataset(noise, Schema(image_shape=(8, 8, 1)), row_numbers(20)), "olivetti")
    plot_data = make_plot_data({("pca", 2): ScaledModel(PCA(2).fit(data.train.X), data)})
    all_fits = pd.read_csv(ROOT / "outputs/paper/results.csv")
    experiments = []
    for number, resize in enumerate(["bilinear", "lanczos"], start=1):
        report = Report([], all_fits[all_fits["resize"] == resize], [])
        cells = tables.table_cells(report.summary, f"table{number}", resize)
        experiments.append(paper_report.Experiment(f"table{number}", number, report, cells))
    with contextlib.chdir(ROOT):
        text = paper_report._page_text("paper", *experiments)
    path = tmp_path_factory.mktemp("paper") / "report.html"
    page.write(path, text, experiments[1].report.rows, plot_data)
    return path
