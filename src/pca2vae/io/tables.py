"""Building a dataset from a table's cells: its features, row names, labels, groups and times."""

import re
from typing import NamedTuple

import numpy as np

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted, quoted_list
from pca2vae.io import blocks
from pca2vae.io.categories import encode_category
from pca2vae.io.cells import Cells
from pca2vae.io.checks import MAX_NAMES_IN_NOTE, check_and_describe
from pca2vae.io.columns import FEATURE_TYPES, ColumnType, detect_column_types
from pca2vae.io.identifiers import find_identifiers, index_columns
from pca2vae.io.missing import describe_guess, is_spelled, spellings_of
from pca2vae.io.numbers import MISSING_MARKERS, is_number, is_real_dtype, parse_truth_values
from pca2vae.io.options import ReadOptions, find_name, find_names
from pca2vae.io.rows import read_role

# Matches the names that columns get where a file has no header: "column 1", "column 2".
DEFAULT_NAME = re.compile(r"column \d+")


class Table(NamedTuple):
    """A dataset, and where it came from among a table's columns."""

    dataset: Dataset
    feature_columns: list[int]  # for each column of the dataset, its position in the table


class _ColumnUses(NamedTuple):
    """What each of a table's columns is used for. Columns are given by their positions."""

    features: list[int]
    types: dict[int, ColumnType]  # of the columns that have no role and are not ignored
    roles: dict[str, int]  # the columns of the label, the group and the time
    identifiers: list[int]  # the first of them names the rows
    ignored: list[int]


def read(cells: Cells, options: ReadOptions, model_schema: Schema | None) -> Table:
    """Build the dataset, with the columns and levels of ``model_schema`` if one is given."""
    if options.size or (model_schema and model_schema.image_shape):
        subject = "the model" if model_schema else "--size"
        raise UserError(f"this is a table, and {subject} is for images.")
    uses = _assign_columns(cells, options, model_schema)
    _note_left_out_columns(cells, uses, for_model=model_schema is not None)

    values, levels = _encode_features(cells, uses, options, model_schema)
    schema = model_schema or Schema(
        columns=tuple(cells.names[column] for column in uses.features),
        levels=tuple(levels),
        channels=1 if options.sequences else None,
    )
    dataset = Dataset(
        values,
        schema,
        _row_names(cells, uses.identifiers),
        notes=cells.sheet.notes,
        lines=cells.frame.index.to_numpy(),
        unit=cells.sheet.unit,
        texts=_original_texts(cells, uses.features, levels),
    )
    for role, column in uses.roles.items():
        read_role(dataset, role, cells, column)
    return Table(check_and_describe(dataset, options), uses.features)


def table_schema(names: tuple[str, ...] | None, width: int) -> Schema:
    """The schema of ``width`` numeric columns, which get default names if none are given."""
    return Schema(names or tuple(f"column {number}" for number in range(1, width + 1)))


def _assign_columns(cells: Cells, options: ReadOptions, model_schema: Schema | None) -> _ColumnUses:
    """Decide what each column is for. What the user or the model says comes before any guess."""
    roles = {role: find_name(name, cells.names) for role, name in options.roles.items()}
    ignored = find_names(options.ignore, cells.names)
    categorical = set(find_names(options.categorical, cells.names))

    excluded = {*ignored, *roles.values()}
    available = [column for column in range(len(cells.names)) if column not in excluded]
    types = dict.fromkeys(available, ColumnType.CATEGORY)
    types |= detect_column_types(cells, [column for column in types if column not in categorical])

    model_columns = _match_model_columns(cells, types, model_schema) if model_schema else []
    identifiers = find_identifiers(cells, sorted(types.keys() - {*model_columns, *categorical}))
    features = model_columns or [
        column for column in types if types[column] in FEATURE_TYPES and column not in identifiers
    ]
    if not features:
        raise UserError(
            "no column holds numbers or categories. If cells are split otherwise, pass --sep."
        )
    return _ColumnUses(features, types, roles, identifiers, ignored)


def _match_model_columns(cells: Cells, types: dict[int, ColumnType], schema: Schema) -> list[int]:
    """Find a model's columns by name or, where the file or the model has no names, by order."""
    model_has_names = not all(map(DEFAULT_NAME.fullmatch, schema.columns))
    if cells.sheet.names and model_has_names:
        return find_names(schema.columns, cells.names)

    # Take the widest choice of columns that is as wide as the model.
    identifiers = set(find_identifiers(cells, list(types)))
    available = [column for column in types if column not in identifiers]
    features = [column for column in available if types[column] in FEATURE_TYPES]
    numeric = [column for column in available if types[column] == ColumnType.NUMBERS]
    for candidates in (available, features, numeric):
        if len(candidates) == len(schema.columns):
            return candidates
    if set(schema.columns) <= set(cells.names):
        return find_names(schema.columns, cells.names)
    raise UserError(f"{len(available)} columns, where the model has {len(schema.columns)}.")


def _row_names(cells: Cells, identifiers: list[int]) -> np.ndarray:
    """The first identifier, all the levels of an index that has several, or the rows' numbers."""
    if not identifiers:
        return row_numbers(len(cells.values))
    columns = [column for column in index_columns(cells) if column in identifiers]
    parts = [cells.column_as_written(column) for column in columns or identifiers[:1]]
    return np.array([", ".join(row) for row in zip(*parts, strict=True)])


def _note_left_out_columns(cells: Cells, uses: _ColumnUses, for_model: bool) -> None:
    """Tell the user which columns are not features, with one note for each reason."""
    reasons = dict.fromkeys(uses.ignored, "as asked")
    for role, column in uses.roles.items():
        reasons[column] = f"the {role}"
    for column in uses.identifiers:
        reasons[column] = "the rows' names" if column == uses.identifiers[0] else "identifiers"
    for column in sorted(uses.types.keys() - {*uses.features, *uses.identifiers}):
        # A column with no name and no cells, as after a trailing separator, needs no note.
        if cells.has_name(column) or uses.types[column] != ColumnType.EMPTY:
            reasons[column] = "not in the model" if for_model else uses.types[column]

    names_by_reason: dict[str, list[str]] = {}
    for column, reason in reasons.items():
        names_by_reason.setdefault(reason, []).append(cells.names[column])
    for reason, names in names_by_reason.items():
        listed = quoted_list(names, most=MAX_NAMES_IN_NOTE)
        cells.sheet.notes.append(f"Left out ({reason}): {listed}.")


def _encode_features(
    cells: Cells, uses: _ColumnUses, options: ReadOptions, model_schema: Schema | None
) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """The values, of shape (rows, columns), and each column's levels. Numbers have no levels."""
    is_plain_numbers = not (cells.is_text.any() or ColumnType.CATEGORY in uses.types.values())
    has_model_levels = bool(model_schema and model_schema.levels)
    if uses.features == list(range(len(cells.names))) and is_plain_numbers and not has_model_levels:
        values = cells.values  # nothing is written into it, so a large table is not copied
    else:
        values = cells.values[:, uses.features]

    with_text = cells.columns_with_text()
    levels: list[tuple[str, ...]] = []
    for position, column in enumerate(uses.features):
        if model_schema:
            model_levels = model_schema.levels[position] if model_schema.levels else ()
            is_category = bool(model_levels)
        else:
            model_levels = ()
            is_category = uses.types[column] == ColumnType.CATEGORY
        if is_category:
            column_levels, values[:, position] = _encode_levels(
                cells, column, options, model_levels
            )
            levels.append(column_levels)
            continue
        if column in with_text:
            if not model_schema:
                raise _not_a_number_error(cells, column)
            values[:, position] = _truths_as_numbers(cells, column)
        levels.append(())
    return values, levels


def _encode_levels(
    cells: Cells, column: int, options: ReadOptions, model_levels: tuple[str, ...]
) -> tuple[tuple[str, ...], np.ndarray]:
    """A category's levels and values. Cells that are not levels are named in a note."""
    written = cells.frame.iloc[:, column]
    is_missing = cells.is_missing(column)
    if options.na_values is None and model_levels:
        # The training data has settled whether a word such as "NA" is a level.
        lower_levels = set(map(str.casefold, model_levels))
        known = {word for word in spellings_of(written) if word.casefold() in lower_levels}
        is_missing &= ~is_spelled(written, known)
    else:
        known = set()
    for spelling, is_level in cells.guesses.get(column, {}).items():
        if spelling not in known:
            cells.sheet.notes.append(describe_guess(cells.names[column], spelling, is_level))

    category = encode_category(written, model_levels, is_missing)
    if category.unknown:
        reason = "new to the model" if model_levels else "too rare"
        cells.sheet.notes.append(
            f"Taken as missing in {quoted(cells.names[column])} ({reason}): "
            f"{quoted_list(category.unknown)}."
        )
    return category.levels, category.values


def _truths_as_numbers(cells: Cells, column: int) -> np.ndarray:
    """A column of true and false as the 1 and 0 that a model knows it by: (rows,)."""
    written = cells.frame.iloc[:, column]
    spellings = spellings_of(written[~cells.is_missing(column)])
    truths = parse_truth_values(spellings)
    if len(truths) < len(spellings):
        raise _not_a_number_error(cells, column)
    values = np.full(len(written), np.nan)
    for spelling, truth in truths.items():
        values[is_spelled(written, {spelling})] = truth
    cells.sheet.notes.append(
        f"Taken as 1 for true and 0 for false in {quoted(cells.names[column])}: "
        f"{quoted_list(spellings)}."
    )
    return values


def _not_a_number_error(cells: Cells, column: int) -> UserError:
    line, cell = cells.first_text(column)
    unit = cells.sheet.unit
    if is_number(cell):
        advice = "Its decimal mark is not that of the other cells: correct it, or pass --decimal."
    elif cell.casefold() in MISSING_MARKERS:
        advice = "If it means a missing value, add it to --na-values."
    elif not cells.has_name(column):
        advice = f"Correct it or, if that {unit} is the header, pass --header {line}."
    else:
        advice = (
            "Correct it, name the column with --categorical or --ignore or, if it means a missing "
            "value, name it with --na-values."
        )
    return UserError(
        f"column {quoted(cells.names[column])} has {quoted(cell)} at {unit} {line}, which is not a "
        f"number. {advice}"
    )


def _original_texts(
    cells: Cells, features: list[int], levels: list[tuple[str, ...]]
) -> dict[int, np.ndarray]:
    """The cells of the columns whose values do not show what was written, such as "5%"."""
    dtypes = cells.frame.dtypes.tolist()
    columns = {
        position: column
        for position, column in enumerate(features)
        if levels[position] or not is_real_dtype(dtypes[column])
    }
    texts = blocks.columns_as_objects(cells.frame, list(columns.values()))
    return dict(zip(columns, texts, strict=True))
