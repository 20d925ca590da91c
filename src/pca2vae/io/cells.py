"""A sheet's cells as values, without the rows that are no data: empty ones, notes and totals."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted
from pca2vae.io.numbers import as_written, decimal_mark, parse_column
from pca2vae.io.options import ReadOptions
from pca2vae.io.sources import Sheet, too_wide

TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt", re.IGNORECASE)
SUMMARY = re.compile(r"\b(totals?|sum|all|overall|means?|average|avg|median)\b", re.IGNORECASE)
SPREAD = re.compile(r"s\.?d\.?|std.*|stdev|sem?|var(iance)?|min|max|count|n", re.IGNORECASE)


@dataclass
class Cells:
    sheet: Sheet
    names: list[str]  # distinct
    frame: pd.DataFrame  # the rows of data as they were read, with their lines as the index
    values: np.ndarray  # (rows, columns), NaN where a cell is missing or text
    text: np.ndarray  # (rows, columns): which cells are text

    def written(self, at: int) -> np.ndarray:
        return np.array([as_written(cell) for cell in self.frame.iloc[:, at].tolist()])

    def named(self, at: int) -> bool:
        return bool(self.sheet.names and self.sheet.names[at])


def scan(sheet: Sheet, options: ReadOptions) -> Cells:
    frame, width = sheet.frame, sheet.width
    wordy = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]
    written = (pair for at in wordy for pair in frame.iloc[:, at].dropna().items())
    mark = options.decimal or sheet.mark or decimal_mark(written, sheet.separator, sheet.unit)
    # Column by column in memory, as pandas holds them.
    values, text = np.empty(frame.shape, order="F"), np.zeros(frame.shape, bool, order="F")
    marked = np.zeros(len(frame), dtype=bool)  # has a cell that is text, or says "missing"
    for at, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "iuf":
            values[:, at] = column.to_numpy(np.float64, na_value=np.nan)
        else:
            values[:, at], text[:, at] = parse_column(column, mark or ".")
            marked |= column.astype("string").str.strip().fillna("").to_numpy() != ""
    names = _distinct(sheet.names or [""] * width)
    cells = Cells(sheet, names, frame, values, text)
    keep = np.ones(len(frame), bool) if sheet.typed else _data_rows(cells, marked)
    if not keep.any():
        raise UserError("there are no rows of data. If cells are split otherwise, pass --sep.")
    if (extra := (text[:, width:] | ~np.isnan(values[:, width:])) & keep[:, None]).any():
        row, beyond = np.argwhere(extra)[0]
        raise too_wide(f"{sheet.unit} {frame.index[row]}", width + beyond + 1)
    rows = slice(None) if keep.all() else keep
    return Cells(sheet, names, frame.iloc[rows], values[rows, :width], text[rows, :width])


def _distinct(names: list[str]) -> list[str]:
    names = [name or f"column {number}" for number, name in enumerate(names, start=1)]
    taken, result = set(names), dict[str, None]()
    for name in names:
        own, number = name, 1
        while own in result or (number > 1 and own in taken):
            number += 1
            own = f"{name} ({number})"
        result[own] = None
    return list(result)


def _data_rows(cells: Cells, marked: np.ndarray) -> np.ndarray:
    """A mask of the rows that are data. Those passed over are named in the sheet's notes."""
    sheet, lines = cells.sheet, cells.frame.index
    numbers, words = (~np.isnan(cells.values)).sum(axis=1), cells.text.sum(axis=1)
    keep, remark = marked | (numbers > 0), (numbers == 0) & (words == 1)

    def row(at: int) -> list[str]:
        return [as_written(cell) for cell in cells.frame.iloc[at]]

    def passed_over(at: int, what: str) -> None:
        keep[at] = False
        shown = quoted(next(filter(None, row(at))))
        sheet.notes.append(f"Passed over, as {what}: {sheet.unit} {lines[at]}, {shown}.")

    for at in np.flatnonzero(remark).tolist():
        if re.match(r"#\s*\S", row(at)[0]):
            passed_over(at, "a comment")
    if sheet.names and words.any():
        first = int(cells.text.any(axis=0).argmax()) % sheet.width
        alike = cells.frame.iloc[:, first].astype("string").str.strip() == sheet.names[first]
        for at in np.flatnonzero(alike.fillna(False)).tolist():
            if row(at)[: sheet.width] == sheet.names:
                passed_over(at, "the header again")

    # The foot: notes and totals. Rows such as "SD" belong to it only beside a sum or a mean.
    foot = len(keep)
    for at in map(int, np.flatnonzero(keep)[::-1]):
        label = [cell.strip(" :") for cell in row(at)[:2]]
        if remark[at] or any(map(TOTAL.fullmatch, label)):
            foot = at
        elif any(map(SUMMARY.search, label)):
            if _sums_up(cells.values[:at][keep[:at]], cells.values[at]):
                foot = at
            elif len(keep) - at > 10:
                break
        elif not any(map(SPREAD.fullmatch, label)) or len(keep) - at > 10:
            break
    for at in (foot + np.flatnonzero(keep[foot:])).tolist():
        passed_over(at, "a total or a note")
    return keep


def _sums_up(above: np.ndarray, row: np.ndarray) -> bool:
    """Whether most of ``row`` is the sum, the mean or the median of its column, as rounded."""
    frame, given = pd.DataFrame(above), np.isfinite(row)
    exact = np.array([frame.sum(), frame.mean(), frame.median()])
    near = [np.isclose(exact.round(places), row, rtol=1e-3, atol=0) for places in (*range(7), 15)]
    return len(above) > 1 and 2 * np.any(near, axis=(0, 1))[given].sum() > given.sum()
