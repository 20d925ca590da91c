"""Writing a user's file back with its missing cells filled, and nothing else changed."""

import csv
import gzip
import io
from datetime import date, datetime
from decimal import Decimal
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.worksheet.formula import ArrayFormula

from pca2vae.data.ranges import ColumnRanges
from pca2vae.data.schema import Schema
from pca2vae.io import read_table
from pca2vae.io.filling import write_filled
from pca2vae.io.number_format import NumberFormat


def fill(path, out, values, schema=None, **options):
    """Write a file back, with one of ``values`` for all the gaps of each column."""
    table = read_table(path, schema, **options)
    imputed = np.broadcast_to(np.array(values, float), table.is_gap.shape)
    unbounded = np.full(imputed.shape[1], np.inf)
    ranges = ColumnRanges(-unbounded, unbounded, np.zeros(len(unbounded), bool))
    return write_filled(table, imputed, ranges, out)


@pytest.fixture
def fill_text(tmp_path):
    def run(text, values, name="in.csv", out="out.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        fill(tmp_path / name, tmp_path / out, values, **options)
        return (tmp_path / out).read_bytes().decode()

    return run


@pytest.mark.parametrize(
    ("cells", "mark", "value", "expected"),
    [
        (["12.3%", "4.5%"], ".", 0.12345, "12.3%"),
        (["12 %", "4 %"], ",", 0.07, "7 %"),
        (["1,5", "2,25"], ",", 1.5, "1,5"),
        (["$1,200.50", "$3.00"], ".", 12345.6, "$12,345.60"),
        (["$1,200.50", "$3.00"], ".", -4, "-$4.00"),
        (["$5", "($1,200)"], ".", -4000.4, "($4,000)"),
        (["1.200,50 €", "3,00 €"], ",", 1234.567, "1.234,57 €"),
        (["1'200", "30"], ".", 1234567.8, "1'234'568"),
        (["1\u00a0200,5"], ",", 4321.04, "4\u00a0321,0"),
        (["1200", "30"], ".", 4321.4, "4321"),
        (["5.0", "7.0"], ".", 6, "6.0"),
        (["1.50E-03", "2.25E-03"], ".", 0.0018049, "1.80E-03"),
        (["0.123456789012", "0.5"], ".", 1 / 3, "0.333333"),
        (["0.123456789012", "0.12345678901"], ".", 0.25, "0.25"),
        (["1.5", "-2.5"], ".", -0.01, "0.0"),
        (["+1.5", "+2.5"], ".", -3, "-3.0"),
        ([], ",", 2 / 3, "0,666667"),
    ],
)
def test_a_number_is_written_as_its_column_is(cells, mark, value, expected):
    number_format = NumberFormat.of(cells, mark)
    assert number_format.write(number_format.round(value, -np.inf, np.inf)) == expected


def test_rounding_does_not_leave_the_range():
    assert NumberFormat(max_decimals=1).round(0.0432, low=0.004, high=9) == 0.04


def test_a_small_spread_around_a_large_mean_keeps_its_digits():
    assert NumberFormat().round(1e6 + 1 / 3, low=1e6, high=1e6 + 1) == 1000000.33333


def generate_file(rng):
    """A file's bytes, what they must be once filled with 1234.5, 0.25 and "b b", and options."""
    separator = str(rng.choice([",", ";", "\t", "|"]))
    mark = "." if separator == "," else str(rng.choice([".", ","]))
    ending = str(rng.choice(["\n", "\r\n", "\r"]))
    space = str(rng.choice(["", " "]))
    gap = str(rng.choice(["", "NA", "?", '""']))
    quotes_all = rng.random() < 0.3
    money = str(rng.choice(["{:.2f}", "${:,.2f}", "{:,.1f} €"]))
    share = str(rng.choice(["{:.3f}", "{:.1%}"]))
    marks = str.maketrans(".,", ".," if mark == "." else ",.")

    def cell(text, is_quoted=quotes_all):
        if is_quoted or set(text) & {separator, '"', "\n"}:
            return '"' + text.replace('"', '""') + '"'
        return text

    def features(amount, fraction, kind, is_quoted=quotes_all):
        numbers = [money.format(amount), share.format(fraction)]
        return [cell(text, is_quoted) for text in [*(n.translate(marks) for n in numbers), kind]]

    def line(cells):
        return (separator + space).join(cells) + ending

    replacements = features(1234.5, 0.25, "b b", is_quoted=False)
    top = str(rng.choice(["", f"Survey of 2024{ending}", f"Survey{ending}{ending}"]))
    given = expected = top + line(map(cell, ["note", "amount", "share", "kind"]))
    for row in range(30):
        note = cell(str(rng.choice(["café ", 'a "b"', "x\ny", "=1+1", f"a{separator}b", ""])))
        known = features(rng.uniform(1000, 9000), rng.random(), ["a", "b b"][row % 2])
        is_missing = (rng.random(3) < 0.2) & (row % 3 > 0)
        given += line([note, *np.where(is_missing, gap, known)])
        expected += line([note, *np.where(is_missing, replacements, known)])
        if rng.random() < 0.1:
            given += line(["", "", "", ""])
            expected += line(["", "", "", ""])
        if rng.random() < 0.1:
            given += ending
            expected += ending
    last = line(["last", *features(2000, 0.5, "a")])
    footer = str(
        rng.choice(["", line(["", "", "", ""]) + line(["Source: our own survey", "", "", ""])])
    )
    bottom = (last + footer).removesuffix(ending if rng.random() < 0.3 else "")

    encodings = [("utf-8", "utf-8-sig", ""), ("utf-8", "utf-8-sig", "\ufeff")]
    encodings += [("cp1252", "cp1252", ""), ("utf-16-be", "utf-16", "\ufeff")]
    codec, name, start = encodings[rng.integers(len(encodings))]
    files = [(start + text + bottom).encode(codec) for text in (given, expected)]
    return *files, {"encoding": name, "ignore": ["note"]}


@pytest.mark.parametrize("seed", range(40))
def test_generated_files_come_back_byte_for_byte_apart_from_their_fills(seed, tmp_path):
    given, expected, options = generate_file(np.random.default_rng(seed))
    (tmp_path / "in.csv").write_bytes(given)
    fill(tmp_path / "in.csv", tmp_path / "out.csv", [1234.5, 0.25, 1], **options)
    assert (tmp_path / "out.csv").read_bytes() == expected


def test_lines_that_end_in_a_carriage_return_are_kept(fill_text):
    assert fill_text("a,b\r1,2\r,4\r\r3,\r", [7, 8]) == "a,b\r1,2\r7,4\r\r3,8\r"
    assert fill_text("a,b\r,4\r1,2\r3,5\r", [7, 8]) == "a,b\r7,4\r1,2\r3,5\r"
    assert fill_text("a,b\r,\r1,2\r3,5\r", [7, 8]) == "a,b\r,\r1,2\r3,5\r"


def test_short_rows_are_filled_and_empty_rows_are_not(fill_text):
    filled = fill_text("a,b\n,\n1,2\n5\n3,4\n2,2\n\n,\n", [7, 8])
    assert filled == "a,b\n,\n1,2\n5,8\n3,4\n2,2\n\n,\n"


def test_a_level_that_the_model_does_not_know_is_kept(fill_text):
    schema = Schema(("x", "kind"), levels=((), ("cat", "dog")))
    filled = fill_text("x,kind\n1,lynx\n2,\n3,DOG\n", [0, 1], schema=schema)
    assert filled == "x,kind\n1,lynx\n2,DOG\n3,DOG\n"


@pytest.mark.parametrize(("level", "written"), [("=A1", "'=A1"), ("+", "+"), ("-1", "-1")])
def test_a_fill_is_never_a_formula(fill_text, level, written):
    schema = Schema(("x", "kind"), levels=((), ("a", level)))
    filled = fill_text("x,kind\n1,a\n2,\n", [0, 1], schema=schema)
    assert filled == f"x,kind\n1,a\n2,{written}\n"


def test_a_transposed_file_keeps_its_title_and_its_layout(fill_text):
    text = "Title\n\nname;p;q;r;s\nx;1,5;{};3,5;2,5\ny;4;9;6;{}\n"
    assert fill_text(text.format("", "NA"), [7.25, 8], transpose=True) == text.format("7,2", "8")


@pytest.mark.parametrize(
    ("name", "text", "out", "expected"),
    [
        ("in.csv", "a,b\n1,2\n3,\n", "out.tsv", "a\tb\n1\t2\n3\t8\n"),
        ("in.tsv", "a\tb\n1,5\t2\n3\t\n", "out.csv", 'a,b\n"1,5",2\n3,8\n'),
        ("in.csv", "a\tb\n1\t2\n3\t\n", "out.csv", "a\tb\n1\t2\n3\t8\n"),
        ("in.txt", "a   b\n1   2\n3  NA\n", "out.txt", "a   b\n1   2\n3  8\n"),
        ("in.txt", "a   b\n1   2\n3  NA\n", "out.csv", "a,b\n1,2\n3,8\n"),
    ],
)
def test_the_separator_changes_only_with_the_type_of_file(fill_text, name, text, out, expected):
    assert fill_text(text, [7, 8], name, out) == expected


def test_a_compressed_file_can_stay_compressed(tmp_path):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(b"a;b\r\n1;2\r\n3;\r\n"))
    fill(tmp_path / "in.csv.gz", tmp_path / "out.csv.gz", [7, 8])
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"a;b\r\n1;2\r\n3;8\r\n"


def test_redirected_output_has_the_bytes_of_the_file(tmp_path, capsysbinary):
    (tmp_path / "in.csv").write_bytes(b"caf\xe9,b\r\n1,2\r\n3,\r\n")
    fill(tmp_path / "in.csv", None, [7, 8], encoding="cp1252")
    assert capsysbinary.readouterr().out == b"caf\xe9,b\r\n1,2\r\n3,8\r\n"


def test_an_output_of_another_type_is_refused(cli, workbook, tmp_path):
    error = cli("impute", workbook, "--out", tmp_path / "out.parquet").error
    assert "ends in one of: .csv, .tsv, .xlsx" in error


@pytest.fixture
def workbook(tmp_path):
    """A workbook with a cover sheet, a title, dates, percentages, an empty row and a formula."""
    book = openpyxl.Workbook()
    book.active.append(["Cover"])
    sheet = book.create_sheet("Data")
    sheet.append(["Survey"])
    sheet.append(["note", "day", "share", "ok", "n"])
    sheet.append([" a ", datetime(2024, 1, 31), 0.125, True, 3])
    sheet.append(["007", datetime(2024, 2, 1), None, False, 9])
    sheet.append([])
    sheet.append(["-", datetime(2024, 2, 2), 0.1234567890123, "NA", 4])
    sheet.append(["b", datetime(2024, 2, 3), 0.5, True, "=NA()"])
    sheet["C3"].number_format = "0.0%"
    book.save(tmp_path / "in.xlsx")
    return tmp_path / "in.xlsx"


def test_a_workbook_changes_in_its_missing_cells_alone(workbook, tmp_path):
    n_filled = fill(workbook, tmp_path / "out.xlsx", [0.25, 1, 5], ignore=["note"])
    expected = [list(row) for row in openpyxl.load_workbook(workbook)["Data"].values]
    expected[3][2] = 0.25
    expected[5][3] = True
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx")["Data"]
    assert [list(row) for row in sheet.values] == expected
    assert sheet["D6"].value is True
    assert sheet["C4"].number_format == "0.0%"
    assert n_filled == 2
    with ZipFile(workbook) as before, ZipFile(tmp_path / "out.xlsx") as after:
        changed = [name for name in before.namelist() if before.read(name) != after.read(name)]
    assert sorted(changed) == ["xl/workbook.xml", "xl/worksheets/sheet2.xml"]


def test_a_workbook_keeps_its_known_cells_as_csv(workbook, tmp_path):
    fill(workbook, tmp_path / "out.csv", [0.25, 1, 5], ignore=["note"])
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "Survey,,,,",
        "note,day,share,ok,n",
        " a ,2024-01-31,0.125,True,3",
        "007,2024-02-01,0.25,False,9",
        ",,,,",
        "-,2024-02-02,0.1234567890123,True,4",
        "b,2024-02-03,0.5,True,",
    ]


def typed_table(small, count, price, kind, ok):
    """Four rows of several types. The arguments are the last row's features."""
    return pa.table(
        {
            "key": pa.array([2**60 + 1, None, 5, 5]),
            "note": [" a ", "=1", None, "b"],
            "day": [date(2024, 1, 31)] * 4,
            "small": pa.array([0.1, 0.7, 0.3, small], pa.float32()),
            "count": pa.array([3, 9, 4, count], pa.int8()),
            "price": pa.array([Decimal("1.50"), Decimal("2.25"), 2, price], pa.decimal128(5, 2)),
            "kind": pa.array(["y", "x", "y", kind]).dictionary_encode(),
            "ok": [True, False, True, ok],
        }
    ).replace_schema_metadata({"source": "survey"})


@pytest.fixture
def fill_parquet(tmp_path):
    def run(out):
        pq.write_table(typed_table(None, None, None, None, None), tmp_path / "in.parquet")
        fill(tmp_path / "in.parquet", tmp_path / out, [0.42, 5, 1.8, 0, 0], ignore=["key", "note"])
        return tmp_path / out

    return run


def test_a_parquet_file_keeps_its_types_and_its_known_cells(fill_parquet):
    expected = typed_table(0.4, 5, Decimal("1.80"), "x", False)
    assert pq.read_table(fill_parquet("out.parquet")).equals(expected, check_metadata=True)


def test_a_parquet_file_keeps_its_known_cells_as_csv(fill_parquet):
    _, first, second, _, last = csv.reader(io.StringIO(fill_parquet("out.csv").read_text()))
    assert first == [str(2**60 + 1), " a ", "2024-01-31", "0.1", "3", "1.50", "y", "True"]
    assert second[:2] == ["", "=1"]
    assert last[3:6] == ["0.4", "5", "1.80"]
    assert last[6:] == ["x", "False"]


@pytest.mark.parametrize("index", [["p", "q", "r"], pd.RangeIndex(5, 8), None])
@pytest.mark.parametrize("transpose", [False, True])
def test_a_parquet_file_keeps_its_index(tmp_path, index, transpose):
    frame = pd.DataFrame({"a": [1.5, 2.5, 0.5], "b": [4.5, 3.5, None], "c": [1.5, 9.5, 2.5]}, index)
    frame.to_parquet(tmp_path / "in.parquet")
    options = {"transpose": transpose, "header": "none" if index is None else 1}
    fill(tmp_path / "in.parquet", tmp_path / "out.parquet", 7.5, **options)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.fillna(7.5))


@pytest.mark.parametrize("index", [pd.RangeIndex(1, 4, name="id"), pd.Index([1, 2, 4], name="id")])
def test_a_parquet_file_keeps_its_index_as_csv(tmp_path, index):
    frame = pd.DataFrame({"a": [1.5, 2.5, 0.5], "b": [4.5, 3.5, None]}, index)
    frame.to_parquet(tmp_path / "in.parquet")
    fill(tmp_path / "in.parquet", tmp_path / "out.csv", 7.5)
    assert (tmp_path / "out.csv").read_text() == frame.fillna(7.5).to_csv(lineterminator="\n")


@pytest.mark.parametrize("index", [["year"], ["shop", "year"]])
def test_a_gap_in_a_parquet_files_index_is_filled_in_no_other_column(tmp_path, index):
    frame = pd.DataFrame({"year": [1.5, None, 3.5], "a": [4.5, 3.5, 0.5], "shop": list("pqr")})
    frame.set_index(index).to_parquet(tmp_path / "in.parquet")
    fill(tmp_path / "in.parquet", tmp_path / "out.parquet", 7.5, Schema(("year", "a")))
    expected = frame.fillna(7.5).set_index(index)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), expected)


def test_an_array_is_written_as_csv_with_the_digits_of_its_type(tmp_path):
    np.save(tmp_path / "in.npy", np.array([[0.1, 2.5], [0.7, np.nan]], np.float32))
    fill(tmp_path / "in.npy", tmp_path / "out.csv", [0, 1.23])
    assert (tmp_path / "out.csv").read_text() == "column 1,column 2\n0.1,2.5\n0.7,1.2\n"


def test_an_array_keeps_the_columns_that_are_not_features(tmp_path):
    np.save(tmp_path / "in.npy", np.array([[7, 0.1, 2.5], [8, 0.7, np.nan]]))
    fill(tmp_path / "in.npy", tmp_path / "out.csv", [0, 1.23], label="1")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ["7.0,0.1,2.5", "8.0,0.7,1.2"]


def test_a_fill_that_is_one_of_the_columns_levels_is_written_as_it_stands(fill_text):
    text = "x,kind\n1,=high\n2,-ve\n3,=high\n4,-ve\n5,{}\n"
    assert fill_text(text.format(""), [0, 1]) == text.format("=high")


def test_a_merged_range_has_its_value_in_every_cell_and_no_gap(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for cells in (["A trial"], ["arm", "a", "b"], *([None, n / 2, n % 3] for n in range(6))):
        sheet.append(cells)
    sheet["A3"], sheet["A6"], sheet["B4"] = "placebo", "drug", None
    for cells in ("A1:C1", "A3:A5", "A6:A8"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "in.xlsx")
    table = read_table(tmp_path / "in.xlsx")
    assert table.dataset.values[:, 0].tolist() == [1, 1, 1, 0, 0, 0]
    assert np.argwhere(table.is_gap).tolist() == [[1, 1]]


def test_a_formula_without_a_result_is_told_and_is_no_gap(workbook):
    table = read_table(workbook, ignore=["note"])
    assert np.isnan(table.dataset.values[-1, -1])
    assert not table.is_gap[-1, -1]
    assert any('1 cell in "n"' in warning for warning in table.dataset.warnings)


@pytest.mark.parametrize(
    "times",
    [pa.array([datetime(9999, 12, 31)] * 3), pa.array([10**18 + 1] * 3, pa.timestamp("ns"))],
)
def test_sparks_times_come_back_whole(tmp_path, times):
    table = pa.table({"a": [1.5, None, 2.5], "until": times})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(table, tmp_path / "in.parquet", **options)
    fill(tmp_path / "in.parquet", tmp_path / "out.parquet", 2)
    filled = pq.read_table(tmp_path / "out.parquet", coerce_int96_timestamp_unit=times.type.unit)
    assert filled["until"].combine_chunks().equals(times)


def test_a_column_of_string_views_is_filled(tmp_path):
    pytest.importorskip("pyarrow", "21", "an older pyarrow cannot write them to Parquet")
    kinds = pa.array(["p", "q", None, "p", "q"], pa.string_view())
    pq.write_table(pa.table({"a": [1.5, 2, 3, 4, 9], "kind": kinds}), tmp_path / "in.parquet")
    fill(tmp_path / "in.parquet", tmp_path / "out.parquet", [0, 1])
    assert pq.read_table(tmp_path / "out.parquet")["kind"].to_pylist() == list("pqqpq")


def test_a_column_that_only_a_later_part_has_is_kept(tmp_path):
    (tmp_path / "parts").mkdir()
    pq.write_table(pa.table({"a": [1.5, 2.5]}), tmp_path / "parts/0.parquet")
    pq.write_table(pa.table({"a": [3.5, 9.5], "d": [7.5, 8.5]}), tmp_path / "parts/1.parquet")
    fill(tmp_path / "parts", tmp_path / "out.parquet", [0, 8])
    assert pq.read_table(tmp_path / "out.parquet")["d"].to_pylist() == [8, 8, 7.5, 8.5]


def test_sequences_are_written_with_a_column_for_each_step_and_channel(tmp_path):
    np.save(tmp_path / "in.npy", np.array([[[1.5], [2.5]], [[3.5], [np.nan]]]))
    fill(tmp_path / "in.npy", tmp_path / "out.csv", 7.5, sequences=True)
    assert pd.read_csv(tmp_path / "out.csv")["step 2, channel 1"].tolist() == [2.5, 7.5]


def test_an_error_and_the_range_of_an_array_formula_are_no_gaps(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["a", "b", "c"], *([n / 2, n % 3, n + 0.25] for n in range(8))):
        book.active.append(cells)
    book.active["A3"], book.active["A4"] = "#DIV/0!", "#N/A"
    book.active["C5"], book.active["C6"] = ArrayFormula("C5:C6", "=A5:A6*2"), None
    book.save(tmp_path / "in.xlsx")
    assert np.argwhere(read_table(tmp_path / "in.xlsx").is_gap).tolist() == [[2, 0]]


def test_an_open_document_sheet_is_written_as_csv(tmp_path):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>'
        number = f' office:value-type="float" office:value="{value}"' if value else ""
        return f"<table:table-cell{number}>"

    rows = [["a", "b"], [1.5, 2], [None, 4], [2.5, 9]]
    lines = ["".join(f"{cell(value)}</table:table-cell>" for value in row) for row in rows]
    table = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    with ZipFile(tmp_path / "in.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{table}</table:table>')
    fill(tmp_path / "in.ods", tmp_path / "out.csv", [7.5, 0])
    assert (tmp_path / "out.csv").read_text() == "a,b\n1.5,2\n7.5,4\n2.5,9\n"
