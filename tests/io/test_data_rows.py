"""Rows that are not data are skipped, and named."""

import numpy as np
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


def samples(n_rows=30):
    return [
        f"S{row},{row % 7 + 0.5},{row * 3 % 11 + 0.25},{row % 5 + 0.75}" for row in range(n_rows)
    ]


@pytest.mark.parametrize("place", [0, 12, 30])
@pytest.mark.parametrize(
    "line", ["Group B,,,", "Gruppe 2", "2023,,,", "Quelle: Amt für Statistik, 2024", "# checked"]
)
def test_a_heading_or_a_note_is_no_row_wherever_it_stands(read_text, line, place):
    rows = samples()
    rows.insert(place, line)
    dataset = read_text("\n".join(["id,a,b,c", *rows]))
    assert list(dataset.names) == [f"S{row}" for row in range(30)]
    assert any(f"line {place + 2}, " in warning for warning in dataset.warnings)


@pytest.mark.parametrize("line", ["S77,,,", "S77,NA,NA,NA", ",,4.5,", "control,1.5,,"])
def test_a_record_with_little_in_it_is_data(read_text, line):
    rows = samples()
    rows.insert(12, line)
    assert len(read_text("\n".join(["id,a,b,c", *rows])).values) == 31


def test_many_lines_of_one_kind_get_one_note_with_their_count(read_text):
    rows = [line for row in samples(120) for line in (row, f"# after {row[:4]}".rstrip(","))]
    dataset = read_text("\n".join(["id,a,b,c", *rows]))
    [note] = [note for note in dataset.notes if note.startswith("Skipped")]
    assert note.startswith("Skipped 120 lines (not data): line 3, ")
    assert len(note) < 200


@pytest.mark.parametrize("first_id", ["", "Teilnehmer"])
def test_a_second_line_of_the_header_is_no_respondent(read_text, first_id):
    rows = [f"{81000000 - 37 * n},{['ja', 'nein'][n % 2]},{'NSW'[n % 3]}" for n in range(20)]
    dataset = read_text("\n".join(["Nummer,Rad?,Region", f"{first_id},Antwort,Antwort", *rows]))
    assert dataset.schema.levels == (("ja", "nein"), ("N", "S", "W"))
    assert (len(dataset.names), dataset.names[0]) == (20, "81000000")


def test_skip_and_keep_overrule_the_reader(read_text):
    text = "\n".join(["id,a,b,c", *samples(), "Extra,,,"])
    assert list(read_text(text, skip=[2, 3], keep=[32]).names[[0, -1]]) == ["S2", "Extra"]


@pytest.mark.parametrize(
    "foot",
    [
        ["", "rate,0.19,,", "fee,3.5,,"],
        ["", ",,,1"],
        [",,,0"] * 3,
        [",,,FALSE"] * 3,
        ["#N/A,#N/A,#N/A,#N/A"] * 2,
        ["-,-,-,-"],
    ],
)
def test_what_a_spreadsheet_has_below_its_table_is_no_data(read_text, foot):
    assert len(read_text("\n".join(["id,a,b,c", *samples(), *foot])).values) == 30


def test_a_word_below_levels_is_a_note(read_text):
    rows = [f"{['red', 'blue'][n % 2]},{n % 7 / 2},{n % 3}" for n in range(20)]
    assert len(read_text("\n".join(["colour,a,b", *rows, "Confidential,,"])).values) == 20


def with_first_column(name, cells):
    return "\n".join([f"{name},a,b", *(f"{c},{n % 7 / 2},{n % 3}" for n, c in enumerate(cells))])


@pytest.mark.parametrize(
    "labels", [["drug", "placebo"] * 2, list("NSEW"), [2019, 2020, 2021, 2022]]
)
def test_a_label_on_its_groups_first_row_holds_for_the_group(read_text, labels):
    sizes = [4, 1, 6, 3]
    cells = [
        cell
        for label, size in zip(labels, sizes, strict=True)
        for cell in [label] + [""] * (size - 1)
    ]
    dataset = read_text(with_first_column("arm", cells))
    in_full = read_text(with_first_column("arm", np.repeat(labels, sizes)))
    assert_array_equal(dataset.values, in_full.values)
    assert dataset.schema == in_full.schema
    assert 'Taken as the label above them: the blanks in "arm"' in dataset.warnings[0]


@pytest.mark.parametrize("known", [["drug", "drug", "placebo", "drug"], [12, 40, 17, 31]])
def test_a_first_column_may_have_many_gaps(read_text, known):
    cells = [cell for value in known for cell in (value, "", "")]
    assert np.isnan(read_text(with_first_column("arm", cells)).values[:, 0]).sum() == 8


def test_sparse_last_rows_of_numbers_are_data_even_after_an_empty_row(read_text):
    assert len(read_text("a,b\n1.5,2\n3,4.5\n2,7\n,\n,368\n,87\n").values) == 5


def test_a_rare_level_without_numbers_is_data(read_text):
    text = with_first_column("method", ["transit"] * 12) + "\nimaging,8.5,\nimaging,,\ntransit,1,2"
    assert len(read_text(text).values) == 15
