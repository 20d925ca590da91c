import numpy as np
import pandas as pd

from pca2vae.io.writing import write_csv


def test_each_type_of_cell_is_written_as_a_spreadsheet_reads_it(tmp_path):
    table = pd.DataFrame(
        {
            "=name": ["=A1", "Oslo, Norway", None],
            "count": [10**15 + 1, -2, 0],
            "value": [1 / 3, np.nan, 2e20],
            "whole": pd.array([1, None, 3], dtype="Int64"),
        }
    )
    write_csv(tmp_path / "table.csv", table)
    assert (tmp_path / "table.csv").read_text().splitlines() == [
        "'=name,count,value,whole",
        "'=A1,1000000000000001,0.333333333333,1",
        '"Oslo, Norway",-2,,',
        ",0,2e+20,3",
    ]
