"""The manual's examples run, and its links lead somewhere."""

import re
import runpy

import committed
import numpy as np
import pytest
from project import ROOT

import pca2vae

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
MODELS_PAGE = (ROOT / "docs/models.md").read_text(encoding="utf-8")
FIRST_EXAMPLE, NEW_MODEL_CODE = re.findall(r"```python\n(.*?)```", MODELS_PAGE, re.DOTALL)


def test_the_first_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {}
    exec(FIRST_EXAMPLE, variables)
    assert variables["new_digits"].shape == (5, 64)
    assert isinstance(variables["same"], pca2vae.VAE)


def test_the_model_of_ones_own_has_uncorrelated_units(X):
    variables = {}
    exec(NEW_MODEL_CODE, variables)

    def largest_correlation(strength):
        model = variables["DecorrelatedAutoencoder"](4, (16,), 100, strength=strength)
        codes = model.set_params(learning_rate=0.01).fit_transform(X)
        return np.abs(np.triu(np.corrcoef(codes.T), 1)).max()

    assert largest_correlation(1.0) < 0.05 < 0.2 < largest_correlation(0.0)


def test_every_relative_link_has_its_file():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def anchors_of(page):
    """The name by which a link finds each heading of a page."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-").lower() for heading in headings}


def test_every_link_to_a_heading_has_its_heading():
    for page in PAGES:
        links = re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text(encoding="utf-8"))
        for target, anchor in links:
            assert anchor in anchors_of(page.parent / target if target else page), page.name


def test_the_worked_example_finds_what_it_planted(capsys):
    runpy.run_path(str(ROOT / "examples/three_tables.py"))
    output = capsys.readouterr().out
    assert re.findall(r"Recommendation: (.*?)\.", output) == [
        "do not reduce",
        "PCA is enough",
        "a network is worth it",
    ]
    assert "(K=2)." in output.partition("\nLinear\n")[2].partition("\nCurved\n")[0]
    (correlation,) = re.findall(r"correlate at (.*)\.", output)
    assert float(correlation) > 0.9


def outdated_pages(folder, monkeypatch):
    """The pages whose tables are not those of the outputs/ in this folder."""
    monkeypatch.chdir(folder)
    filled = runpy.run_path(str(ROOT / "docs/fill.py"))["filled"]
    texts = {page.name: page.read_text(encoding="utf-8") for page in PAGES}
    return [name for name, text in texts.items() if filled(text) != text]


def test_the_manuals_tables_are_those_of_the_committed_outputs(tmp_path, monkeypatch):
    if not committed.extract(["outputs"], tmp_path):
        pytest.skip("without a clone, the committed outputs are not known")
    # After `make docs`, the manual may already show outputs that are yet to be committed.
    if outdated_pages(tmp_path, monkeypatch):
        assert outdated_pages(ROOT, monkeypatch) == [], "Run `make docs`."
