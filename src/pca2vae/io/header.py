"""Finding where a table begins: below its title, and below its header if it has one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pca2vae.errors import UserError
from pca2vae.io.numbers import as_written, either, is_number

Row = tuple[int, list[Any]]  # a line's number, and its cells

LOOKED_AT = 100  # rows
WIDEST = 200  # columns


def read(
    rows: Sequence[Row], told: int | str | None, unit: str, notes: list[str]
) -> tuple[list[str] | None, list[Row]]:
    """The names in the first ``rows`` of a file, if any, and those of them that are data."""
    rows = [row for row in rows if any(map(as_written, row[1]))]
    at, start = _locate(rows, told, unit) if rows else (None, 0)
    if not (data := rows[start:]):
        raise UserError("there are no rows of data.")
    notes.append("No header." if at is None else f"The header is {unit} {rows[at][0]}.")
    if skipped := [line for place, (line, _) in enumerate(rows[:start]) if place != at]:
        notes.append(f"Passed over, as no data: {unit} {', '.join(map(str, skipped))}.")
    if at is None:
        return None, data
    names, width = [as_written(cell) for cell in rows[at][1]], usual_width(data)
    if names[0] == "#" and len(names) == width + 1:  # NumPy's savetxt, with spaces
        del names[0]
    elif len(names) == width - 1 and all(as_written(cells[-1]) for _, cells in data[:2]):
        names.insert(0, "")  # R's write.table gives the rows' names no heading
    names[0] = re.sub(r"^# (?!of )", "", names[0])
    return names, data


def usual_width(rows: Sequence[Row]) -> int:
    return Counter(len(cells) for _, cells in rows).most_common(1)[0][0]


def _locate(rows: Sequence[Row], told: int | str | None, unit: str) -> tuple[int | None, int]:
    """The places in ``rows``, none of them empty, of the header and of the first row of data."""
    if told == "none":
        return None, 0
    if told is not None:
        place = next((at for at, (line, _) in enumerate(rows) if line == told), None)
        if place is None:
            raise UserError(f"--header {told}: that {unit} is empty, or past the end.")
        return place, _below(rows, place)

    rows = rows[:LOOKED_AT]
    width = min(WIDEST, max(len(cells) for _, cells in rows))
    grid = [(cells + [""] * width)[:width] for _, cells in rows]
    parsed = np.array([list(map(either, cells)) for cells in grid], dtype=object)
    text, values = np.equal(parsed, np.array(None)), parsed.astype(float)
    number = ~np.isnan(values)
    filled = (number | text).sum(axis=1)
    # The table's own rows are the wide ones, and the later of those are surely data.
    full = filled[number.any(axis=1)].max(initial=0)
    wide: list[int] = np.flatnonzero(2 * filled > full).tolist()
    later = wide[len(wide) // 2 :]
    numeric = number[later].sum(axis=0) > text[later].sum(axis=0)
    if not numeric.any():  # words alone: a name does not recur in its own column, as a level does
        top = int(np.argmax(2 * filled > filled.max()))
        recurs = [own[0] in own[1:] for own in zip(*grid[top:], strict=True) if own[0]]
        return (None, top) if np.mean(recurs) > 0.5 else (top, top + 1)
    numbers, words = number[:, numeric].sum(axis=1), text[:, numeric].sum(axis=1)
    first = int(np.argmax(2 * numbers > min(numeric.sum(), numbers.max())))

    # A title fills few cells. A header fills most, and has words where the data has numbers.
    wordy = [at for at in wide if at < first and 2 * words[at] >= numeric.sum() and words[at]]
    if wordy:
        header = wordy[-1]
        # A whole row of words right above holds the names, and this one their units. A title
        # does not fit the table, and the name of a group of columns is repeated or left empty.
        adjacent = header - 1 in wordy and rows[header - 1][0] == rows[header][0] - 1
        if adjacent and max(3, filled[header]) <= len(set(grid[header - 1]) - {""}) <= full:
            header -= 1
        return header, _below(rows, header)

    start = int(np.argmax(number[:, numeric].any(axis=1) & (2 * filled > full)))
    while start and not text[start - 1].any():
        start -= 1  # rows with most values missing
    top, others = values[start, number[start]], values[start + 1 :, number[start]]
    counting = len(top) > 1 and np.array_equal(top, np.arange(len(top)))  # pandas' 0, 1, 2
    if counting and (len(top) > 3 or (others % 1 > 0).any() or not as_written(grid[start][0])):
        return start, start + 1
    if _unlike_data(top, others):
        raise UserError(
            f"{unit} {rows[start][0]} holds numbers unlike those below it, which may be names "
            f"(years, say) or data. Pass --header {rows[start][0]} or --header none."
        )
    return None, start


def _below(rows: Sequence[Row], header: int) -> int:
    """Where the data starts: after any rows of words alone, such as units."""
    start = header + 1
    while start < len(rows) and not any(map(is_number, rows[start][1])):
        # A named row whose numbers are all missing is still data: it has no words over numbers.
        pairs = (zip(rows[start][1], cells, strict=False) for _, cells in rows[start:][:10])
        worded = any(either(word) is None and is_number(n) for pair in pairs for word, n in pair)
        if not worded and any(as_written(cell).strip("-") for cell in rows[start][1]):
            break
        start += 1
    return start


def _unlike_data(top: np.ndarray, others: np.ndarray) -> bool:
    """Whether a first row could be years, wavelengths or other numbers that name columns."""
    if len(top) < 2 or not len(others) or len(set(top)) < len(top) or np.isinf(top).any():
        return False
    rows = np.vstack([top, others])
    with np.errstate(invalid="ignore"):
        steps, whole = np.diff(rows), (rows % 1 == 0).all(axis=1)
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        far = np.abs(top - (low + high) / 2) > (3 if len(others) > 3 else 100) * (high - low)
    ordered = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    even = np.isclose(steps, steps[:, :1], rtol=0.02).all(axis=1) & (len(top) > 2)
    years = whole & ((rows >= 1800) & (rows <= 2100)).all(axis=1)
    signs = np.stack([even, years, whole & (len(top) > 3)]) & ordered
    alone = (signs[:, 0] & (signs[:, 1:].mean(axis=1) < 0.2)).any()
    return alone or (len(others) > 1 and far.mean() >= 0.75)
