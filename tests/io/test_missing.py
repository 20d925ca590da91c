"""Which cells are missing values, and which only look so."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pca2vae.errors import UserError
from pca2vae.io import read


def table(words, gap="2.5", n_first=0):
    """A column of numbers with one ``gap``, and the words in turn after ``n_first`` empty cells."""
    cells = ["" for _ in range(n_first)] + [words[row % len(words)] for row in range(60)]
    numbers = [gap if row == 7 else f"{row / 4}" for row in range(len(cells))]
    return "x,y,kind\n" + "".join(
        f"0.5,{y},{kind}\n" for y, kind in zip(numbers, cells, strict=True)
    )


@pytest.mark.parametrize(
    ("words", "gap", "is_level"),
    [
        (["None", "Mild", "Severe"], "2.5", True),
        (["None", "True", "False"], "2.5", False),
        (["NA", "EU", "APAC"], "NA", True),
        (["Na", "K", "Cl"], "2.5", True),
        (["NA", "Europe", "Asia"], "", True),
        (["NA", "Europe", "Asia"], "NA", False),
        (["NA", "YES", "NO"], "", False),
    ],
)
def test_none_and_na_are_judged_by_their_column_and_named(read_text, words, gap, is_level):
    dataset = read_text(table(words, gap))
    assert set(dataset.schema.levels[2]) == set(words if is_level else words[1:])
    assert np.isnan(dataset.values[:, 2]).sum() == (0 if is_level else 20)
    note = f'Taken as {"a value" if is_level else "missing"} in "kind": "{words[0]}".'
    assert sum(line.startswith(note) for line in dataset.notes) == 1


def test_none_is_a_level_however_late_the_other_words_come(read_text):
    for text in (table(["None"] * 30 + ["Mild"] * 30), table(["None", "Mild"], n_first=120)):
        assert read_text(text).schema.levels[2] == ("Mild", "None")


def test_none_among_numbers_is_missing(read_text):
    assert_array_equal(read_text("a,b\n1,None\n2,3\n4,5\n").values[:, 1], [np.nan, 3, 5])


def test_the_training_data_settles_what_na_means_in_a_new_file(read_text):
    schema = read_text(table(["NA", "EU", "APAC"])).schema
    new = read_text("x,y,kind\n1,NA,NA\n2,3,NA\n", like=schema)
    assert_array_equal(new.values, [[1, np.nan, 2], [2, 3, 2]])
    assert not any("--na-values" in note for note in new.notes)


def test_named_spellings_replace_the_usual_ones(read_text):
    text = "a,b,kind\nlost,lost,NA\n-999.0,2,?\n3,-999,NA\n4,,lost\n5,6.5,?\n"
    expected = [
        [np.nan, np.nan, 1],
        [np.nan, 2, 0],
        [3, np.nan, 1],
        [4, np.nan, np.nan],
        [5, 6.5, 0],
    ]
    dataset = read_text(text, na_values=["lost", -999])
    assert dataset.schema.levels[2] == ("?", "NA")
    assert_array_equal(dataset.values, expected)
    with pytest.raises(UserError, match=r'"NA" at line 3.*add it to --na-values'):
        read_text("a,b\n1,2\n3,NA\n4,5\n", na_values="")


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_a_numeric_code_is_missing_in_memory_too_and_the_data_is_left_alone(container):
    data = container([[1.0, -999], [2, 3]])
    assert_array_equal(read(data, na_values=-999).values, [[1, np.nan], [2, 3]])
    assert_array_equal(data, [[1, -999], [2, 3]])


def test_a_missing_label_is_no_class(read_text):
    labels = read_text("a,b,y\n1,2,1.0\n3,4,NA\n5,7,?\n1,1,0.0\n", label="y").labels
    assert list(labels) == ["1", "(no label)", "(no label)", "0"]
