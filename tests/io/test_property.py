"""In generated tables, `impute` changes exactly the planted gaps, and so does `Imputer`."""

import csv
import io
from dataclasses import dataclass

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pca2vae import Imputer
from pca2vae.apply.imputer import forest
from pca2vae.models.common import factors

TITLES = ["Sales in 2024", "Umsätze, nach Filiale", "Étude n° 3: résultats", "# exported by hand"]
TOTALS = ["Total", "Summe", "Итого", "合計", "Ensemble", ""]
HEADINGS = ["Group B", "Région Nord", "Männer", "2. Quartal"]
NOTES = ["Source: our shop", "Quelle: Statistisches Amt", "* provisional", "Checked by two of us"]
LEVELS = [["+ve", "-ve"], ["Sum", "Win", "Aut"], ["Less than 1 year", "1 to 5 years"], ["a;b", "c"]]
IDENTIFIERS = {
    "sample": lambda row: f"S{row}",
    "patient_id": lambda row: 1000 + 7 * row,
    "Nummer": lambda row: 5001 + row,
    "key": lambda row: str(1234567890123456789 + row),
    "Artikel": lambda row: f"{37 * row + 3:05}",
}


@dataclass
class Planted:
    rows: list[list]  # all of the file's rows, with None for an empty cell
    header: int
    gaps: set[tuple[int, int]]


def plant(rng):
    def pick(choices):
        return choices[rng.integers(len(choices))]

    n_rows = pick([24, 40, 90])
    n_numbers = rng.integers(3, 6)
    numbers = rng.normal(50, 5, (n_rows, 1)) + rng.normal(0, 2, (n_rows, n_numbers))
    numbers = (numbers * 10.0 ** rng.integers(0, 3, n_numbers)).round(pick([1, 2]))
    is_gap = rng.random((n_rows, n_numbers + 1)) < 0.06
    numbers[is_gap[:, :-1]] = np.nan
    id_name = pick(list(IDENTIFIERS))
    levels = pick(LEVELS)
    width = n_numbers + 3

    def line(*cells):
        return [*cells, *[None] * (width - len(cells))]

    def total(label, rows, statistic):
        return line(label or None, *statistic(rows, axis=0).round(2).tolist())

    rows = [line(pick(TITLES)), line()][: pick([0, 1, 2])]
    header = len(rows)
    rows.append([id_name, *(f"x {column}" for column in range(n_numbers)), "kind", "urgent"])
    gaps = set()
    group_size = n_rows // pick([1, 1, 2])
    total_label = pick(TOTALS)
    has_subtotals = group_size < n_rows and rng.random() < 0.5
    for row in range(n_rows):
        if row == group_size:
            rows += [line(), line(pick(HEADINGS))][pick([0, 1]) :]
        name = None if row == 11 and rng.random() < 0.5 else IDENTIFIERS[id_name](row)
        cells = [*numbers[row].tolist(), levels[row % len(levels)]]
        cells = [None if gap else cell for cell, gap in zip(cells, is_gap[row], strict=True)]
        gaps |= {(len(rows), 1 + column) for column in np.flatnonzero(is_gap[row]).tolist()}
        rows.append([name, *cells, "x" if row % 3 == 0 else None])
        if has_subtotals and (row + 1) % group_size == 0:
            rows.append(total(total_label, numbers[row + 1 - group_size : row + 1], np.nansum))
    rows += [line()] * pick([0, 0, 1])
    if rng.random() < 0.6:
        rows.append(total(total_label, numbers, pick([np.nansum, np.nanmean])))
    rows += [line()] * pick([0, 1, 5])
    if rng.random() < 0.5:
        rows.append(line(pick(NOTES)))
    return Planted(rows, header, gaps)


def changed_cells(before, after):
    return {
        (row, column)
        for row, cells in enumerate(zip(before, after, strict=True))
        for column, (old, new) in enumerate(zip(*cells, strict=True))
        if old != new
    }


@pytest.fixture(autouse=True)
def rough_imputer(monkeypatch):
    """Only the places of the fills count here. Their accuracy would take most of the time."""
    monkeypatch.setattr(forest, "N_TREES", forest.N_PARTS)
    monkeypatch.setattr(factors, "EM_ROWS", 100)
    monkeypatch.setattr(factors, "EM_ITERATIONS", 1)


@pytest.mark.filterwarnings("ignore:Skipped|Left out")
@pytest.mark.parametrize("seed", range(24))
def test_the_command_and_the_class_fill_the_planted_gaps_and_no_other_cell(cli, tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = plant(rng)
    separator, mark = [(",", "."), (";", ","), ("\t", "."), ("|", ",")][rng.integers(4)]
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=rng.choice(["\n", "\r\n"]))
    for cells in table.rows:
        writer.writerow(str(c).replace(".", mark) if isinstance(c, float) else c for c in cells)
    (tmp_path / "in.csv").write_text(text.getvalue(), encoding, newline="")

    flags = ["--encoding", encoding] if encoding == "utf-16" else []
    assert cli("impute", tmp_path / "in.csv", "--out", tmp_path / "out.csv", *flags).error is None
    before, after = (
        list(csv.reader((tmp_path / name).read_text(encoding).splitlines(), delimiter=separator))
        for name in ("in.csv", "out.csv")
    )
    assert changed_cells(before, after) == table.gaps

    names = table.rows[table.header]
    frame = pd.DataFrame(table.rows[table.header + 1 :], columns=names, dtype=object)
    frame = frame.astype(dict.fromkeys(names[1:-2], float))
    before, after = (
        [*table.rows[: table.header + 1], *each.astype(object).fillna("").to_numpy().tolist()]
        for each in (frame, Imputer().fit_transform(frame))
    )
    assert changed_cells(before, after) == table.gaps


@pytest.mark.parametrize("seed", range(100, 108))
def test_so_does_the_command_in_a_workbook(cli, tmp_path, seed):
    table = plant(np.random.default_rng(seed))
    book = openpyxl.Workbook()
    for cells in table.rows:
        book.active.append(cells)
    book.save(tmp_path / "in.xlsx")
    assert cli("impute", tmp_path / "in.xlsx", "--out", tmp_path / "out.xlsx").error is None
    before, after = (
        list(openpyxl.load_workbook(tmp_path / name).active.values)
        for name in ("in.xlsx", "out.xlsx")
    )
    assert changed_cells(before, after) == table.gaps
