"""A dataset says which columns it uses, and keeps or drops missing values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal


def test_it_says_what_was_read_and_what_was_left_out(read_text):
    text = "ID,day,Kind,town,a,b\n7,2024-01-31,1,x,1,5%\n9,2024-01-31,2,x,3,10%\n"
    dataset = read_text(text, label="kind")
    assert_array_equal(dataset.values, [[0, 1, 0.05], [0, 3, 0.1]])
    assert (list(dataset.names), list(dataset.labels)) == (["7", "9"], ["1", "2"])
    assert dataset.notes == [
        'Read 2 rows and 3 columns: "town", "a", "b".',
        'Categories: "town".',
        "The header is line 1.",
        'Left out (the label): "Kind".',
        'Left out (the rows\' names): "ID".',
        'Left out (dates): "day".',
    ]


def test_missing_values_are_kept_or_dropped(read_text):
    text = "n,a,b\nx,1,NA\ny,2,3\nz,,5\n"
    dropped = read_text(text, missing="drop")
    assert (dropped.values.tolist(), list(dropped.names)) == ([[2, 3]], ["y"])
    assert_array_equal(read_text(text).values, [[1, np.nan], [2, 3], [np.nan, 5]])
    assert not read_text(text).impute_mean
    assert read_text(text, missing="mean").impute_mean
    assert list(read_text("a,b\nNA,NA\n,\n1,2\n3,5\n").lines) == [2, 4, 5]


def test_a_column_with_a_unit_in_each_cell_is_left_out_for_that_reason(read_text):
    text = "id,a,length\n7,1,39.2 mm\n9,3,40 mm\n"
    assert read_text(text).notes[-1].startswith("Left out (numbers with a unit in each cell")


@pytest.mark.parametrize(("n_distinct", "columns"), [(3, ("a", "term")), (20, ("a",))])
def test_recurring_numbers_with_a_unit_are_levels_only_if_few(read_text, n_distinct, columns):
    lines = [f"{row / 2},{row % n_distinct} months" for row in range(100)]
    assert read_text("\n".join(["a,term", *lines])).schema.columns == columns
