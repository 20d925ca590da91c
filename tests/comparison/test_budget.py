import numpy as np
import pytest

from pca2vae import compare
from pca2vae.comparison import folds, run
from pca2vae.comparison.folds import Folds, plan_folds, subsample_for_budget
from pca2vae.io import read


def one_split(n_train, n_held_out):
    rows = np.arange(n_train + n_held_out)
    return Folds([(rows[:n_train], rows[n_train:])], rows, "random", refit_rows=rows)


def test_a_minute_buys_two_million_values_and_the_refit_keeps_all_rows():
    cv = subsample_for_budget(one_split(160_000, 40_000), minutes=1, n_features=100)
    ((train, held_out),) = cv.splits
    assert (len(train), len(held_out), len(cv.refit_rows)) == (16_000, 4000, 200_000)
    assert train.max() < 160_000 <= held_out.min()
    assert "16,000 of the 160,000 training rows and 4,000 of the 40,000 held-out" in cv.notes[-1]


@pytest.mark.parametrize(
    ("sizes", "expected"), [((20_000, 500), (9500, 500)), ((500, 20_000), (500, 9500))]
)
def test_a_small_side_leaves_its_share_to_the_other(sizes, expected):
    cv = subsample_for_budget(one_split(*sizes), minutes=1, n_features=200)
    assert tuple(map(len, cv.splits[0])) == expected


def test_a_table_that_fits_the_budget_is_left_whole():
    cv = one_split(8000, 2000)
    assert subsample_for_budget(cv, minutes=0.01, n_features=100) is cv


def test_rows_in_time_are_cut_to_those_nearest_the_split(rng):
    times = rng.permutation(35_000)
    dataset = read(rng.random((35_000, 2)), time=times)
    cv = plan_folds(dataset, dataset.values, n_folds=5, holdout=1 / 7, stratify=False)
    cv = subsample_for_budget(cv, minutes=1, n_features=200)
    ((train, held_out),) = cv.splits
    assert times[np.concatenate([train, held_out])].tolist() == list(range(22_000, 32_000))


@pytest.mark.parametrize(("min_rows", "verdict"), [(2000, "pca"), (1000, "undecided")])
@pytest.mark.usefixtures("blank_figures")
def test_a_defeat_on_a_sample_decides_nothing(monkeypatch, tmp_path, rng, min_rows, verdict):
    monkeypatch.setattr(folds, "MIN_ROWS", {0: min_rows})
    monkeypatch.setattr(folds, "CELLS_PER_MINUTE", 1)
    linear = rng.normal(size=(2000, 2)) @ rng.normal(size=(2, 8)) + rng.normal(size=(2000, 8))
    result = compare(linear, k=2, epochs=1, budget=60, holdout=0.2, verdict_only=True)
    assert result.verdict == verdict
    assert ("No network won on the sample" in repr(result)) == (verdict == "undecided")
    if verdict == "undecided":
        result.save(tmp_path)
        assert "outliers are from that sample" in (tmp_path / "report.html").read_text()


def test_many_levels_leave_time_for_fewer_rows():
    cv = subsample_for_budget(one_split(8000, 2000), minutes=0.5, n_features=3000)
    assert tuple(map(len, cv.splits[0])) == (1600, 400)


def test_the_time_for_the_report_is_taken_from_the_fits(monkeypatch, tmp_path, X):
    """With no time left for them, only the linear fits that the verdict needs are made."""
    monkeypatch.setattr(run, "REPORT_SECONDS", 3600)
    with pytest.warns(UserWarning, match="The budget cut"):
        result = compare(X, budget=60, out=tmp_path)
    assert (result.verdict, set(result.results.model)) == ("undecided", {"ppca"})
    assert (tmp_path / "report.html").exists()


def test_without_time_for_a_network_columns_that_look_unrelated_decide_nothing(rng):
    angle = rng.uniform(0, 2 * np.pi, 200)
    with pytest.warns(UserWarning, match="The budget cut"):
        result = compare(np.column_stack([np.cos(angle), np.sin(angle)]), budget=1e-6)
    assert result.verdict == "undecided"
    assert "For now, do not reduce." in repr(result)
    assert "after the reduction" not in repr(result)
