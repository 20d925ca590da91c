"""A DataFrame means what a pandas user means, and what its CSV file does."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pca2vae.comparison.loading import load_dataset
from pca2vae.comparison.settings import CompareSettings
from pca2vae.data.prepared import standardize
from pca2vae.errors import UserError
from pca2vae.io import read

FRAME = pd.DataFrame({"a": [1.5, 4, 7, 2], "b": [2, 5.25, 8, 1]}, index=[30, 10, 20, 40])
WORDS = [["red", "green"], ["None", "Mild", "Severe"], ["EU", "NA", "AS"], ["NA", "Asia", "Europe"]]


def load(data, test=None, **reading):
    return load_dataset(data, CompareSettings(test=test, **reading))


def random_table(rng, n_rows=40):
    days = pd.Series(pd.Timestamp("2023-12-13") + pd.to_timedelta(rng.permutation(n_rows), "D"))
    columns = {
        "real": rng.standard_normal(n_rows),
        "count": pd.array(rng.integers(9, size=n_rows), dtype=rng.choice(["Int64", "float64"])),
        "flag": pd.array(rng.random(n_rows) < 0.5, dtype=rng.choice(["boolean", "object"])),
        "word": pd.array(
            rng.choice(WORDS[rng.integers(len(WORDS))], n_rows).tolist(),
            dtype=rng.choice(["object", "string", "category"]),
        ),
        "day": days.dt.date if rng.random() < 0.5 else days,
        "y": rng.choice([[0, 1, 2], ["cat", "dog", "eel"]][rng.integers(2)], n_rows),
        "site": rng.integers(12, size=n_rows),
    }
    frame = pd.DataFrame(columns)
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0.15]))
    frame["when"] = days.dt.strftime("%d/%m/%Y") if rng.random() < 0.5 else days
    frame = frame[rng.permutation(frame.columns)]
    indexes = [
        frame.index,
        pd.Index(rng.permutation(n_rows) + 1),
        pd.Index(rng.random(n_rows)),
        pd.Index(rng.choice(["north", "south"], n_rows)),
        pd.MultiIndex.from_product([["p", "q"], range(n_rows // 2)]),
    ]
    return frame.set_axis(indexes[rng.integers(len(indexes))])


@pytest.mark.parametrize("seed", range(30))
def test_a_frame_and_its_csv_give_the_same_prepared_data(tmp_path, seed):
    frame = random_table(np.random.default_rng(seed))
    frame.to_csv(tmp_path / "t.csv", index=not isinstance(frame.index, pd.RangeIndex))
    roles = {"label": "y", "group": "site", "time": "when"}
    from_file = load(tmp_path / "t.csv", **roles)
    assert set(from_file.schema.columns) == {"real", "count", "flag", "word"}
    rows = np.arange(len(from_file.values))
    expected = standardize(from_file, rows, rows[:0], "none").train.X

    as_series = {role: frame[name] for role, name in roles.items()}
    for dataset in (load(frame, **roles), load(frame.drop(columns=roles.values()), **as_series)):
        assert dataset.schema == from_file.schema
        assert_allclose(standardize(dataset, rows, rows[:0], "none").train.X, expected, atol=1e-6)
        for attribute in ("names", "labels", "groups", "times"):
            assert_array_equal(getattr(dataset, attribute), getattr(from_file, attribute))


def test_a_series_is_matched_by_its_index_and_an_array_by_position():
    label = pd.Series(["ten", "twenty", "thirty", None, "fifty"], index=[10, 20, 30, 40, 50])
    assert list(read(FRAME, label=label).labels) == ["thirty", "ten", "twenty", "(no label)"]
    assert list(read(FRAME, label=list("wxyz")).labels) == list("wxyz")
    assert list(read(FRAME.to_numpy(), label=label[:4]).labels[:2]) == ["ten", "twenty"]
    with pytest.raises(UserError, match=r'lacks 4 of the data.s rows \(first: "30"\).*to_numpy'):
        read(FRAME, label=label.reset_index(drop=True))
    with pytest.raises(UserError, match="has repeats"):
        read(FRAME, group=pd.concat([label, label]))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize(
    "index",
    [
        FRAME.index,
        pd.Index(list("pqrs")),
        pd.date_range("2024-01-30", periods=4),
        pd.MultiIndex.from_product([["p", "q"], [5, 6]]),
    ],
)
def test_a_series_is_matched_to_the_names_of_a_files_rows(tmp_path, kind, index):
    path = tmp_path / f"t.{kind}"
    getattr(FRAME.set_axis(index), f"to_{kind}")(path)
    label = pd.Series(list("wxyz"), index).iloc[[1, 2, 0, 3]]
    assert list(read(path, label=label).labels) == list("wxyz")
    with pytest.raises(UserError, match="lacks 1 of the data's rows"):
        read(path, label=label.iloc[1:])


def test_a_label_that_is_still_in_the_frame_is_no_feature():
    assert read(FRAME, label=FRAME["b"]).schema.columns == ("a",)


def test_labels_follow_their_rows_when_incomplete_ones_are_dropped():
    frame = FRAME.assign(a=[1, np.nan, 3, 4], c=[1, 2, 1, 2])
    dataset = read(frame, label=np.array(list("wxyz")), missing="drop", categorical=["c"])
    assert list(dataset.labels) == list("wyz")


@pytest.mark.parametrize(
    "times",
    [
        ["12/30/2023", "1/15/2024", "2/1/2023", "10/2/2024"],
        pd.to_timedelta([9, 10, 1, 100], "D"),
        pd.Categorical(["Feb", "Mar", "Jan", "Apr"], ["Jan", "Feb", "Mar", "Apr"], ordered=True),
        pd.PeriodIndex(["2023Q4", "2024Q1", "2023Q1", "2024Q3"], freq="Q"),
    ],
)
def test_times_are_in_the_order_of_time_and_not_of_the_alphabet(times):
    assert list(read(FRAME, time=pd.Series(times, FRAME.index)).times.argsort()) == [2, 0, 1, 3]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([0.5, 0.1, 0.7, 0.2]),
        pd.Index([3, 9, 3, 9], name="year"),
        pd.Index(list("ppqq"), name="a"),
        pd.MultiIndex.from_product([["p", "q"], [5, 6]], names=["shop", "week"]),
    ],
)
def test_an_index_is_never_a_feature(tmp_path, index):
    frame = FRAME.set_axis(index)
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.parquet"):
        dataset = read(data)
        assert dataset.schema.columns == ("a", "b")
        assert_array_equal(dataset.values, FRAME)
        assert_array_equal(read(data, like=read(FRAME.to_numpy()).schema).values, FRAME)


def test_the_levels_of_an_index_name_the_rows_or_take_a_role():
    frame = FRAME.set_axis(pd.MultiIndex.from_product([["p", "q"], [5, 6]], names=["shop", "week"]))
    assert list(read(frame).names) == ["p, 5", "p, 6", "q, 5", "q, 6"]
    assert list(read(frame, group="shop").groups) == list("ppqq")


def test_a_category_of_integers_is_a_category(tmp_path):
    frame = FRAME.assign(zone=pd.Categorical([7, 3, None, 7], categories=[3, 5, 7]))
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.parquet"):
        dataset = read(data)
        assert dataset.schema.levels == ((), (), ("3", "7"))
        assert_array_equal(dataset.values[:, 2], [1, 0, np.nan, 1])


def test_a_label_of_category_dtype_holds_classes():
    grades = pd.Series([1, 2, 1, 3], FRAME.index, dtype="category")
    assert read(FRAME, label=grades).label_is_categorical
    assert read(FRAME.assign(y=grades), label="y").label_is_categorical
    assert not read(FRAME, label=grades.astype(int)).label_is_categorical


@pytest.mark.parametrize("number", [float, Decimal, np.float32])
@pytest.mark.parametrize("transpose", [False, True])
def test_a_typed_number_keeps_its_value_beside_text_with_decimal_commas(number, transpose):
    typed = np.array([number("1.234"), "n/a", number("2.125"), number("0.5")], object)
    frame = pd.DataFrame({"a": typed, "b": ["1,5", "2,25", "3,5", "0,75"]}, index=list("pqrs"))
    dataset = read(frame.T if transpose else frame, transpose=transpose)
    assert_array_equal(dataset.values.T, [[1.234, np.nan, 2.125, 0.5], [1.5, 2.25, 3.5, 0.75]])


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
@pytest.mark.parametrize("transpose", [False, True])
def test_a_code_for_missing_values_is_found_in_float32(dtype, transpose):
    frame = FRAME.set_axis(list("pqrs")).replace(4, -999.9).astype(dtype)
    dataset = read(frame.T if transpose else frame, transpose=transpose, na_values="-999.9")
    assert_array_equal(dataset.values, FRAME.replace(4, np.nan))


ARROW = pa.table(
    {
        "price": [Decimal("1.250"), None, Decimal("3.000"), Decimal("-0.125")],
        "count": [1, 2, None, 4],
        "kind": pa.array(["p", "q", None, "p"]).dictionary_encode(),
        "tags": [[1, 2], [], None, [3]],
        "blob": [b"\xff\x00", b"a", None, b"b"],
        "record": [{"x": 1}, {"x": 2}, None, {"x": 3}],
    }
)


@pytest.mark.parametrize("form", ["table", "pandas", "arrow dtypes", "parquet", "polars"])
def test_arrow_and_polars_tables(tmp_path, form):
    data = ARROW
    if form == "pandas":
        data = ARROW.to_pandas()
    elif form == "arrow dtypes":
        data = ARROW.to_pandas(types_mapper=pd.ArrowDtype)
    elif form == "parquet":
        data = tmp_path / "t.parquet"
        ARROW.to_pandas().to_parquet(data)
    elif form == "polars":
        data = pytest.importorskip("polars").from_arrow(ARROW)
    dataset = read(data)
    assert dataset.schema.columns == ("price", "count", "kind")
    expected = [[1.25, 1, 0], [np.nan, 2, 1], [3, np.nan, np.nan], [-0.125, 4, 0]]
    assert_array_equal(dataset.values, expected)
    if form in ("table", "polars"):
        assert list(read(data, label=data["kind"]).labels) == ["p", "q", "(no label)", "p"]


def test_test_labels_are_spelled_as_the_training_labels_are():
    train = pd.DataFrame({"a": np.arange(6) / 2, "b": 1.5, "y": ["no", "yes"] * 3})
    dataset = load(train, train.assign(y=[0, 1] * 3), label="y")
    assert list(dataset.labels) == ["no", "yes"] * 6
    with pytest.raises(UserError, match="--test names the rows to hold out"):
        load(train, train, group="y")


def test_a_sparse_frame_gives_its_values():
    sparse = FRAME.astype(pd.SparseDtype(float, 0))
    assert_array_equal(read(sparse).values, FRAME)


@pytest.mark.parametrize("cell", [np.timedelta64(3, "D"), 10**400])
def test_a_column_of_objects_that_no_float_holds_can_be_ignored(cell):
    odd = FRAME.assign(c=pd.Series([cell] * 4, FRAME.index, dtype=object))
    assert_array_equal(read(odd, ignore="c").values, FRAME)


def test_an_empty_frame_or_label_is_refused():
    with pytest.raises(UserError, match="no rows"):
        read(pd.DataFrame(), na_values=["-9"])
    with pytest.raises(UserError, match="shape"):
        read(FRAME.to_numpy(), label=pd.Series([], pd.Index([], name="id")))
