"""Recurring words become the levels of a category."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pca2vae.errors import UserError


def test_words_and_booleans_are_categories_and_free_text_is_named(read_text):
    rows = [
        f"{n % 3},{['Male', 'male ', 'F', 'NA'][n % 4]},{n % 2 == 0},"
        f"{['none', 'bank'][n % 2]},car {n}"
        for n in range(30)
    ]
    text = "grade,sex,flag,plan,car\n" + "\n".join([*rows, rows[0]])
    dataset = read_text(text, categorical=["Grade"])
    assert dataset.schema.levels == (
        ("0", "1", "2"),
        ("F", "Male"),
        ("False", "True"),
        ("bank", "none"),
    )
    assert_array_equal(dataset.values[:4, :3], [[0, 1, 1], [1, 1, 0], [2, 0, 1], [0, np.nan, 0]])
    assert 'Left out (free text): "car".' in dataset.notes


def test_spellings_of_one_level_are_one_level(read_text):
    towns = ["Malmö", "Malmö", "Malmo\u0308", "Malmö.", "\uff2dalmö", "Lund"]
    dataset = read_text("x,town\n" + "".join(f"{n / 7},{towns[n % 6]}\n" for n in range(30)))
    assert dataset.schema.levels == ((), ("Lund", "Malmö"))
    assert_array_equal(dataset.values[:6, 1], [1, 1, 1, 1, 1, 0])


def two_levels(first, second):
    return "x,flag\n" + f"0.5,{first}\n1.5,{second}\n" * 3


TRUTHS = [("False", "True"), ("0", "1"), ("no", "yes"), ("N", "Y"), ("FALSE", "TRUE")]


@pytest.mark.parametrize("in_training", TRUTHS)
@pytest.mark.parametrize("in_new_file", TRUTHS)
def test_true_one_and_yes_carry_over_to_a_new_file(read_text, in_training, in_new_file):
    schema = read_text(two_levels(*in_training)).schema
    assert_array_equal(read_text(two_levels(*in_new_file), like=schema).values[:2, 1], [0, 1])


@pytest.mark.parametrize(
    ("in_training", "in_new_file", "expected"),
    [
        (("F", "M"), ("f", "m"), [0, 1]),
        (("ca", "ny"), ("CA", "NY"), [0, 1]),
        (("Female", "Male"), ("FEMALE", "male"), [0, 1]),
        (("AA", "Aa"), ("Aa", "aa"), [1, np.nan]),
        (("F", "M"), ("False", "True"), [np.nan, np.nan]),
        (("no", "yes"), ("1", "2"), [np.nan, np.nan]),
    ],
)
def test_a_new_spelling_is_matched_only_where_it_is_clear(
    read_text, in_training, in_new_file, expected
):
    schema = read_text(two_levels(*in_training)).schema
    assert_array_equal(read_text(two_levels(*in_new_file), like=schema).values[:2, 1], expected)


def test_other_words_in_a_models_column_of_numbers_are_refused(read_text):
    schema = read_text(two_levels("0", "1")).schema
    with pytest.raises(UserError, match="not a number"):
        read_text(two_levels("no", "maybe"), like=schema)


@pytest.mark.parametrize("mark", ["x", "✓", "yes", "1", "Cycling"])
def test_a_blank_beside_ticks_is_a_level_and_no_gap(read_text, mark):
    text = "a,done\n" + "".join(f"{n / 4},{mark if n % 3 == 0 else ''}\n" for n in range(12))
    dataset = read_text(text)
    assert dataset.schema.levels[1] == ("", mark)
    assert_array_equal(dataset.values[:3, 1], [1, 0, 0])
    assert_array_equal(read_text("a,done\n1,\n2,\n", like=dataset.schema).values[:, 1], [0, 0])


@pytest.mark.parametrize("other", ["✓", "NA"])
def test_ticks_may_be_mixed_with_other_marks(read_text, other):
    text = "a,done\n" + "".join(f"{n / 4},{['x', '', other][n % 3]}\n" for n in range(12))
    dataset = read_text(text)
    assert dataset.schema.levels[1][int(dataset.values[1, 1])] == ""
