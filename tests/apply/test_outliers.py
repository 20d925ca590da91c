"""The command outliers."""

import numpy as np
import pytest


def test_every_row_is_scored_and_a_wrong_cell_is_named_with_its_expected_value(
    cli_table, animals, tmp_path
):
    cat = animals.index[animals.kind == "cat"][3]
    true_length = 2 * animals.weight[cat]
    animals.loc[cat, "length"] = 100.0  # ordinary for a dog
    animals.loc[7, "weight"] = 9999
    animals.loc[9, "barks"] = not animals.barks[9]
    animals.loc[11, "length"] = np.nan
    animals.to_csv(tmp_path / "t.csv", index=False)

    scores = cli_table("outliers", tmp_path / "t.csv")
    assert list(scores.line) == list(range(2, 202))
    assert scores.score.notna().all()
    assert scores.nlargest(3, "score").column.to_dict() == {7: "weight", cat: "length", 9: "barks"}
    assert float(scores.expected[cat]) == pytest.approx(true_length, abs=3)
