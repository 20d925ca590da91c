"""Rows that are not data are skipped, and named."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

VALUES = [[1.5, 2, -3], [4, 5.25, 6], [7, 8, 1000.5]]
FRAME = pd.DataFrame(VALUES, columns=list("abc"))


@pytest.mark.parametrize(
    "footer",
    [
        "Mean,4.17,5.08,334.5",
        "All,12.5,15.25,1003.5",
        "Total (all),12.5,15.25,1003.5",
        "Average,4.2,5.1,334.5\nSD,2.8,3,577",
    ],
)
def test_a_last_row_that_sums_up_the_rest_is_skipped(read_text, footer):
    top = FRAME.set_axis(list("xyz")).to_csv(index_label="shop")
    dataset = read_text(top + footer)
    assert_array_equal(dataset.values, VALUES)
    assert any(f'line 5, "{footer.split(",")[0]}"' in note for note in dataset.notes)
    assert len(read_text(top + "All Saints,1,2,3").values) == 4


PEOPLE = "name,town,a,b\nAnn Lee,Oslo,1,2\nBo Ek,Rome,3,4\nCy Fox,Oslo,5,7\nDi Orr,Rome,2,2\n"


@pytest.mark.parametrize(
    ("last_row", "is_data"),
    [
        (",Oslo,,", True),
        ("Ed Poe,,,", True),
        (",Bergen,,", True),
        ("Madonna,NA,NA,NA", True),
        ("Source: our shop,,,", False),
        ("These figures were checked by hand", False),
        (",,estimated,", False),
    ],
)
def test_a_sparse_last_row_is_not_a_note(read_text, last_row, is_data):
    assert len(read_text(PEOPLE + last_row).values) == 4 + is_data
