"""A table as people save it reads like a clean one, or is refused with the cause."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pca2vae.errors import UserError
from pca2vae.io import limits, read
from pca2vae.support import memory

CLEAN = "a,b,c\n1.5,2,-3\n4,5.25,6\n7,8,1000.5\n"
VALUES = [[1.5, 2, -3], [4, 5.25, 6], [7, 8, 1000.5]]
FRAME = pd.DataFrame(VALUES, columns=list("abc"))


@pytest.fixture
def reading(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name, **options)

    return write_and_read


SAME = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "padding": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Sales in 2024\n\n" + CLEAN,
    "padded title": "Report,,\nYear,2024,\n" + CLEAN,
    "title with commas": "Sales, by shop, by day, by year\n\n" + CLEAN,
    "title with a comma, over semicolons": "Sales, 2024\n" + CLEAN.replace(",", ";"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "pandas' index": FRAME.to_csv(),
    "pandas' index, saved twice": FRAME.to_csv(index_label="Unnamed: 0"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": CLEAN.replace("1000.5", '"1,000.5"'),
    "currency and accounting": CLEAN.replace("1.5", "$1.50").replace("-3", "(3)"),
    "note at the foot": CLEAN + "\nSource: our shop\n",
    "total at the foot": "shop,a,b,c\nx,1.5,2,-3\ny,4,5.25,6\nz,7,8,1000.5\nTotal,12,15,1003\n",
    "units": CLEAN.replace("c\n", "c\ncm,mm,kg\n"),
    "dashes for units": CLEAN.replace("c\n", "c\n-,-,-\n"),
    "a unit": CLEAN.replace("c\n", "c\n,,$\n"),
    "groups above the names": "size,size,weight\n" + CLEAN,
    "wide digits and a trailing minus": CLEAN.replace("4", "\uff14").replace("-3", "3-"),
    "dates as day numbers": FRAME.assign(Date=[45322, 45323, 45400]).to_csv(),
    "NumPy's savetxt": "# " + CLEAN.replace(",", " "),
    "NumPy's savetxt with commas": "# " + CLEAN,
    "R's write.table": '"a" "b" "c"\n"1" 1.5 2 -3\n"2" 4 5.25 6\n"3" 7 8 1000.5\n',
    "header again": CLEAN.replace("7,8", "a,b,c\n7,8"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_saved_form_reads_like_the_clean_table(reading, form):
    dataset = reading(SAME[form], "Données, [2024] (1).CSV")
    assert_array_equal(dataset.values, VALUES)
    assert dataset.schema.columns == ("a", "b", "c")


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
def test_without_names_no_row_is_lost_or_gained(reading, text):
    assert_array_equal(reading(text).values, VALUES)


REFUSED = {
    "one bad cell": (CLEAN.replace("5.25", "5.2x"), r'column "b" has "5.2x" at line 3'),
    "after empty rows": (CLEAN.replace("\n7", "\n\n\nseven"), '"seven" at line 6'),
    "in the first row": (CLEAN.replace("1.5", "oops"), '"oops" at line 2'),
    "infinity": (CLEAN.replace("-3", "inf"), '"c" is infinite.*line 2'),
    "extra cell": (CLEAN + "1,2,3,4\n", "line 5 has 4 cells"),
    "open quote": ('a,b,n\n1,2,x\n3,4,"y\n5,6,z\n7,8,w\n', "line 3 opens a quotation mark"),
    "decimals or thousands": ("a;b\n1,234;5\n2,345;6\n", '"1,234".*--decimal'),
    "both marks": ("a;b\n1,5;5,5\n2.5;6\n", '"2.5" at line 3.*--decimal'),
    "years": ("who,2019,2020,2021\nx,5,1,9\ny,3,8,2\n", "--header 1 or --header none"),
    "encoding": (CLEAN.replace("a", "é").encode("cp1252"), "--encoding cp1252"),
    "empty": ("", "no rows"),
    "header alone": ("a,b,c\n", "no rows"),
    "dates alone": (
        "a,b\n2024-01-31,2024-01-31\n2024-02-29,2024-02-29\n",
        "no column holds numbers",
    ),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_fault_is_named(reading, fault):
    content, message = REFUSED[fault]
    with pytest.raises(UserError, match=f"table.csv: .*{message}"):
        reading(content)


@pytest.mark.parametrize(
    ("fault", "options", "first_row"),
    [
        ("decimals or thousands", {"decimal": ","}, [1.234, 5]),
        ("decimals or thousands", {"decimal": "."}, [1234, 5]),
        ("years", {"header": 1}, [5, 1, 9]),
        ("years", {"header": "none"}, [2019, 2020, 2021]),
        ("encoding", {"encoding": "cp1252"}, VALUES[0]),
        ("one bad cell", {"ignore": ["B"]}, [1.5, -3]),
    ],
)
def test_the_named_flag_settles_it(reading, fault, options, first_row):
    assert_array_equal(reading(REFUSED[fault][0], **options).values[0], first_row)


def test_it_says_what_was_read_and_what_was_left_out(reading):
    text = "ID,day,Kind,town,a,b\n7,2024-01-31,1,x,1,5%\n9,2024-01-31,2,x,3,10%\n"
    dataset = reading(text, label="kind")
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


def test_missing_values_are_gaps_or_are_dropped(reading):
    text = "n,a,b\nx,1,NA\ny,2,3\nz,,5\n"
    dropped = reading(text, missing="drop")
    assert (dropped.values.tolist(), list(dropped.names)) == ([[2, 3]], ["y"])
    assert_array_equal(reading(text).values, [[1, np.nan], [2, 3], [np.nan, 5]])
    assert (reading(text).impute_mean, reading(text, missing="mean").impute_mean) == (False, True)
    assert list(reading("a,b\nNA,NA\n,\n1,2\n3,5\n").lines) == [2, 4, 5]


def test_words_and_booleans_are_categories_and_free_text_is_named(reading):
    rows = [
        f"{n % 3},{['Male', 'male ', 'F', 'NA'][n % 4]},{n % 2 == 0},"
        f"{['none', 'bank'][n % 2]},car {n}"
        for n in range(30)
    ]
    text = "grade,sex,flag,plan,car\n" + "\n".join([*rows, rows[0]])
    dataset = reading(text, categorical=["Grade"])
    assert dataset.schema.levels == (
        ("0", "1", "2"),
        ("F", "Male"),
        ("False", "True"),
        ("bank", "none"),
    )
    assert_array_equal(dataset.values[:4, :3], [[0, 1, 1], [1, 1, 0], [2, 0, 1], [0, np.nan, 0]])
    assert 'Left out (free text): "car".' in dataset.notes


def test_spellings_of_one_level_are_one_level(reading):
    towns = ["Malmö", "Malmö", "Malmo\u0308", "Malmö.", "\uff2dalmö", "Lund"]
    dataset = reading("x,town\n" + "".join(f"{n / 7},{towns[n % 6]}\n" for n in range(30)))
    assert dataset.schema.levels == ((), ("Lund", "Malmö"))
    assert_array_equal(dataset.values[:6, 1], [1, 1, 1, 1, 1, 0])


@pytest.mark.parametrize("top", ["", "colour;size\n"])
def test_a_table_of_words_alone_has_a_header_only_if_its_first_row_does_not_recur(reading, top):
    assert len(reading(top + "red;big\nblue;small\nred;small\nblue;big\n").values) == 4


def test_dates_give_the_order_in_time_unless_they_are_ambiguous(reading):
    table = "when,a,b\n{},1,2\n{},3,5\n{},4,1\n"
    assert list(
        reading(table.format("13/01/2024", "02/03/2024", "03/02/2024"), time="when").times
    ) == [1, 3, 2]
    with pytest.raises(UserError, match="day or month first"):
        reading(table.format("01/01/2024", "02/03/2024", "03/02/2024"), time="when")
    with pytest.raises(UserError, match="no time at line 3"):
        reading(table.format("2024-01-01", "", "2024-01-03"), time="when")


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    files = {"max": "1000000\n", "current": "900000\n", "stat": "anon 5\ninactive_file 300000\n"}
    for name, text in files.items():
        (tmp_path / f"memory.{name}").write_text(text)
    monkeypatch.setattr(memory, "CGROUP", tmp_path)
    assert memory.free_memory() == 400_000


def test_a_bad_cell_far_down_has_its_line(reading):
    with pytest.raises(UserError, match='"1_0" at line 304'):
        reading('a,b,n\n1,2,"x\ny"\n' + "1,2,z\n" * 300 + "1_0,2,z\n")
    with pytest.raises(UserError, match="line 302 has 5 cells"):
        reading("a,b\n" + "1,2\n" * 300 + "1,2,3,4,5\n")


def test_a_decimal_mark_may_first_show_far_down(reading):
    assert reading("a;b\n" + "1;2\n" * 300 + "1,5;1.000\n").values[-1].tolist() == [1.5, 1000]


@pytest.mark.parametrize(
    "names", ["country,1990,2000,2010,2015", "412,443,490,510", "7157,672,1956,348"]
)
def test_a_header_of_numbers_is_asked_about(reading, rng, names):
    start = "x," * names.startswith("country")
    rows = [start + ",".join(map(str, row)) for row in rng.random((30, 4))]
    with pytest.raises(UserError, match="--header 1 or --header none"):
        reading("\n".join([names, *rows]))
    assert reading("\n".join([names, *rows]), header=1).values.max() < 1
    assert len(reading("\n".join(rows)).values) == 30


@pytest.mark.parametrize("name", ["PassengerId", "Sample ID", "No", "id", "patient_id"])
@pytest.mark.parametrize("place", [0, 4])
def test_an_id_names_the_rows_wherever_it_stands(reading, name, place):
    frame = FRAME.assign(paid=[1, 2, 3])
    frame.insert(place, name, [30, 10, 20])
    dataset = reading(frame.to_csv(index=False))
    assert (dataset.schema.columns, list(dataset.names)) == ((*"abc", "paid"), ["30", "10", "20"])
    assert f'Left out (the rows\' names): "{name}".' in dataset.notes


@pytest.mark.parametrize(
    "foot",
    [
        "Mean,4.17,5.08,334.5",
        "All,12.5,15.25,1003.5",
        "Total (all),12.5,15.25,1003.5",
        "Average,4.2,5.1,334.5\nSD,2.8,3,577",
    ],
)
def test_a_last_row_that_sums_up_the_rest_is_passed_over(reading, foot):
    top = FRAME.set_axis(list("xyz")).to_csv(index_label="shop")
    dataset = reading(top + foot)
    assert_array_equal(dataset.values, VALUES)
    assert any(f'line 5, "{foot.split(",")[0]}"' in note for note in dataset.notes)
    assert len(reading(top + "All Saints,1,2,3").values) == 4


def test_repeated_names_become_distinct(reading):
    assert reading("a,a,b,a (2)\n1,5,2,9\n3,1,4,2").schema.columns == ("a", "a (3)", "b", "a (2)")


def test_compressed_sparse_split_and_transposed_tables(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv.gz", index=False)
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csr_array(VALUES))
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/_SUCCESS").touch()
    for number, part in enumerate([FRAME[:2], FRAME[2:]]):
        part.to_parquet(tmp_path / f"parts/part-{number}.parquet", index=False)
    for name in ["t.csv.gz", "sparse.npz", "parts"]:
        assert_array_equal(read(tmp_path / name).values, VALUES)
    sparse.save_npz(tmp_path / "huge.npz", sparse.coo_array((10**6, 10**6)))
    with pytest.raises(UserError, match="GB of memory"):
        read(tmp_path / "huge.npz")

    turned = FRAME.set_axis(list("xyz")).assign(kind=list("ppq")).T
    turned.to_csv(tmp_path / "turned.csv", index_label="gene")
    turned.to_excel(tmp_path / "turned.xlsx", startrow=2)
    for name in ["turned.csv", "turned.xlsx"]:
        dataset = read(tmp_path / name, transpose=True, label="kind")
        assert (dataset.values.tolist(), dataset.schema.columns) == (VALUES, ("a", "b", "c"))
        assert (list(dataset.names), list(dataset.labels)) == (list("xyz"), list("ppq"))


def test_excel_with_a_title_an_offset_and_a_cover_sheet(tmp_path):
    path = tmp_path / "book.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"Read me": ["All prices in euros"]}).to_excel(book, sheet_name="cover")
        dated = FRAME.assign(day=pd.Timestamp("2024-01-31"))
        dated.to_excel(book, sheet_name="data", startrow=3, startcol=1, index=False)
        book.sheets["data"]["A1"] = "Sales"
    dataset = read(path)
    assert_array_equal(dataset.values, VALUES)
    assert {"The header is row 4.", 'Left out (dates): "day".'} <= set(dataset.notes)
    with pd.ExcelWriter(path, engine="openpyxl", mode="a") as book:
        (2 * FRAME).to_excel(book, sheet_name="More")
    with pytest.raises(UserError, match="--sheet"):
        read(path)
    assert_array_equal(read(path, sheet="more").values, 2 * FRAME)


def test_parquet_keeps_its_index_as_names(tmp_path):
    FRAME.set_axis(list("xyz")).to_parquet(tmp_path / "t.parquet")
    dataset = read(tmp_path / "t.parquet")
    assert (dataset.values.tolist(), list(dataset.names)) == (VALUES, list("xyz"))


def test_arrays_with_labels_and_never_a_pickle(tmp_path):
    np.savez(tmp_path / "a.npz", X=VALUES, y=[3, 1, 3])
    dataset = read(tmp_path / "a.npz", label="y")
    assert (dataset.values.tolist(), list(dataset.labels)) == (VALUES, ["3", "1", "3"])
    np.savez(tmp_path / "two.npz", X=VALUES, Y=VALUES)
    with pytest.raises(UserError, match="--array"):
        read(tmp_path / "two.npz")
    np.save(tmp_path / "images.npy", np.zeros((2, 4, 5, 3), np.uint8))
    assert read(tmp_path / "images.npy").schema.image_shape == (4, 5, 3)
    np.save(tmp_path / "objects.npy", np.array([[{}]], dtype=object))
    with pytest.raises(UserError, match="without pickle"):
        read(tmp_path / "objects.npy")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npy", ".npz", ".docx"])
def test_a_file_that_is_not_what_it_says_is_refused(reading, suffix):
    with pytest.raises(UserError, match=r"cannot be read|is not read"):
        reading(b"\x00\x01 nothing", f"table{suffix}")


def test_limits_refuse_with_the_figure(reading, monkeypatch):
    with pytest.raises(UserError, match="1,000,001 features are over the limit"):
        limits.check_shape(10, 1_000_001)
    with pytest.raises(UserError, match=r"about 24000\.0 GB of memory"):
        limits.check_shape(1_000_000, 1_000_000)
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(UserError, match="over the limit of 2"):
        reading(CLEAN)


TABLES = arrays(
    np.float64,
    st.tuples(st.integers(3, 8), st.integers(2, 5)),
    elements=st.floats(-1e12, 1e12, allow_subnormal=False),
)


@given(
    TABLES,
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff", "A title\n\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.text('ab ,;"é\n', max_size=6),
)
def test_text_round_trips(tmp_path_factory, values, marks, newline, top, quoting, words):
    values[0, 0] = 0.5  # one value that shows the decimal mark
    names = tuple(f"x {number}" for number in range(values.shape[1]))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=marks[0], lineterminator=newline, quoting=quoting)
    writer.writerow([*names, "kind"])
    for row in values.tolist():
        writer.writerow([*(repr(value).replace(".", marks[1]) for value in row), f"k{words}k"])
    path = tmp_path_factory.getbasetemp() / "round.csv"
    path.write_bytes((top + text.getvalue()).encode())
    dataset = read(path, label="kind")
    exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)  # older ones drop digits
    assert_allclose(dataset.values, values, rtol=0 if exact else 1e-11)
    assert (dataset.schema.columns, set(dataset.labels)) == (names, {f"k{words}k"})


@given(TABLES, st.sampled_from([".xlsx", ".parquet", ".npy"]))
def test_binary_formats_round_trip(tmp_path_factory, values, suffix):
    path, frame = (
        tmp_path_factory.getbasetemp() / f"round{suffix}",
        pd.DataFrame(values).add_prefix("x"),
    )
    save = {".xlsx": frame.to_excel, ".parquet": frame.to_parquet}
    save.get(suffix, lambda to: np.save(to, values))(path)
    assert_allclose(read(path).values, values, rtol=1e-15)
