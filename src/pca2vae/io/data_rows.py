"""Telling a sheet's rows of data from empty rows, comments, repeated headers and the footer."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from pca2vae.errors import quoted
from pca2vae.io import blocks
from pca2vae.io.numbers import as_written
from pca2vae.io.sheet import Sheet

# Matches "# checked by hand", but not the lone "#" that may be a value.
COMMENT = re.compile(r"#\s*\S")
# A row with this label is a total, whatever its numbers: "Total", "Grand total", "Summe".
TOTAL_LABEL = re.compile(r"(grand )?totals?|sum|summe|gesamt", re.IGNORECASE)
# A label with such a word may be a summary, "Mean (2024)", or data, "All Saints".
SUMMARY_WORD = re.compile(r"\b(totals?|sum|all|overall|means?|average|avg|median)\b", re.IGNORECASE)
# The labels of statistics that may follow a summary: "SD", "std. error", "Variance", "Max", "N".
STATISTIC_LABEL = re.compile(
    r"s\.?d\.?|std.*|stdev|sem?|var(iance)?|min|max|count|n", re.IGNORECASE
)

LETTERS = re.compile(r"[^\W\d_]+")
DIGITS = re.compile(r"\d+")

MAX_VALUES_COMPARED = 10_000  # so many distinct values show what a column's cells look like
LABEL_COLUMNS = 2  # a row's label is in its first cell, or in the second after an index
MAX_UNCONFIRMED_ROWS = 10  # a block of statistics is short, so the search for one ends here
# A summary may have been rounded to 0 to 6 decimal places, or not at all.
SUMMARY_DECIMALS = (0, 1, 2, 3, 4, 5, 6, 15)
SUMMARY_TOLERANCE = 1e-3  # relative; the summary may be of values that were rounded afterwards


def find_data_rows(
    sheet: Sheet, values: np.ndarray, text: np.ndarray, verbatim: bool
) -> np.ndarray:
    """Which rows are data: (rows,). Skipped rows that are not empty go into the sheet's notes.

    ``values`` and ``text`` are the sheet's parsed cells, of shape (rows, columns). With
    ``verbatim`` the rows are there to be filled, so a row is data unless it is plainly a note.
    """
    has_number = ~np.isnan(values).all(axis=1)
    is_data = has_number | text.any(axis=1)
    all_missing = np.flatnonzero(~is_data)
    is_data[all_missing] = _has_any_string(sheet.frame, all_missing)
    is_note = ~has_number & (text.sum(axis=1) == 1)  # one cell of text, and nothing else

    _skip(sheet, is_data, _comments(sheet, is_note), "a comment")
    _skip(sheet, is_data, _repeated_headers(sheet, text), "the header again")

    full_rows = is_data & ~is_note

    def is_footnote(row: int) -> bool:
        return is_note[row] and not _is_sparse_row(sheet, values, text, row, full_rows, verbatim)

    _skip(sheet, is_data, _footer(sheet, values, is_data, is_footnote), "a total or a note")
    return is_data


def _has_any_string(frame: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Which of the rows have a cell that was read as a string and is not blank, if only "NA"."""
    cells = frame.iloc[:, blocks.non_numeric_columns(frame)].iloc[rows].to_numpy(object)
    strings = pd.Series(cells.ravel(), dtype="string").str.strip().fillna("")
    return (strings.to_numpy() != "").reshape(cells.shape).any(axis=1)


def _row_as_written(sheet: Sheet, row: int) -> list[str]:
    return [as_written(cell) for cell in sheet.frame.iloc[row]]


def _skip(sheet: Sheet, is_data: np.ndarray, rows: list[int], reason: str) -> None:
    """Clear ``is_data`` for the rows, and tell the user about each."""
    for row in rows:
        is_data[row] = False
        first_cell = next(cell for cell in _row_as_written(sheet, row) if cell)
        line = sheet.frame.index[row]
        sheet.notes.append(f"Skipped ({reason}): {sheet.unit} {line}, {quoted(first_cell)}.")


def _comments(sheet: Sheet, is_note: np.ndarray) -> list[int]:
    rows = np.flatnonzero(is_note).tolist()
    return [row for row in rows if COMMENT.match(_row_as_written(sheet, row)[0])]


def _repeated_headers(sheet: Sheet, text: np.ndarray) -> list[int]:
    """The rows that equal the header, as they do where files were joined end to end."""
    if not sheet.names or not text.any():
        return []
    # Comparing one column first is much faster than comparing whole rows. The remainder keeps the
    # position inside the table if only a spare column has text.
    column = int(text.any(axis=0).argmax()) % sheet.width
    has_name = sheet.frame.iloc[:, column].astype("string").str.strip() == sheet.names[column]
    rows = np.flatnonzero(has_name.fillna(False)).tolist()
    return [row for row in rows if _row_as_written(sheet, row)[: sheet.width] == sheet.names]


def _footer(
    sheet: Sheet, values: np.ndarray, is_data: np.ndarray, is_footnote: Callable[[int], bool]
) -> list[int]:
    """The notes, totals and summaries at the end of the table, searched from the last row up.

    A row labelled "SD" or "All Saints" may be data. It belongs to the footer only if a row above
    it certainly does.
    """
    n_rows = len(is_data)
    footer_start = n_rows
    label_cells = sheet.frame.iloc[:, :LABEL_COLUMNS]
    for row in map(int, np.flatnonzero(is_data)[::-1]):
        labels = [as_written(cell).strip(" :") for cell in label_cells.iloc[row]]
        is_total = any(map(TOTAL_LABEL.fullmatch, labels))
        may_be_summary = any(map(SUMMARY_WORD.search, labels))
        may_be_statistic = any(map(STATISTIC_LABEL.fullmatch, labels))
        if is_total or is_footnote(row) or (may_be_summary and _is_summary(values, is_data, row)):
            footer_start = row
        elif not (may_be_summary or may_be_statistic) or n_rows - row > MAX_UNCONFIRMED_ROWS:
            break
    return [row for row in range(footer_start, n_rows) if is_data[row]]


def _is_sparse_row(
    sheet: Sheet,
    values: np.ndarray,
    text: np.ndarray,
    row: int,
    full_rows: np.ndarray,
    verbatim: bool,
) -> bool:
    """Whether a row's one cell of text is an ordinary value of its column, and so not a note."""
    column = int(text[row].argmax())
    written = _row_as_written(sheet, row)
    cell = written[column]
    words = sheet.frame.iloc[full_rows & text[:, column], column]
    distinct_words = [as_written(word) for word in words.unique()[:MAX_VALUES_COMPARED]]
    if cell.casefold() in map(str.casefold, distinct_words):
        return True
    if len(words) <= np.isfinite(values[full_rows, column]).sum():  # a column of numbers
        return False

    looks_like_the_rest = _shape(cell) in map(_shape, distinct_words)
    if not verbatim:
        holds_names = len(distinct_words) > len(words) / 2  # where a new value is to be expected
        return holds_names and looks_like_the_rest
    spells_out_gaps = sum(map(bool, written)) > 1  # as "Ann,NA,NA" does
    most_words = max(len(word.split()) for word in distinct_words)
    is_short = len(cell.split()) <= most_words + 1 and ":" not in cell
    return looks_like_the_rest or spells_out_gaps or is_short


def _shape(text: str) -> str:
    """The text's pattern of letters, digits and other signs: "AB-123" gives "a-9"."""
    return DIGITS.sub("9", LETTERS.sub("a", text))


def _is_summary(values: np.ndarray, is_data: np.ndarray, row: int) -> bool:
    """Whether most of a row's numbers are the sum, mean or median of the data above them."""
    above = pd.DataFrame(values[:row][is_data[:row]])
    if len(above) < 2:
        return False
    summaries = np.array([above.sum(), above.mean(), above.median()])  # (3, columns)
    matches = np.zeros(values.shape[1], dtype=bool)
    for decimals in SUMMARY_DECIMALS:
        is_close = np.isclose(summaries.round(decimals), values[row], SUMMARY_TOLERANCE, atol=0)
        matches |= is_close.any(axis=0)
    is_number = np.isfinite(values[row])
    return matches[is_number].sum() > is_number.sum() / 2
