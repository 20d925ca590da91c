"""The paper's tables show each published value under its own model, and only where it compares."""

import numpy as np
import pandas as pd
from project import ROOT

from pca2vae.paper import report, tables


def means(*splits):
    rows = [(split, model, k) for split in splits for model in ("pca", "ae", "vae") for k in (2, 3)]
    table = pd.DataFrame(rows, columns=["split", "model", "k"])
    return table.assign(mse_mean=np.arange(len(table)) / 10)


def test_a_published_value_is_below_ours_in_its_models_column():
    table = tables.one_above_the_other(tables.table_cells(means("train"), "table1", "bilinear"))
    assert list(table.columns) == ["K", "source", "PCA", "AE", "VAE"]
    assert list(table.iloc[0]) == [2, "ours", "0.0000", "0.2000", "0.4000"]
    assert list(table.iloc[1]) == ["", "paper", "0.5932", "0.3214", "0.4123"]


def test_held_out_errors_come_first_and_get_no_training_error_of_the_papers():
    cells = tables.table_cells(means("test", "train"), "table1", np.nan)
    assert tables.caption(1, cells) == "Table 1. Held-out error: MSE in standardized units."
    table = tables.side_by_side(cells)
    assert table.to_dict("list") == {
        "K": [2, 3],
        "PCA": ["0.0000", "0.1000"],
        "AE": ["0.2000", "0.3000"],
        "VAE": ["0.4000", "0.5000"],
    }


def test_the_page_states_the_audits_findings_and_names_the_audit(monkeypatch):
    monkeypatch.chdir(ROOT)
    first_finding = report.FINDING.read_text(encoding="utf-8").splitlines()[0]
    assert first_finding.removeprefix("- ") in report._audit_findings()
    assert (ROOT / report.AUDIT).is_file()
