"""Turning a table's feature columns into numbers, and saying which cells could not be."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, counted, quoted, quoted_list
from pca2vae.io import categories
from pca2vae.io.cells import MISSING_MARKERS, is_number, parse_truth_values, short_list
from pca2vae.io.columns import is_recurring_id
from pca2vae.io.options import ReadOptions
from pca2vae.io.sheet import DASH, FORMATTED, HIDDEN, MARKER, TEXT, Sheet

# Beside one value that is no mere mark, so many blanks mean "not ticked", and fewer are gaps.
MIN_SHARE_NOT_TICKED = 0.25
TICKS = {"x", "✓", "✔", "√"}  # people mix these


class Guess(NamedTuple):
    """How an ambiguous word such as "NA" was read in a column."""

    column: int
    word: str
    is_level: bool


def restore_levels(
    sheet: Sheet, options: ReadOptions, categorical: Collection[int] = ()
) -> list[Guess]:
    """Mark as text the cells such as "None" that look missing, but are levels of a category."""
    if options.na_values is not None:  # the user has said what is missing
        return []
    is_marker = (sheet.kinds == MARKER) | (sheet.kinds == DASH)
    is_wordy = (sheet.kinds == TEXT).any(axis=0) & ~sheet.is_numeric
    is_wordy[list(categorical)] = True

    @cache
    def sure_gaps() -> set[str]:
        """The spellings among numbers, and the empty cell if it occurs beside others."""
        is_missing = sheet.kinds > TEXT
        gaps = set()
        for column in np.flatnonzero(is_missing.any(axis=0) & ~is_missing.all(axis=0)).tolist():
            spellings = set(sheet.column(column, is_missing[:, column]))
            gaps |= spellings & {""} if is_wordy[column] else spellings
        return gaps

    guesses = []
    for column in np.flatnonzero(is_wordy & is_marker.any(axis=0)).tolist():
        cells = sheet.column(column)
        values = set(cells[sheet.kinds[:, column] <= TEXT])
        for marker in pd.unique(cells[is_marker[:, column]]):
            is_level = categories.is_level(marker, values, sure_gaps())
            if is_level:
                sheet.kinds[cells == marker, column] = TEXT
            if marker.casefold() in categories.AMBIGUOUS_WORDS:
                guesses.append(Guess(column, marker, is_level))
    return guesses


def tell_guesses(dataset: Dataset, guesses: list[Guess], names: dict[int, str]) -> None:
    """Say how ambiguous words were read in the named columns, and how to change that."""
    places = defaultdict(list)
    for column, word, is_level in guesses:
        if column in names:
            places[is_level].append(f"in {quoted(names[column])}: {quoted(word)}")
    if places[True]:
        advice = "If it means a missing one, name it with --na-values."
        dataset.notes.append(f"Taken as a value {short_list(places[True])}. {advice}")
    if places[False]:
        advice = 'If it is a value, name what is missing with --na-values, or pass --na-values "".'
        dataset.warn(f"Taken as missing {short_list(places[False])}. {advice}")


def encode_features(
    sheet: Sheet, names: dict[int, str], categorical: Collection[int], like: Schema | None
) -> Dataset:
    """The dataset of the columns in ``names``. A model's schema overrules ``categorical``."""
    columns = list(names)
    chosen = slice(None) if columns == list(range(sheet.kinds.shape[1])) else columns
    values = sheet.numbers[:, chosen]
    kinds = sheet.kinds[:, chosen]
    levels: list[tuple[str, ...]] = list(like.levels if like else ()) or [()] * len(columns)
    has_words = ((kinds == TEXT) | (kinds == DASH)).any(axis=0)
    is_formatted = (kinds == FORMATTED).any(axis=0)
    has_ones = (np.fmax.reduce(values) == 1) & bool(sheet.names)
    if categorical or any(levels) or has_words.any() or has_ones.any():
        values = values.copy(order="F")  # a large table of plain numbers needs no copy
    rows = row_numbers(len(values))
    dataset = Dataset(values, Schema(), rows, lines=sheet.lines, unit=sheet.unit)

    is_unknown = np.zeros(values.shape, bool)
    unknown_cells = []
    for feature, (column, name) in enumerate(names.items()):
        if like:
            is_category = bool(levels[feature])
            has_ticks = "" in levels[feature]
        else:
            is_category = column in categorical
            has_ticks = (is_category or has_ones[feature]) and _is_ticked(sheet, column)
        if is_category or has_ticks:
            cells, is_missing = _cells_of_category(sheet, column, levels[feature], has_ticks)
            category = categories.encode_category(cells, is_missing, levels[feature])
            levels[feature] = category.levels
            values[:, feature] = category.values
            dataset.texts[feature] = cells
            if category.unknown:
                is_unknown[:, feature] = np.isnan(category.values) & ~is_missing
                unknown_cells.append(f"{quoted_list(category.unknown)} in {quoted(name)}")
        elif has_words[feature]:
            values[:, feature] = _truths_as_numbers(dataset, sheet, column, name, like)
        elif is_formatted[feature]:
            dataset.texts[feature] = sheet.column(column)
    dataset.schema = like or Schema(tuple(names.values()), levels=tuple(levels))

    if unknown_cells:
        dataset.is_unknown = is_unknown
        reason = "new to the model" if like else "too rare"
        n_cells = counted(is_unknown.sum(), "cell")
        dataset.warn(f"Taken as missing ({reason}), {n_cells}: {short_list(unknown_cells)}.")
    _hide_blanks_that_stay(dataset, sheet, columns)
    return dataset


def _hide_blanks_that_stay(dataset: Dataset, sheet: Sheet, columns: list[int]) -> None:
    """No id is made up. Nor is a tick, which an older model has as a level without the blank."""
    schema = dataset.schema
    hidden = []  # the name of the column of each such cell
    for feature in np.flatnonzero(np.isnan(dataset.values).any(axis=0)).tolist():
        column, name = columns[feature], schema.columns[feature]
        has_one_level = schema.levels and len(schema.levels[feature]) == 1
        if is_recurring_id(sheet, column, name) or (has_one_level and _is_ticked(sheet, column)):
            sheet.kinds[sheet.kinds[:, column] > TEXT, column] = HIDDEN
        hidden += [name] * np.count_nonzero(sheet.kinds[:, column] == HIDDEN)
    if hidden:
        dataset.warn(
            f"Taken as missing but never filled, {counted(len(hidden), 'cell')} in "
            f"{quoted_list([*dict.fromkeys(hidden)])}: ids, errors, formulas without a stored "
            "result, or blanks under a merged cell."
        )


def _is_ticked(sheet: Sheet, column: int) -> bool:
    """Whether a column holds one mark, such as "x", so that its blanks mean "not ticked"."""
    is_blank = sheet.kinds[:, column] > TEXT
    marks = {cell.casefold() for cell in set(sheet.column(column, ~is_blank))}
    if marks & TICKS:
        marks = (marks - TICKS - {"na"}) | {"x"}
    if len(marks) != 1 or not is_blank.any() or (~is_blank).sum() < 2:
        return False
    [mark] = marks
    is_true = parse_truth_values([mark]).get(mark) == 1
    are_many_blank = is_blank.mean() >= MIN_SHARE_NOT_TICKED
    if is_number(mark):
        return is_true and are_many_blank
    return is_true or len(mark) == 1 or are_many_blank


def _cells_of_category(
    sheet: Sheet, column: int, levels: tuple[str, ...], has_ticks: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A category's cells, and which of them are missing. Among ticks, a blank is a level."""
    cells = sheet.column(column)
    is_missing = sheet.kinds[:, column] > TEXT
    if has_ticks:
        return np.where(is_missing, "", cells), sheet.kinds[:, column] == HIDDEN
    # The training data has settled whether a word such as "NA" is a level.
    known = set(map(str.casefold, levels)) & MISSING_MARKERS
    if known:
        is_missing &= ~pd.Series(cells).str.casefold().isin(known).to_numpy()
    return cells, is_missing


def _truths_as_numbers(
    dataset: Dataset, sheet: Sheet, column: int, name: str, like: Schema | None
) -> np.ndarray:
    """True and false as the 1 and 0 that a model knows them by. Any other word is an error."""
    cells = sheet.column(column)
    kinds = sheet.kinds[:, column]
    spellings = pd.unique(cells[(kinds <= TEXT) | (kinds == DASH)]).tolist()
    truths = parse_truth_values(spellings)
    if like and len(truths) == len(spellings):
        listed = quoted_list(spellings)
        dataset.notes.append(f"Taken as 1 for true and 0 for false in {quoted(name)}: {listed}.")
        return np.array([truths.get(cell, np.nan) for cell in cells])

    row = int(np.argmax((kinds == TEXT) | (kinds == DASH)))
    if kinds[row] == DASH:
        advice = 'If it means 0, pass --na-values "". If it is missing, pass --na-values=-.'
    elif is_number(cells[row]):
        advice = "Its decimal mark is not that of the other cells: correct it, or pass --decimal."
    elif cells[row].casefold() in MISSING_MARKERS:
        advice = "If it means a missing value, add it to --na-values."
    elif not (sheet.names and sheet.names[column]):
        advice = (
            f"Correct it or, if that {sheet.unit} is the header, pass --header {sheet.lines[row]}."
        )
    else:
        advice = (
            "Correct it, name the column with --categorical or --ignore or, if it means a missing "
            "value, name it with --na-values."
        )
    raise UserError(
        f"column {quoted(name)} has {quoted(cells[row])} at {sheet.place(row)}, which is not a "
        f"number. {advice}"
    )
