"""A column of identifiers names the rows, and is not a feature."""

import pandas as pd
import pytest

from pca2vae.io import read_table

VALUES = [[1.5, 2, -3], [4, 5.25, 6], [7, 8, 1000.5]]
FRAME = pd.DataFrame(VALUES, columns=list("abc"))


@pytest.mark.parametrize("name", ["PassengerId", "Sample ID", "No", "id", "patient_id"])
@pytest.mark.parametrize("place", [0, 4])
def test_an_id_names_the_rows_wherever_it_stands(read_text, name, place):
    frame = FRAME.assign(paid=[1, 2, 3])
    frame.insert(place, name, [30, 10, 20])
    dataset = read_text(frame.to_csv(index=False))
    assert (dataset.schema.columns, list(dataset.names)) == ((*"abc", "paid"), ["30", "10", "20"])
    assert f'Left out (the rows\' names): "{name}".' in dataset.notes


CODES = {
    "with a blank": ("visit_id", ["", *(str(900 - 7 * n) for n in range(1, 20))]),
    "counted from anywhere": ("Kunde", [str(4711 + n) for n in range(20)]),
    "too long for a float": ("key", [str(10**18 + n) for n in range(20)]),
    "padded": ("Artikel", [f"{13 * n:04}" for n in range(20)]),
    "text with blanks": ("who", ["", "", *(f"P-{n}" for n in range(18))]),
}


@pytest.mark.parametrize("kind", CODES)
def test_codes_name_the_rows_digit_for_digit(read_text, kind):
    name, codes = CODES[kind]
    rows = [f"{code},{n % 7 / 2},{n % 3 + 0.25}" for n, code in enumerate(codes)]
    dataset = read_text("\n".join([f"{name},a,b", *rows]))
    assert (dataset.schema.columns, list(dataset.names)) == (("a", "b"), codes)


def test_years_and_amounts_are_features(read_text):
    rows = [f"{1990 + n},{1000 + n * n},{n % 3 + 0.25}" for n in range(20)]
    assert read_text("\n".join(["year,price,b", *rows])).schema.columns == ("year", "price", "b")


def test_an_id_that_recurs_is_a_feature_without_gaps():
    frame = pd.DataFrame({"patient_id": [7, 7, None, 9, 9, 12], "a": [1.5, None, 2, 3, 4.5, 1]})
    assert read_table(frame).is_gap.sum(axis=0).tolist() == [0, 1]


def test_one_long_cell_does_not_widen_every_name(read_text):
    rows = [f"note {n},group {n % 2},{n % 7 / 2},{n % 3}" for n in range(50)]
    rows[3] = f"{'x' * 140_000},{'y' * 20_000},1,2"
    dataset = read_text("\n".join(["comment,kind,a,b", *rows]), label="kind")
    assert dataset.values.shape == (50, 2)
    assert dataset.names.nbytes + dataset.labels.nbytes < 50_000


@pytest.mark.parametrize("name", ["patient", "MRN", "userid", "SampleNumber", "account"])
def test_a_persons_or_a_records_number_is_never_filled(name):
    table = read_table(FRAME.assign(**{name: [88213, None, 10457]}))
    assert table.dataset.schema.columns == ("a", "b", "c")


def test_a_counter_may_have_holes(read_text):
    rows = [f"{n},{n % 7 / 2},{n % 3}" for n in range(1, 30) if n % 6]
    assert read_text("\n".join(["Fall,a,b", *rows])).schema.columns == ("a", "b")


@pytest.mark.parametrize(
    ("cells", "n_gaps"), [(["P01", "P02", "P03"], 0), (["maths", "art", "music"], 1)]
)
def test_a_subject_is_filled_unless_it_is_a_code(cells, n_gaps):
    table = read_table(pd.DataFrame({"subject": [*cells * 3, None], "a": 0.5}))
    assert table.is_gap.sum() == n_gaps
    assert any("never filled" in warning for warning in table.dataset.warnings) == (n_gaps == 0)
