"""Each type of file gives the same table."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from pca2vae.errors import UserError
from pca2vae.io import read

VALUES = [[1.5, 2, -3], [4, 5.25, 6], [7, 8, 1000.5]]
FRAME = pd.DataFrame(VALUES, columns=list("abc"))


def test_compressed_sparse_and_split_tables(tmp_path):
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


def test_a_transposed_table_has_a_sample_in_each_column(tmp_path):
    transposed = FRAME.set_axis(list("xyz")).assign(kind=list("ppq")).T
    transposed.to_csv(tmp_path / "transposed.csv", index_label="gene")
    transposed.to_excel(tmp_path / "transposed.xlsx", startrow=2)
    for name in ["transposed.csv", "transposed.xlsx"]:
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


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npy", ".npz", ".docx"])
def test_a_file_that_is_not_what_it_says_is_refused(read_text, suffix):
    with pytest.raises(UserError, match=r"cannot be read|is not read"):
        read_text(b"\x00\x01 nothing", f"table{suffix}")
