"""Finding where a table begins: below its title, and below its header if it has one."""

from collections.abc import Sequence

import numpy as np

from pca2vae.data.readers.numbers import is_number, is_text, parse
from pca2vae.data.readers.sources import Row
from pca2vae.errors import UserError

LOOKED_AT = 100  # rows
WIDEST = 300  # columns


def locate(rows: Sequence[Row], told: int | str | None, unit: str) -> tuple[int | None, int]:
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
    number, text = (np.array([list(map(test, r)) for r in grid]) for test in (is_number, is_text))
    filled = (number | text).sum(axis=1)
    # The table's own rows are the wide ones, and the later of those are surely data.
    full = filled[number.any(axis=1)].max(initial=0)
    wide: list[int] = np.flatnonzero(2 * filled > full).tolist()
    later = wide[len(wide) // 2 :]
    numeric = number[later].sum(axis=0) > text[later].sum(axis=0)
    if not numeric.any():
        return 0, 1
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
    if _names_are_numbers(grid[start:], rows[start][0], unit):
        return start, start + 1
    return None, start


def _below(rows: Sequence[Row], header: int) -> int:
    """Where the data starts: after any rows of words alone, such as units."""
    start = header + 1
    while start < len(rows) and not any(map(is_number, rows[start][1])):
        # A named row whose numbers are all missing is still data: it has no words over numbers.
        pairs = (zip(rows[start][1], cells, strict=False) for _, cells in rows[start:][:10])
        if not any(is_text(word) and is_number(cell) for pair in pairs for word, cell in pair):
            break
        start += 1
    return start


def _names_are_numbers(grid: list[list[str]], line: int, unit: str) -> bool:
    """Whether the first row is pandas' 0, 1, 2. Years or wavelengths could as well be data."""

    def numbers(cells: list[str]) -> np.ndarray:
        return np.array([parse(c, ".") or parse(c, ",") or 0 for c in cells if is_number(c)])

    def evenly_spaced(values: np.ndarray) -> bool:
        steps = np.diff(values[np.isfinite(values)])
        return len(steps) > 1 and bool(steps[0]) and np.allclose(steps, steps[0], rtol=0.02)

    first, others = numbers(grid[0]), [numbers(cells) for cells in grid[1:20]]
    if len(first) > 1 and np.array_equal(first, np.arange(len(first))):
        fractions = any((values != values.round()).any() for values in others)
        if fractions or len(first) > 3 or not grid[0][0].strip():
            return True
    if evenly_spaced(first) and 2 * sum(map(evenly_spaced, others)) < len(others):
        raise UserError(
            f"{unit} {line} holds evenly spaced numbers, which may be names (years, say) or data. "
            f"Pass --header {line} or --header none."
        )
    return False
