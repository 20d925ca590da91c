"""A table's cells as features, labels and names."""

import re

import numpy as np

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted, quoted_list
from pca2vae.io import columns
from pca2vae.io.cells import Cells
from pca2vae.io.columns import CATEGORY, NUMBERS
from pca2vae.io.numbers import as_written, is_number
from pca2vae.io.options import NO_LABEL, ReadOptions, find

UNNAMED = re.compile(r"column \d+")
LARGEST = 1e150  # its square must still be a float64


def read(cells: Cells, options: ReadOptions, like: Schema | None) -> tuple[Dataset, list[int]]:
    """The data, and where each of its columns stands among the cells."""
    if options.size or (like and like.image_shape):
        raise UserError(f"this is a table, and {'the model' if like else '--size'} is for images.")
    names, notes = cells.names, cells.sheet.notes
    roles = {role: find([name], names)[0] for role, name in options.roles.items()}
    kinds = dict.fromkeys(find(options.ignore, names), "as asked")
    kinds |= {at: f"the {role}" for role, at in roles.items()}
    marked = [at for at in find(options.categorical, names) if at not in kinds]
    free = [at for at in range(len(names)) if at not in kinds]
    found = {at: CATEGORY if at in marked else columns.kind(cells, at) for at in free}
    used = _matched(cells, found, like) if like else []
    naming = list(columns.naming(cells, sorted(set(free) - {*used, *marked})))
    kinds |= {at: "identifiers" if at != naming[0] else "the rows' names" for at in naming}
    used = used or [at for at in free if at not in kinds and found[at] in (NUMBERS, CATEGORY)]
    if not used:
        raise UserError(
            "no column holds numbers or categories. If cells are split otherwise, pass --sep."
        )
    for at in sorted(set(free) - {*used, *kinds}):
        if cells.named(at) or found[at] != "empty":
            kinds[at] = "not in the model" if like else found[at]
    for reason in dict.fromkeys(kinds.values()):
        those = [names[at] for at, why in kinds.items() if why == reason]
        notes.append(f"Left out ({reason}): {quoted_list(those, most=30)}.")

    values = cells.values if used == list(range(len(names))) else cells.values[:, used]
    levels: list[tuple[str, ...]] = [()] * len(used)
    for place, at in enumerate(used):
        known = like.levels[place] if like and like.levels else None
        if known or (not like and found[at] == CATEGORY):
            levels[place], values[:, place], others = columns.category(cells, at, known)
            if others:
                why = "new to the model" if like else "too rare"
                notes.append(
                    f"Taken as gaps in {quoted(names[at])} ({why}): {quoted_list(others)}."
                )
        elif cells.text[:, at].any():
            raise _not_a_number(cells, at)
    own, channels = tuple(names[at] for at in used), 1 if options.sequences else None
    schema = like or Schema(own, levels=tuple(levels), channels=channels)
    row_names = cells.written(naming[0]) if naming else row_numbers(len(values))
    dataset = Dataset(values, schema, row_names, notes=notes, unit=cells.sheet.unit)
    dataset.lines = cells.frame.index.to_numpy()
    kinds_read = cells.frame.dtypes.tolist()
    worded = (p for p, at in enumerate(used) if levels[p] or kinds_read[at].kind not in "iuf")
    dataset.texts = {place: cells.frame.iloc[:, used[place]].to_numpy(object) for place in worded}
    if "label" in roles:
        dataset.labels = np.array([text or NO_LABEL for text in cells.written(roles["label"])])
    dataset.groups = cells.written(roles["group"]) if "group" in roles else None
    dataset.times = columns.times(cells, roles["time"]) if "time" in roles else None
    return settle_gaps(dataset, options), used


def _matched(cells: Cells, found: dict[int, str], like: Schema) -> list[int]:
    """A model's columns: by name or, where the file or the model has no names, by their order."""
    if cells.sheet.names and not all(map(UNNAMED.fullmatch, like.columns)):
        return find(like.columns, cells.names)
    naming = set(columns.naming(cells, list(found)))
    usable = [at for at in found if at not in naming]
    numbers = [at for at in usable if found[at] == NUMBERS]
    for candidates in (usable, [at for at in usable if found[at] in (NUMBERS, CATEGORY)], numbers):
        if len(candidates) == len(like.columns):
            return candidates
    if set(like.columns) <= set(cells.names):
        return find(like.columns, cells.names)
    raise UserError(f"{len(usable)} columns, where the model has {len(like.columns)}.")


def table_schema(names: tuple[str, ...] | None, width: int) -> Schema:
    return Schema(names or tuple(f"column {n}" for n in range(1, width + 1)))


def settle_gaps(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Refuse infinities, count the gaps, and drop or fill them if that is asked for."""
    values, schema = dataset.values, dataset.schema
    limit = min(LARGEST, float(np.finfo(values.dtype).max))
    with np.errstate(all="ignore"):
        plain = np.linalg.norm(values) < limit  # one fast pass clears the usual table
    if not plain and (huge := (values > limit) | (values < -limit)).any():
        row, at = np.argwhere(huge)[0]
        name = f"column {quoted(schema.columns[at])}" if schema.columns else f"pixel {at + 1}"
        place = dataset.place(row)
        raise UserError(f"{name} is infinite or beyond {LARGEST:g} at {place}. Mend or empty it.")
    dataset.impute_mean = options.missing == "mean" or not schema.columns
    if not plain and (gaps := np.isnan(values)).any():
        whole = ~gaps.any(axis=1)
        if options.missing != "drop":
            taken = (
                "given the training mean" if dataset.impute_mean else "which models take as hidden"
            )
            dataset.notes.append(f"Gaps, {taken}: {gaps.sum():,} cells in {(~whole).sum():,} rows.")
        elif not whole.any():
            raise UserError("every row has a gap. Leave out --missing drop, or pass --ignore.")
        else:
            dataset.notes.append(f"Rows dropped for gaps: {(~whole).sum():,}.")
            dataset = dataset.take(whole)
    if schema.columns:
        shape = f"{len(dataset.values):,} rows and {len(schema.columns):,} columns"
        dataset.notes.insert(0, f"Read {shape}: {quoted_list(schema.columns, most=30)}.")
    if worded := [name for name, own in zip(schema.columns, schema.levels, strict=False) if own]:
        dataset.notes.insert(1, f"Categories: {quoted_list(worded, most=30)}.")
    return dataset


def _not_a_number(cells: Cells, at: int) -> UserError:
    row, unit = cells.text[:, at].argmax(), cells.sheet.unit
    line, cell = cells.frame.index[row], as_written(cells.frame.iat[row, at])
    remedy = "Mend it, or name the column with --categorical or --ignore."
    if is_number(cell):
        remedy = "Its decimal mark is not that of the other cells: mend it, or pass --decimal."
    elif not cells.named(at):
        remedy = f"Mend it or, if that {unit} is the header, pass --header {line}."
    return UserError(
        f"column {quoted(cells.names[at])} has {quoted(cell)} at {unit} {line}, which is not a "
        f"number. {remedy}"
    )
