"""A column of identifiers names the rows, and is not a feature."""

import pandas as pd
import pytest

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
