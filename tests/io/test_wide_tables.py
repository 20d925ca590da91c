"""A wide file is read as a narrow one is."""

import numpy as np
import pytest

from pca2vae.errors import UserError

WIDTHS = pytest.mark.parametrize("width", [3, 200])
REGIONS = ["EU", "NA", "APAC", "NA", "EU", "APAC"]


def gene_rows(width):
    """Known values, and the rows of cells that hold them below a header."""
    values = np.random.default_rng(0).integers(2, 99, (len(REGIONS), width)) / 4
    names = [f"g{column}" for column in range(width)]
    return values, [names, *values.astype(str).tolist()]


def as_csv(rows):
    return "".join(",".join(row) + "\n" for row in rows)


@WIDTHS
def test_na_is_a_class_among_regions_and_missing_among_numbers(read_text, width):
    values, rows = gene_rows(width)
    rows[2][1] = "NA"
    values[1, 1] = np.nan
    rows = [[*row, region] for row, region in zip(rows, ["region", *REGIONS], strict=True)]
    dataset = read_text(as_csv(rows), label="region")
    assert dataset.labels.tolist() == REGIONS
    np.testing.assert_array_equal(dataset.values, values)


@WIDTHS
def test_a_row_of_na_is_data_and_an_empty_row_is_not(read_text, width):
    values, rows = gene_rows(width)
    rows[3:3] = [["NA"] * width, [""] * width]
    dataset = read_text(as_csv(rows))
    np.testing.assert_array_equal(dataset.values, np.insert(values, 2, np.nan, axis=0))


@WIDTHS
def test_a_long_identifier_keeps_its_last_digits(read_text, width):
    _, rows = gene_rows(width)
    identifiers = [str(10**17 + 1000 * row + 1) for row in range(len(REGIONS))]
    rows = [[first, *row] for first, row in zip(["id", *identifiers], rows, strict=True)]
    assert read_text(as_csv(rows)).names.tolist() == identifiers


@WIDTHS
def test_decimal_commas_quotes_and_a_short_row(read_text, width):
    values, rows = gene_rows(width)
    rows[3][1] = f'"{rows[3][1]}"'
    rows[5].pop()
    values[4, -1] = np.nan
    text = as_csv(rows).replace(",", ";").replace(".", ",")
    np.testing.assert_array_equal(read_text(text).values, values)


@WIDTHS
@pytest.mark.parametrize(("separator", "decimal_mark"), [(",", "."), (";", ",")])
def test_a_word_far_down_a_column_is_named(read_text, width, separator, decimal_mark):
    _, rows = gene_rows(width)
    rows += [list(row) for row in rows[1:] * 5]  # beyond the rows that decide a column's type
    rows[-1][2] = "oops"
    text = as_csv(rows).replace(",", separator).replace(".", decimal_mark)
    with pytest.raises(UserError, match='"g2" has "oops" at line 37'):
        read_text(text)


@WIDTHS
def test_a_quotation_mark_that_is_never_closed_is_an_error(read_text, width):
    _, rows = gene_rows(width)
    rows[-1][-1] = '"7'
    with pytest.raises(UserError, match="line 7 opens a quotation mark"):
        read_text(as_csv(rows))
