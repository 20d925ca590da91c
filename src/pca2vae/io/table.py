"""The one reading of a table: which rows are data, which columns are features, which cells gaps."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted_list
from pca2vae.io.columns import (
    FEATURE_TYPES,
    ColumnType,
    find_identifiers,
    find_types,
    spread_group_labels,
)
from pca2vae.io.delimited import TextFile
from pca2vae.io.features import encode_features, restore_levels, tell_guesses
from pca2vae.io.frames import Frame
from pca2vae.io.options import ReadOptions, are_unnamed, find_name, find_names
from pca2vae.io.roles import read_role, row_names
from pca2vae.io.rows import find_body
from pca2vae.io.sheet import HIDDEN, MARKER, Sheet
from pca2vae.io.workbook import Workbook

MAX_NAMES_IN_NOTE = 30  # a few lines of a terminal

Source = TextFile | Workbook | Frame


@dataclass(frozen=True)
class Table:
    """A dataset, and where each of its cells came from."""

    dataset: Dataset
    source: Source
    sheet: Sheet  # the dataset's rows, with all columns. ``sheet.rows`` are their positions
    columns: list[int]  # for each column of the dataset, its position in the sheet

    @cached_property
    def is_gap(self) -> np.ndarray:
        """The cells that may be filled, which are empty or marked as missing: (rows, columns).

        Not every NaN of the dataset is one: it may be an unknown level, a formula or an id.
        """
        kinds = self.sheet.kinds[:, self.columns]
        return (kinds >= MARKER) & (kinds != HIDDEN) & np.isnan(self.dataset.values)


def read_table(source: Source, options: ReadOptions, like: Schema | None) -> Table:
    """Read a source. ``like`` is a model's schema, whose columns and levels the dataset gets."""
    if options.size or (like and like.image_shape):
        raise UserError(f"this is a table, and {'the model' if like else '--size'} is for images.")
    known_levels = {level for levels in like.levels for level in levels} if like else set()
    sheet, header_notes, warnings = find_body(source.read(options), options, known_levels)
    names = _distinct_names(sheet.names or [""] * sheet.kinds.shape[1])

    if spread := [] if options.every_row else spread_group_labels(sheet):
        listed = quoted_list([names[column] for column in spread])
        warnings.append(
            f"Taken as the label above them: the blanks in {listed}. If they are gaps, write NA."
        )

    # What the user or the model says about a column comes before any guess.
    roles = {role: find_name(name, names) for role, name in options.roles.items()}
    excluded = dict.fromkeys(find_names(options.ignore, names), "as asked")
    excluded |= {column: f"the {role}" for role, column in roles.items()}
    declared = set(find_names(options.categorical, names)) - excluded.keys()
    guesses = restore_levels(sheet, options, declared)
    types = find_types(sheet, names, [c for c in range(len(names)) if c not in excluded])
    types |= dict.fromkeys(declared, ColumnType.CATEGORY)
    features = _match_model_columns(sheet, names, types, like) if like else []
    identifiers = find_identifiers(sheet, sorted(types.keys() - {*features, *declared}))
    if not like:
        features = [c for c in types if types[c] in FEATURE_TYPES and c not in identifiers]
    if not features:
        raise UserError(
            "no column holds numbers or categories. If cells are split otherwise, pass --sep."
        )

    categorical = {column for column in features if types.get(column) == ColumnType.CATEGORY}
    dataset = encode_features(sheet, {c: names[c] for c in features}, categorical, like)
    if options.sequences and not like:
        dataset.schema = replace(dataset.schema, channels=1)
    dataset.names = row_names(sheet, identifiers)
    for role, column in roles.items():
        read_role(dataset, role, sheet, column, names[column])

    dataset.notes[:0] = header_notes + warnings
    dataset.warnings[:0] = warnings
    unused = {column: types[column] for column in sorted(types.keys() - {*features})}
    _tell_left_out(dataset, sheet, names, excluded, identifiers, unused, like is not None)
    new_guesses = [guess for guess in guesses if guess.word not in known_levels]
    tell_guesses(dataset, new_guesses, {c: names[c] for c in [*features, *roles.values()]})
    return Table(dataset, source, sheet, features)


def _distinct_names(names: list[str]) -> list[str]:
    """Name the unnamed columns, and number the repeats: a, "", a gives a, column 2, a (2)."""
    names = [name or f"column {number}" for number, name in enumerate(names, start=1)]
    taken = set(names)
    distinct: dict[str, None] = {}
    for name in names:
        new_name = name
        number = 1
        while new_name in distinct or (number > 1 and new_name in taken):
            number += 1
            new_name = f"{name} ({number})"
        distinct[new_name] = None
    return list(distinct)


def _match_model_columns(
    sheet: Sheet, names: list[str], types: dict[int, ColumnType], schema: Schema
) -> list[int]:
    """Find a model's columns by name or, where the table or the model has no names, by order."""
    if sheet.names and not are_unnamed(schema.columns):
        return find_names(schema.columns, names)
    # Of these ways to choose columns, the first that gives the model's number of them is taken.
    identifiers = set(find_identifiers(sheet, list(types)))
    available = [column for column in types if column not in identifiers]
    features = [column for column in available if types[column] in FEATURE_TYPES]
    numeric = [column for column in available if types[column] == ColumnType.NUMBERS]
    has_all_numbers = set(schema.columns) <= set(names)  # such as "column 3"
    by_number = find_names(schema.columns, names) if has_all_numbers else []
    # The model may have been fitted to a column that now counts as an identifier.
    all_numeric = [column for column in types if types[column] == ColumnType.NUMBERS]
    choices = [available, features, numeric, by_number, list(types), all_numeric]
    if sheet.frame is not None and ColumnType.EMPTY in types.values():
        choices.insert(1, by_number)  # in an array, an empty column is still in its place
    for columns in choices:
        if len(columns) == len(schema.columns):
            return columns
    raise UserError(f"{len(available)} columns, where the model has {len(schema.columns)}.")


def _tell_left_out(
    dataset: Dataset,
    sheet: Sheet,
    names: list[str],
    excluded: dict[int, str],
    identifiers: list[int],
    unused: dict[int, ColumnType],
    for_model: bool,
) -> None:
    """One note for each reason. It is a warning if the reader chose to leave those columns out."""
    reasons = excluded | dict.fromkeys(identifiers, "identifiers")
    reasons |= dict.fromkeys(identifiers[:1], "the rows' names")
    for column, column_type in unused.items():
        # A column with no name and no cells, as after a trailing separator, needs no note.
        if column_type != ColumnType.EMPTY or (sheet.names and sheet.names[column]):
            reasons.setdefault(column, "not in the model" if for_model else column_type)
    columns_by_reason = defaultdict(list)
    for column, reason in reasons.items():
        columns_by_reason[reason].append(column)
    for reason, columns in columns_by_reason.items():
        is_expected = for_model or columns[0] in excluded or columns[-1] < sheet.n_index_columns
        tell = dataset.notes.append if is_expected else dataset.warn
        tell(f"Left out ({reason}): {quoted_list([names[c] for c in columns], MAX_NAMES_IN_NOTE)}.")
