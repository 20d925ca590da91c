"""A text file as people save it reads like a clean one, or is refused with the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pca2vae.errors import UserError

CLEAN = "a,b,c\n1.5,2,-3\n4,5.25,6\n7,8,1000.5\n"
VALUES = [[1.5, 2, -3], [4, 5.25, 6], [7, 8, 1000.5]]
FRAME = pd.DataFrame(VALUES, columns=list("abc"))


SAVED_FORMS = {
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
    "note at the footer": CLEAN + "\nSource: our shop\n",
    "total at the footer": "shop,a,b,c\nx,1.5,2,-3\ny,4,5.25,6\nz,7,8,1000.5\nTotal,12,15,1003\n",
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


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_saved_form_reads_like_the_clean_table(read_text, form):
    dataset = read_text(SAVED_FORMS[form], "Données, [2024] (1).CSV")
    assert_array_equal(dataset.values, VALUES)
    assert dataset.schema.columns == ("a", "b", "c")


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
def test_a_fault_is_named(read_text, fault):
    content, message = REFUSED[fault]
    with pytest.raises(UserError, match=f"table.csv: .*{message}"):
        read_text(content)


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
def test_the_named_flag_settles_it(read_text, fault, options, first_row):
    assert_array_equal(read_text(REFUSED[fault][0], **options).values[0], first_row)


def test_a_bad_cell_far_down_has_its_line(read_text):
    with pytest.raises(UserError, match='"1_0" at line 304'):
        read_text('a,b,n\n1,2,"x\ny"\n' + "1,2,z\n" * 300 + "1_0,2,z\n")
    with pytest.raises(UserError, match="line 302 has 5 cells"):
        read_text("a,b\n" + "1,2\n" * 300 + "1,2,3,4,5\n")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
@pytest.mark.parametrize("title", ["", "Sales\n\n"])
def test_a_first_row_that_starts_with_a_gap_keeps_its_columns(read_text, ending, title):
    dataset = read_text(f"{title}a,b,c\n,2,3\n4,5,6\n,8,9\n1,1,2\n".replace("\n", ending))
    assert_array_equal(dataset.values, [[np.nan, 2, 3], [4, 5, 6], [np.nan, 8, 9], [1, 1, 2]])
    assert list(dataset.lines - title.count("\n")) == [2, 3, 4, 5]


def test_a_carriage_return_within_a_cell_counts_as_a_line(read_text):
    with pytest.raises(UserError, match='"1_0" at line 7'):
        read_text('a,b,n\r1,2,"x\ry"\r' + "1,2,z\r" * 3 + "1_0,2,z\r")


def test_a_decimal_mark_may_first_show_far_down(read_text):
    assert read_text("a;b\n" + "1;2\n" * 300 + "1,5;1.000\n").values[-1].tolist() == [1.5, 1000]


@pytest.mark.parametrize("separator", ",;\t|")
def test_answers_with_spaces_and_numbers_are_not_split_at_spaces(read_text, separator):
    answers = ["2 to 3 times a week", "1 time a month"]
    rows = [separator.join([answers[n % 2], answers[n % 3 % 2]]) for n in range(20)]
    dataset = read_text("\n".join([f"q1{separator}q2", *rows]))
    assert dataset.schema.levels == (tuple(sorted(answers)),) * 2


def test_two_columns_of_decimal_commas_are_not_split_at_the_commas(read_text):
    assert read_text("a;b\n" + "160,78 €;-6,48\n99,43 €;2,18\n" * 9).values[0, 0] == 160.78


def test_an_open_quote_does_not_swallow_the_rows_before_a_later_one(read_text):
    with pytest.raises(UserError, match="line 3 opens a quotation mark"):
        read_text('a,b,n\n1,2,x\n3,4,"y\n5,6,z\n7,8,"w"\n')


@pytest.mark.parametrize(
    ("cell", "value"),
    [(" $-   ", 0), (" -   € ", 0), (" -   ", 0), (" $(12.00)", -12), ("-$5.00", -5), ("(€3)", -3)],
)
def test_the_accounting_format(read_text, cell, value):
    assert read_text(f"a,b\n1, $2.50 \n3,{cell}\n4, $7.25 \n").values[1, 1] == value


def test_a_padded_dash_may_be_zero_or_missing(read_text):
    text = "a,b\n1, 25 \n3, - \n4, 7 \n"
    with pytest.raises(UserError, match=r'"-" at line 3.*--na-values ""'):
        read_text(text)
    assert read_text(text, na_values="").values[1, 1] == 0
    assert np.isnan(read_text(text, na_values="-").values[1, 1])


def test_between_spaces_an_empty_cell_cannot_be_placed(read_text):
    with pytest.raises(UserError, match="line 3 lacks a cell"):
        read_text("a b c\n1.5 2 3\n4  6\n7 8 9.5\n2 2 2\n")


def test_a_footnotes_raised_digit_does_not_join_a_number(read_text):
    with pytest.raises(UserError, match='"43¹" at line 3'):
        read_text("a,b\n1,41\n2,43¹\n3,40\n")


def test_spaces_may_separate_numbers_with_decimal_commas(read_text):
    dataset = read_text("mass bill\n" + "3750,5 39,1\n3800,5 39,5\n" * 9)
    assert_array_equal(dataset.values[:2], [[3750.5, 39.1], [3800.5, 39.5]])
