"""Any table of numbers reads back as it was saved."""

import csv
import io

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from pca2vae.io import read

TABLES = arrays(
    np.float64,
    st.tuples(st.integers(3, 8), st.integers(2, 5)),
    elements=st.floats(-1e12, 1e12, allow_subnormal=False),
)


@given(
    TABLES,
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff", "A title\n\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.text('ab ,;"é\n', max_size=6),
)
def test_text_round_trips(tmp_path_factory, values, dialect, newline, top, quoting, words):
    separator, decimal_mark = dialect
    values[0, 0] = 0.5  # one value that shows the decimal mark
    names = tuple(f"x {number}" for number in range(values.shape[1]))
    if newline == "\r" and "\n" in words:
        quoting = csv.QUOTE_ALL  # the writer would leave this line break unquoted
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerow([*names, "kind"])
    for row in values.tolist():
        writer.writerow([*(repr(value).replace(".", decimal_mark) for value in row), f"k{words}k"])
    path = tmp_path_factory.getbasetemp() / "round.csv"
    path.write_bytes((top + text.getvalue()).encode())
    dataset = read(path, label="kind")
    assert_array_equal(dataset.values, values)
    assert (dataset.schema.columns, set(dataset.labels)) == (names, {f"k{words}k"})


@given(TABLES, st.sampled_from([".xlsx", ".parquet", ".npy"]))
def test_binary_formats_round_trip(tmp_path_factory, values, suffix):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    frame = pd.DataFrame(values).add_prefix("x")
    if suffix == ".xlsx":
        frame.to_excel(path)
    elif suffix == ".parquet":
        frame.to_parquet(path)
    else:
        np.save(path, values)
    assert_allclose(read(path).values, values, rtol=1e-15)
