"""A total is known by its numbers, whatever it is called and wherever it stands."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pca2vae.errors import UserError
from pca2vae.io import read


@pytest.fixture
def shops(rng):
    names = ["Oslo", "Lund", "Bern", "Graz", "Pisa", "Lyon"]
    index = pd.Index([f"{name} {side}" for name in names for side in ("Nord", "Ost", "Sued")])
    return pd.DataFrame(rng.uniform(20, 90, (18, 3)).round(2), index, list("abc"))


def as_csv(*parts):
    return pd.concat(parts).to_csv(index_label="shop")


def summary(rows, label, statistic="sum"):
    return rows.agg(statistic).round(2).to_frame(label).T


@pytest.mark.parametrize("statistic", ["sum", "mean"])
@pytest.mark.parametrize("label", ["Insgesamt", "Yhteensä", "", "Alle Orte"])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_total_at_either_end_is_skipped_and_told(read_text, shops, statistic, label, is_first):
    parts = [shops, summary(shops, label, statistic)]
    dataset = read_text(as_csv(*parts[:: -1 if is_first else 1]))
    assert_array_equal(dataset.values, shops)
    assert f"Skipped 1 line (totals): line {2 if is_first else 20}" in dataset.warnings[0]


@pytest.mark.parametrize("statistic", ["sum", "mean"])
@pytest.mark.parametrize("is_above", [False, True])
def test_subtotals_and_their_grand_total(read_text, shops, statistic, is_above):
    parts = []
    for group in (shops[:5], shops[5:6], shops[6:14], shops[14:]):
        parts += [group, summary(group, "Zwischen", statistic)][:: -1 if is_above else 1]
    dataset = read_text(as_csv(*parts, summary(shops, "Gesamt")))
    assert_array_equal(dataset.values, shops)


def test_a_sum_of_all_others_may_stand_among_them(read_text, shops):
    assert_array_equal(
        read_text(as_csv(shops[:9], summary(shops, "Welt"), shops[9:])).values, shops
    )


def test_statistics_follow_a_mean(read_text, shops):
    footer = [summary(shops, f"Wert {name}", name) for name in ("mean", "std", "min", "max")]
    assert_array_equal(read_text(as_csv(shops, *footer)).values, shops)


@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_a_total_may_be_older_than_the_gaps(read_text, shops, statistic):
    shops.index = [f"S{row}" for row in range(18)]
    with_gaps = shops.mask(np.eye(18, 3, dtype=bool))
    dataset = read_text(as_csv(with_gaps, summary(shops, "Razem", statistic)))
    assert_array_equal(dataset.values, with_gaps)


@pytest.mark.parametrize(("label", "factor"), [("Total", 1 / 17), ("Porto Sul", 1.1)])
def test_where_the_evidence_is_split_a_flag_decides(read_text, shops, label, factor):
    text = as_csv(shops, (summary(shops, label) * factor * [1, 1.1, 0.9]).round(2))
    if label == "Total":  # a firm of that name, whose numbers are like the others
        text = as_csv(shops, pd.DataFrame([[71.5, 22.25, 40.1]], [label], shops.columns))
    with pytest.raises(UserError, match=r"line 20 may be a total.*--skip 20.*--keep 20"):
        read_text(text)
    assert len(read_text(text, skip=[20]).values) == 18
    assert len(read_text(text, keep=[20]).values) == 19


def test_a_level_that_sounds_like_a_total_is_data(read_text, shops):
    shops.index = ["Total", "Mean", "Sum"] * 6
    assert len(read_text(as_csv(shops.sort_index())).values) == 18


def test_rows_that_match_by_chance_are_data(rng):
    answers = pd.DataFrame(rng.integers(1, 6, (200, 12)))
    answers.iloc[-1] = answers.mean().round()
    steps = pd.DataFrame(np.arange(300)[:, None] * [2, 1, 5])
    copies = pd.DataFrame(rng.normal(50, 9, (40, 4)).round(2).repeat(3, axis=0))
    for frame in (answers, steps, copies):
        assert len(read(frame.add_prefix("x")).values) == len(frame)


def test_a_label_for_each_row_of_a_frame_skips_the_total_too(shops):
    frame = pd.concat([shops, summary(shops, "Total")])
    assert list(read(frame, label=np.arange(19)).labels) == list(map(str, range(18)))


@pytest.mark.parametrize(
    "numbers", [[[3, 5, 2, 6, 4, 7]], [[1, 2, 5, 3, 3, 4], [2, 2, 4, 5, 1, 3]]]
)
def test_a_total_of_a_few_small_numbers(read_text, numbers):
    counts = pd.DataFrame(np.transpose(numbers), [f"S{row}" for row in range(6)]).add_prefix("x")
    assert_array_equal(read_text(as_csv(counts, summary(counts, "Toplam"))).values, counts)


def test_a_total_of_one_column_alone(read_text, shops):
    total = summary(shops[["b"]], "Alle Orte")
    assert_array_equal(read_text(as_csv(shops, total)).values, shops)


def test_subtotals_of_a_single_column_of_counts(read_text, rng):
    counts = pd.DataFrame({"n": rng.poisson(5, 120)}, [f"S{row}" for row in range(120)])
    parts = [[group, summary(group, "Razem")] for group in (counts[:60], counts[60:])]
    text = as_csv(*parts[0], *parts[1], summary(counts, "Razem"))
    assert_array_equal(read_text(text).values, counts)


def test_a_last_row_of_zeros_with_an_odd_label_is_asked_about(read_text, shops):
    shops.index = [f"S{row}" for row in range(18)]
    with pytest.raises(UserError, match="line 20 may be a total"):
        read_text(as_csv(shops) + "Summe,0,0,")
    assert len(read_text(as_csv(shops) + "control,950.5,41,").values) == 19


@pytest.mark.parametrize("seed", range(5))
def test_rows_of_small_counts_without_names_are_no_subtotals(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"name": rng.choice(["red", "blue"], 200), "n": rng.poisson(5, 200)})
    frame["name"] = frame["name"].mask(rng.random(200) < 0.1)
    frame["yes"] = np.arange(200) % 2
    assert len(read(frame).values) == 200
