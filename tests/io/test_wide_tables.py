"""A wide file gets other settings of pandas than a narrow one, and must be read the same."""

import numpy as np
import pytest

from pca2vae.io.delimited import MIN_WIDE_COLUMNS
from pca2vae.io.rows import original_cell

WIDTHS = pytest.mark.parametrize("width", [3, 2 * MIN_WIDE_COLUMNS])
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
def test_a_code_further_down_a_column_keeps_its_leading_zeros(read_text, width):
    _, rows = gene_rows(width)
    rows[4][2] = "007"
    dataset = read_text(as_csv(rows))
    assert dataset.values[3, 2] == 7
    assert original_cell(dataset, row=3, column=2) == "007"
