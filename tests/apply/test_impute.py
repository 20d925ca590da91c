"""The command impute."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pca2vae import FactorAnalysis, Imputer
from pca2vae.data.prepared import prepare
from pca2vae.io import read


def test_missing_values_are_imputed_and_every_other_cell_is_kept_as_written(
    cli, fit_and_save, animals, tmp_path
):
    animals.to_csv(tmp_path / "t.csv", index=False)
    model = fit_and_save(FactorAnalysis(2), tmp_path / "t.csv")
    lines = [
        "note;weight;kind;barks;length",
        "=x;50,10;;True;100,0",
        ";NA;cat;False;010,50",
        "z;5,0;lynx;False;10",
    ]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    result = cli("impute", model, tmp_path / "new.csv")
    header, first, second, third = result.out.splitlines()
    assert header == lines[0]
    assert first == "=x;50,10;dog;True;100,0"
    note, weight, *rest = second.split(";")
    assert note == ""
    assert float(weight.replace(",", ".")) == pytest.approx(5.2, abs=1)
    assert rest == ["cat", "False", "010,50"]
    assert third == lines[3]
    assert "Imputed 2 missing values." in result.err


@pytest.fixture
def line(tmp_path):
    """A model of rooms = 1 + size / 10, for sizes from 0 to 90, and a way to save it."""
    size = np.arange(0, 91.0)
    frame = pd.DataFrame({"size": size, "cost": 3 * size, "rooms": (1 + size / 10).round()})
    data = prepare(read(frame.sample(frac=1, random_state=0, ignore_index=True)), "files")

    def save(**changes):
        preprocessing = replace(data.preprocessing, **changes)
        FactorAnalysis(1).fit(data.train.X, preprocessing=preprocessing).save(tmp_path / "model")
        return tmp_path / "model"

    return save


def test_fills_are_whole_and_within_the_training_range(cli, line, tmp_path):
    (tmp_path / "new.csv").write_text("size,cost,rooms\n-50,-150,\n40,120,\n130,390,\n")
    result = cli("impute", line(), tmp_path / "new.csv")
    assert result.out == "size,cost,rooms\n-50,-150,1\n40,120,5\n130,390,10\n"


def test_a_model_without_ranges_uses_those_of_the_file(cli, line, tmp_path):
    known = "size,cost,rooms\n" + "20,60,3\n50,150,6\n30,90,4\n" * 7
    (tmp_path / "new.csv").write_text(known + "0,0,\n40,120,\n90,270,\n")
    result = cli("impute", line(ranges=None), tmp_path / "new.csv")
    assert result.out == known + "0,0,3\n40,120,5\n90,270,6\n"


def test_an_extreme_cell_is_kept_and_named_but_does_not_move_a_fill(cli, line, tmp_path):
    (tmp_path / "new.csv").write_text("size,cost,rooms\n20,60,3\n-999,120,\n")
    result = cli("impute", line(), tmp_path / "new.csv")
    assert result.out == "size,cost,rooms\n20,60,3\n-999,120,5\n"
    assert '-999 in "size" at line 3' in result.err


def test_the_flag_missing_is_said_to_have_no_effect(cli, line, tmp_path):
    (tmp_path / "new.csv").write_text("size,cost,rooms\n20,60,3\n40,120,\n")
    result = cli("impute", line(), tmp_path / "new.csv", "--missing", "drop")
    assert result.out == "size,cost,rooms\n20,60,3\n40,120,5\n"
    assert "--missing has no effect" in result.err


def test_a_flag_may_stand_between_the_model_and_the_table(cli, line, tmp_path):
    (tmp_path / "new.csv").write_text("size,cost,rooms\n20,60,3\n40,120,\n")
    cli("impute", line(), "--out", tmp_path / "out.csv", tmp_path / "new.csv")
    assert (tmp_path / "out.csv").read_text() == "size,cost,rooms\n20,60,3\n40,120,5\n"


def test_a_file_is_filled_without_a_model_and_its_errors_are_told(cli, animals, tmp_path):
    animals["length"] = animals["length"].map("${:.2f}".format)
    incomplete = animals.copy()
    incomplete.loc[:9, "length"] = None
    incomplete.loc[10:14, "kind"] = None
    incomplete.to_csv(tmp_path / "t.csv", index=False)
    result = cli("impute", tmp_path / "t.csv", "--out", tmp_path / "out.csv")

    filled = pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(filled[10:], animals[10:], check_dtype=False)
    assert filled["length"].str.fullmatch(r"\$\d+\.\d\d").all()
    assert "Imputed 15 missing values." in result.out
    assert '"kind": 5 filled, expect 0% to be wrong' in result.out
    pattern = r'"length": 10 filled, expect an error of \$(\S+) \(\$(\S+) with the mean\)'
    error, error_of_mean = map(float, re.search(pattern, result.out).groups())
    assert 0.7 < error < 2  # the noise in a length is 1
    assert error_of_mean == pytest.approx(45, rel=0.1)  # half the step from cats to dogs


def test_neighbours_in_time_come_from_the_same_group(cli_table, rng, tmp_path):
    walks = rng.standard_normal((2, 150)).cumsum(axis=1) + np.array([[0], [30]])
    frame = pd.DataFrame({"who": np.repeat(["a", "b"], 150), "t": [*range(150)] * 2})
    frame = frame.assign(x=walks.ravel(), noise=rng.random(300)).sample(frac=1, random_state=0)
    hidden = rng.random(300) < 0.1
    frame.assign(x=frame["x"].mask(hidden)).to_csv(tmp_path / "t.csv", index=False)
    filled = cli_table("impute", tmp_path / "t.csv", "--time", "t", "--group", "who")
    errors = (filled["x"].to_numpy() - frame["x"].to_numpy())[hidden]
    assert np.sqrt(np.square(errors).mean()) < 1.1  # the mean of two neighbours is off by 0.71


def test_equal_rows_keep_the_share_of_a_minority(cli_table, rng, tmp_path):
    answers = {"smokes": rng.choice(["no", "yes"], 2000, p=[0.93, 0.07])}
    frame = pd.DataFrame(answers).assign(sex=rng.choice(["f", "m"], 2000))
    frame.assign(smokes=frame.smokes[1000:]).to_csv(tmp_path / "t.csv", index=False)
    assert 0.05 < (cli_table("impute", tmp_path / "t.csv").smokes[:1000] == "yes").mean() < 0.09


def test_a_saved_model_keeps_the_sum_of_a_rare_count(cli_table, fit_and_save, rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(2000, 3)), columns=[*"abc"])
    frame.assign(accidents=rng.poisson(0.2, 2000)).to_csv(tmp_path / "t.csv", index=False)
    frame.assign(accidents=np.nan).to_csv(tmp_path / "new.csv", index=False)
    model = fit_and_save(FactorAnalysis(1), tmp_path / "t.csv")
    filled = cli_table("impute", model, tmp_path / "new.csv")
    assert set(filled.accidents) == {0, 1}
    assert filled.accidents.mean() == pytest.approx(0.2, abs=0.04)


def test_a_saved_imputer_fills_a_file_as_it_fills_a_frame(cli_table, rng, tmp_path):
    frame = pd.DataFrame({"t": range(80), "x": rng.normal(size=80).cumsum(), "y": rng.random(80)})
    frame = frame.round(2).assign(x=lambda rows: rows.x.mask(rows.t % 7 == 3))
    frame.to_csv(tmp_path / "t.csv", index=False)
    imputer = Imputer(time="t").fit(frame)
    imputer.save(tmp_path / "imputer.safetensors")
    filled = cli_table("impute", tmp_path / "imputer.safetensors", tmp_path / "t.csv")
    pd.testing.assert_frame_equal(filled, imputer.transform(frame))


def test_a_file_without_missing_values_comes_back_as_it_is(cli, table):
    result = cli("impute", table)
    assert result.out == table.read_bytes().decode()
    assert "Imputed 0 missing values." in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.safetensors"], "Name the table to fill after it"),
        (["model.safetensors", "t.csv", "--time", "t"], "Leave the model out"),
        (["t.csv", "--alone"], "--alone is for a saved model"),
    ],
)
def test_the_two_forms_of_the_command_are_not_mixed(cli, arguments, message):
    assert message in cli("impute", *arguments).error


@pytest.fixture
def error_ratio(cli_table, fit_and_save, tmp_path, rng):
    """Hide a fifth of the values, and give the corrected error over the model's own."""

    def run(complete):
        path = tmp_path / "t.npy"
        np.save(path, np.where(rng.random(complete.shape) < 0.2, np.nan, complete))
        model = fit_and_save(FactorAnalysis(2), path)
        corrected = cli_table("impute", model, path).to_numpy()
        alone = cli_table("impute", model, path, "--alone").to_numpy()
        return np.square(corrected - complete).sum() / np.square(alone - complete).sum()

    return run


def test_the_files_own_rows_improve_on_a_linear_model_along_a_curve(error_ratio, rng):
    curve = np.sin(rng.uniform(-3, 3, (400, 1)) * np.arange(1, 7))
    assert 0 < error_ratio(curve) < 0.5


def test_the_files_own_rows_do_no_harm_on_noise(error_ratio, rng):
    assert 0.97 < error_ratio(rng.random((400, 6))) < 1.03


def test_uneven_dates_keep_their_spacing(cli_table, rng, tmp_path):
    days = rng.choice([1, 1, 1, 30], 120).cumsum()
    frame = pd.DataFrame({"when": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")})
    frame = frame.assign(meter=10.0 * days + rng.normal(0, 0.2, 120), other=rng.random(120))
    hidden = np.arange(120) % 9 == 4
    frame.assign(meter=frame.meter.mask(hidden)).round({"meter": 1}).to_csv(tmp_path / "t.csv")
    filled = cli_table("impute", tmp_path / "t.csv", "--time", "when")
    assert np.abs(filled.meter - frame.meter).max() < 2


def test_empty_rows_have_no_part_in_the_fills(cli, animals, tmp_path):
    text = animals.assign(length=animals.length.mask(animals.index < 5)).to_csv(index=False)
    (tmp_path / "plain.csv").write_text(text)
    (tmp_path / "padded.csv").write_text(text + ",,,\n" * 20)
    plain, padded = (cli("impute", tmp_path / name).out for name in ("plain.csv", "padded.csv"))
    assert padded == plain + ",,,\n" * 20
