"""The paper's page stands alone, and shows each published value under its own model."""

from types import SimpleNamespace

import pandas as pd
import pytest
from project import ROOT

from pca2vae.paper import report, tables


@pytest.fixture
def page_text(monkeypatch):
    monkeypatch.chdir(ROOT)
    fits = pd.read_csv("outputs/paper/results.csv")
    experiments = []
    for number, name in enumerate(["table1", "table2"], start=1):
        rows = fits[fits.experiment == name]
        cells = tables.table_cells(rows, name)
        data = SimpleNamespace(name="olivetti")
        experiments.append(report.Experiment(name, number, data, rows, cells, {}, None))
    return report._page_text("paper", *experiments)


def test_a_published_value_is_below_ours_in_its_models_column(page_text):
    table1, table2 = page_text.tables.values()
    assert list(table1.columns) == ["K", "source", "PCA", "AE", "VAE"]
    assert list(table1.iloc[0])[:3] == [2, "ours", "0.5933"]
    assert list(table1.iloc[1]) == ["", "paper", "0.5932", "0.3214", "0.4123"]
    assert list(table2.iloc[-1]) == ["", "paper", "0.06", "0.02", "0.04"]


def test_the_page_states_the_audits_findings_and_names_the_audit(page_text):
    first_finding = report.FINDING.read_text(encoding="utf-8").splitlines()[0]
    assert first_finding.removeprefix("- ") in page_text.conclusion
    assert (ROOT / report.AUDIT).is_file()
