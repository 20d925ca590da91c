"""The header is found where there is one, and asked about where it may be data."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pca2vae.errors import UserError

CLEAN = "a,b,c\n1.5,2,-3\n4,5.25,6\n7,8,1000.5\n"
VALUES = [[1.5, 2, -3], [4, 5.25, 6], [7, 8, 1000.5]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN[6:],
        "My title\n" + CLEAN[6:],
        CLEAN[6:].replace(",", ";").replace(".", ","),
        pd.DataFrame(VALUES).to_csv(),
        pd.DataFrame(VALUES).to_csv(index=False),
    ],
)
def test_without_names_no_row_is_lost_or_gained(read_text, text):
    assert_array_equal(read_text(text).values, VALUES)


@pytest.mark.parametrize("top", ["", "colour;size\n"])
def test_a_table_of_words_alone_has_a_header_only_if_its_first_row_does_not_recur(read_text, top):
    assert len(read_text(top + "red;big\nblue;small\nred;small\nblue;big\n").values) == 4


@pytest.mark.parametrize(
    "names", ["country,1990,2000,2010,2015", "412,443,490,510", "7157,672,1956,348"]
)
def test_a_header_of_numbers_is_asked_about(read_text, rng, names):
    row_name = "x," if names.startswith("country") else ""
    rows = [row_name + ",".join(map(str, row)) for row in rng.random((30, 4))]
    with pytest.raises(UserError, match="--header 1 or --header none"):
        read_text("\n".join([names, *rows]))
    assert read_text("\n".join([names, *rows]), header=1).values.max() < 1
    assert len(read_text("\n".join(rows)).values) == 30


@pytest.mark.parametrize("n_levels", [1, 2, 3])
def test_a_header_that_leaves_half_its_cells_to_an_index_is_no_title(read_text, rng, n_levels):
    index = pd.MultiIndex.from_product([range(5), ["p", "q"], [7, 9]][:n_levels])
    frame = pd.DataFrame(rng.random((len(index), n_levels)), index).add_prefix("x")
    dataset = read_text(frame.to_csv())
    assert dataset.schema.columns == tuple(frame.columns)
    assert_array_equal(dataset.values, frame)


@pytest.mark.parametrize("top", [",,before,after\n400,410,420,430", ",,a,b\n2018,2019,2020,2021"])
def test_names_of_groups_do_not_make_a_header_of_numbers_data(read_text, rng, top):
    rows = pd.DataFrame(rng.random((30, 4))).to_csv(index=False, header=False)
    with pytest.raises(UserError, match="--header 2 or --header none"):
        read_text(f"{top}\n{rows}")


def test_a_first_row_that_lacks_its_numbers_is_no_header(read_text, rng):
    rows = [f"{x:.2f},{y:.2f},red,{'big' if x > 0.5 else 'small'}" for x, y in rng.random((30, 2))]
    assert read_text("\n".join([",,red,big", *rows])).values.shape[1] == 4


def test_repeated_names_become_distinct(read_text):
    assert read_text("a,a,b,a (2)\n1,5,2,9\n3,1,4,2").schema.columns == ("a", "a (3)", "b", "a (2)")


@pytest.mark.parametrize("names", ["dose,0,10,100", "dose,0.5,2.5,1.25", ",5,1,20"])
def test_numbers_above_unlike_rows_are_asked_about(read_text, rng, names):
    rows = [f"S{n}," + ",".join(map(str, rng.uniform(0, 99, 3).round(2))) for n in range(30)]
    with pytest.raises(UserError, match="--header 1 or --header none"):
        read_text("\n".join([names, *rows]))


def test_the_header_may_follow_a_long_preamble(read_text):
    preamble = "".join(f"setting {n}: on\n" for n in range(150))
    dataset = read_text(preamble + "a;b;c\n" + "1,5;2;3\n4;5;6,25\n" * 100)
    assert (dataset.schema.columns, len(dataset.values)) == (("a", "b", "c"), 200)
