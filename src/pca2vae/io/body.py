"""The body of a table: its rows of data, without its title, header, notes and totals."""

from collections.abc import Collection
from statistics import mode

import numpy as np

from pca2vae.errors import UserError, counted, quoted
from pca2vae.io.cells import short_list
from pca2vae.io.header import split_header
from pca2vae.io.options import ReadOptions
from pca2vae.io.rows import find_notes
from pca2vae.io.sheet import EMPTY, Sheet
from pca2vae.io.totals import find_totals


def find_body(
    sheet: Sheet, options: ReadOptions, levels: Collection[str]
) -> tuple[Sheet, list[str], list[str]]:
    """The rows of data, the note on the header, and one on each kind of row that was skipped.

    ``levels`` are the words that a model knows as values.
    """
    header_notes = []
    skipped_notes = []
    if options.transpose:
        sheet = sheet.transposed()
    if sheet.frame is None:  # a DataFrame has its names, and no title
        whole = sheet
        header, sheet = split_header(whole, options)
        header_notes = ["No header." if header is None else f"The header is {whole.place(header)}."]
        start = len(whole.rows) - len(sheet.rows) if header is None else header
        title = np.flatnonzero(whole.is_filled[:start].any(axis=1)).tolist()
        skipped_notes += _describe_skipped(whole, {"above the table": title})

    is_data = np.ones(len(sheet.rows), bool)
    if len(sheet.rows) > 0 and not options.every_row:
        skipped = _find_skipped_rows(sheet, options, levels)
        skipped_notes += _describe_skipped(sheet, skipped)
        is_data[[row for rows in skipped.values() for row in rows]] = False
    if not is_data.any():
        raise UserError("there are no rows of data. If cells are split otherwise, pass --sep.")
    return _without_spare_columns(sheet.take(np.flatnonzero(is_data))), header_notes, skipped_notes


def _find_skipped_rows(
    sheet: Sheet, options: ReadOptions, levels: Collection[str]
) -> dict[str, list[int]]:
    """The rows that are not data, by the reason. What the user says comes before any guess."""
    if sheet.n_index_columns == 1 and sheet.names and not sheet.names[0] and sheet.is_numeric[0]:
        # pandas numbers every row, even an empty one, so its index is no evidence.
        sheet = sheet.take_columns(slice(1, None))
    is_empty = ~sheet.is_filled.any(axis=1)
    is_unwanted = np.isin(sheet.lines, options.skip) & ~is_empty
    is_kept = np.isin(sheet.lines, options.keep)
    is_data = ~is_empty & ~is_unwanted
    skipped = find_notes(sheet, is_data, levels)
    is_data[[row for rows in skipped.values() for row in rows if not is_kept[row]]] = False
    skipped["totals"] = totals = find_totals(sheet, is_data, is_kept)
    if totals and not sheet.is_number[totals[-1] + 1 :].any():  # no record follows the last total
        below = totals[-1] + 1 + np.flatnonzero(is_data[totals[-1] + 1 :])
        skipped["not data"] = sorted([*skipped.get("not data", []), *below.tolist()])
    skipped["as asked"] = np.flatnonzero(is_unwanted).tolist()
    skipped["empty"] = np.flatnonzero(is_empty).tolist()
    return {reason: [row for row in rows if not is_kept[row]] for reason, rows in skipped.items()}


def _describe_skipped(sheet: Sheet, skipped: dict[str, list[int]]) -> list[str]:
    def describe(row: int) -> str:
        first = int(np.argmax(sheet.kinds[row] < EMPTY))
        cell = sheet.column(first, [row])[0]
        return f"{sheet.place(row)}, {quoted(cell)}" if cell else sheet.place(row)

    return [
        f"Skipped {counted(len(rows), sheet.unit)} ({reason}): {short_list(rows, describe)}."
        for reason, rows in skipped.items()
        if rows
    ]


def _without_spare_columns(sheet: Sheet) -> Sheet:
    """Drop the columns that only a title or a note reached. Refuse a row that does not fit."""
    if sheet.widths is None:
        return sheet
    width = len(sheet.names) if sheet.names else mode(sheet.widths[sheet.rows].tolist())
    if sheet.separator == " ":  # a run of spaces hides an empty cell, and moves those behind it
        n_used = np.flatnonzero(sheet.is_filled[:, :width].any(axis=0)).max(initial=0) + 1
        is_short = sheet.widths[sheet.rows] < n_used
        if is_short.any():
            raise UserError(
                f"{sheet.place(int(is_short.argmax()))} lacks a cell, and spaces do not show "
                "which. Write NA for a missing value, or save the file with commas."
            )
    is_extra = sheet.kinds[:, width:] < EMPTY
    if is_extra.any():
        row = int(is_extra.any(axis=1).argmax())
        raise UserError(
            f"{sheet.place(row)} has {sheet.widths[sheet.rows[row]]} cells, more than the table "
            "has columns. Quote cells that hold the separator, or pass --sep or --header."
        )
    return sheet.take_columns(slice(width))
