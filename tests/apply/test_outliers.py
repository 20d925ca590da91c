"""The command outliers."""

import io

import numpy as np
import pandas as pd
import pytest

from pca2vae.apply.outliers.detector import OutlierDetector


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


def test_new_rows_are_flagged_against_a_history_as_the_estimator_flags_them(cli, animals, tmp_path):
    history = animals[:150]
    new = animals[150:].reset_index(drop=True)
    new.loc[:29, "length"] += 20  # most of the new rows, which alone would look typical
    new.loc[40, "kind"] = "unknown"
    history.to_csv(tmp_path / "history.csv", index=False)
    new.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)

    options = ["--reference", tmp_path / "history.csv", "--false-alarms", "0.02"]
    result = cli("outliers", tmp_path / "new.csv", *options, "--na-values", "unknown")
    scores = pd.read_csv(io.StringIO(result.out))
    assert scores.flag[:30].all()
    assert scores.flag[30:].sum() <= 1
    assert f"Flagged {scores.flag.sum()} of 50 rows" in result.err
    assert "chance would flag about 1.0." in result.err

    new.loc[40, "kind"] = None
    detector = OutlierDetector(false_alarms=0.02).fit(history)
    assert list(scores.score) == pytest.approx(-detector.score_samples(new), abs=1e-4)
    assert list(scores.flag == 1) == list(detector.predict(new) == -1)
    assert list(scores.column) == list(detector.explain(new).column)


def test_a_saved_detector_stands_in_for_its_history(cli, animals, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    animals[:150].to_csv("history.csv", index=False)
    animals[150:].to_csv("new.csv", index=False)
    OutlierDetector(false_alarms=0.02).fit(animals[:150]).save("detector.safetensors")
    with_history = cli("outliers", "new.csv", "--reference", "history.csv", "--false-alarms", 0.02)
    command = ["outliers", "new.csv", "--reference", "detector.safetensors"]
    assert ",flag," in with_history.out
    assert cli(*command).out == with_history.out
    assert "fitted with false_alarms=0.02" in cli(*command, "--false-alarms", 0.1).error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--false-alarms", "0.01"], "needs --reference"),
        (["--reference", "history.csv", "--false-alarms", "5"], "must be a share above 0"),
        (["--reference", "history.csv", "--false-alarms", "0.001"], "at least 999 rows"),
        (["--reference", "history.csv", "--out", "history.csv", "--force"], "the input itself"),
    ],
)
def test_what_cannot_be_done_is_refused(cli, animals, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    animals.to_csv("history.csv", index=False)
    animals[:5].to_csv("new.csv", index=False)
    assert message in cli("outliers", "new.csv", *options).error


def test_images_are_scored_against_a_history_of_images(cli_table, rng, tmp_path):
    images = rng.integers(0, 50, (60, 6, 6), dtype=np.uint8)
    images[57, :3] = 255
    np.save(tmp_path / "history.npy", images[:50])
    np.save(tmp_path / "new.npy", images[50:])
    scores = cli_table("outliers", tmp_path / "new.npy", "--reference", tmp_path / "history.npy")
    assert list(scores.columns) == ["name", "score"]
    assert scores.score.idxmax() == 7


@pytest.mark.parametrize(("n_rows", "is_enough"), [(4, False), (5, True)])
def test_the_command_and_the_class_need_the_same_number_of_rows(
    cli, X, tmp_path, n_rows, is_enough
):
    frame = pd.DataFrame(X[:n_rows, :3], columns=list("abc"))
    frame.to_csv(tmp_path / "t.csv", index=False)
    done = cli("outliers", tmp_path / "t.csv")
    if is_enough:
        expected = -OutlierDetector().fit(frame).training_scores_
        assert list(pd.read_csv(io.StringIO(done.out)).score) == pytest.approx(expected, abs=1e-4)
    else:
        assert "t.csv: Scoring needs at least 5 rows" in done.error
        with pytest.raises(ValueError, match="at least 5 rows"):
            OutlierDetector().fit(frame)
