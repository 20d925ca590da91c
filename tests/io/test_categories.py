"""Recurring words become the levels of a category."""

import numpy as np
from numpy.testing import assert_array_equal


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
