"""Finding totals: the rows whose numbers are the sums or the means of other rows.

The *evidence* for a total is -log10 of the chance that a row of data would match so well. So it
grows with the digits that match, and a row of 3s among answers from 1 to 5 has none.
"""

import re
import warnings
from collections.abc import Callable

import numpy as np

from pca2vae.errors import UserError
from pca2vae.io.rows import Neighbours
from pca2vae.io.sheet import TEXT, Sheet

SURE = 5  # the evidence that makes a row a total,
LIKELY = 2  # and that which does if its label is odd too, or if it is one of several subtotals
MIN_EVIDENCE_OF_CELL = 1  # a value that a tenth of the rows share says nothing
COST_OF_MISMATCH = 0.7  # one number of a total in five may be something else, such as a rate

MIN_COLUMNS, MAX_COLUMNS = 4, 16  # are compared: as many as hold about so many cells
CELLS = 100_000
MAX_EDGE_ROWS = 10  # of statistics, at the foot or at the top
MAX_GROUP_ROWS = 1000  # that a subtotal sums up
MAX_TRIES = 10  # for each subtotal, among the rows that match to their last digit
MAX_COPIES = 5  # the search ends once copies outnumber the real subtotals by so many
MANY_ROWS = 8  # the sum of so many rows is far larger than any of them,
FAR = 3  # which is by this factor
NEAR = 1.5  # a number is near a sum if it is within this factor

# Such a label makes nothing a total. Where the numbers disagree with it, the user is asked.
TOTAL_LABEL = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.IGNORECASE)


def find_totals(sheet: Sheet, is_data: np.ndarray, is_kept: np.ndarray) -> list[int]:
    """The totals among the rows of data. The user is asked about no row that ``is_kept``."""
    numeric = np.flatnonzero(sheet.is_numeric)
    n_columns = np.clip(CELLS // len(is_data), MIN_COLUMNS, MAX_COLUMNS)
    values = sheet.numbers[:, numeric[:: len(numeric) // (n_columns + 1) + 1]]
    rows = np.flatnonzero(is_data & np.isfinite(values).any(axis=1))
    if len(rows) < 3:
        return []
    labels = _Labels(sheet, rows)

    totals: list[int] = []
    with warnings.catch_warnings(action="ignore"):  # of columns that are empty or infinite
        for _ in ("from the top down", "from the foot up"):
            # Each pass finds a higher level. The first group may follow a grand total.
            while subtotals := _find_subtotals(values[rows], 0) or _find_subtotals(values[rows], 1):
                totals += rows[subtotals].tolist()
                rows = np.delete(rows, subtotals)
            start = _start_of_footer(values, rows, labels.is_odd)
            totals += rows[start:].tolist()
            rows = rows[:start][::-1]

        # A sum of all the others may stand anywhere, as "World" does among countries.
        sizes = np.abs(values[rows])
        largest = rows[np.nansum(sizes / np.nanmax(sizes, axis=0), axis=1).argmax()]
        others = values[rows[rows != largest]]
        n_near = _count_near_sums(values[largest], others) if len(others) >= MANY_ROWS else 0
        is_near = 2 * n_near >= np.isfinite(values[largest]).sum()
        is_sum = len(others) >= MANY_ROWS and _evidence(values[largest], others) >= SURE
        if is_sum or (is_near and labels.is_odd(largest)):
            totals.append(largest)

    for row in {rows[0], rows[-1]}.difference(totals):
        is_doubtful = labels.say_total(row) or (row == largest and is_near and n_near > 1)
        if is_doubtful and not is_kept[row]:
            raise UserError(
                f"{sheet.place(row)} may be a total, but the other rows do not add up to it. "
                f"Pass --skip {sheet.lines[row]} if it is one, or --keep {sheet.lines[row]}."
            )
    return sorted(totals)


class _Labels:
    """The first two cells of the rows. A label is in the first, or in the second after an index."""

    def __init__(self, sheet: Sheet, rows: np.ndarray) -> None:
        margin = min(MAX_EDGE_ROWS, len(rows) // 4)
        inner = rows[margin : len(rows) - max(1, margin)]
        columns = np.flatnonzero(sheet.is_filled[inner[:MAX_GROUP_ROWS]].any(axis=0))[:2].tolist()
        self.is_blank = ~sheet.is_filled[:, columns[0]]
        self.is_blank &= not self.is_blank[inner].any()
        self.is_text = {column: sheet.kinds[:, column] == TEXT for column in columns}
        self.cells = {c: sheet.column(c) for c in columns if self.is_text[c].any()}
        self.neighbours = {c: Neighbours(cells[inner]) for c, cells in self.cells.items()}

    def say_total(self, row: int) -> bool:
        """Whether the row, and no other, is called a total."""
        return any(
            TOTAL_LABEL.fullmatch(cells[row]) and (cells == cells[row]).sum() == 1
            for cells in self.cells.values()
        )

    def is_odd(self, row: int) -> bool:
        """Whether the row's label is blank or unlike the others, where those are regular."""
        for column, cells in self.cells.items():
            neighbours = self.neighbours[column]
            if self.is_text[column][row] and neighbours.rules_out(cells[row]):
                if neighbours.templates or (cells == cells[row]).sum() == 1:
                    return True
            elif self.is_text[column][row] and self.is_text[column].mean() < 0.5:
                return True  # a word among numbers
        return bool(self.is_blank[row]) or self.say_total(row)


def _find_subtotals(values: np.ndarray, first: int) -> list[int]:
    """The rows that each sum up the group above them, if such groups make up most of the table."""
    subtotals = [first - 1]
    evidence: list[float] = []
    while len(subtotals) <= 2 * len(evidence) + MAX_COPIES:
        start = subtotals[-1] + 1
        group = values[start : start + MAX_GROUP_ROWS]
        sums = np.nancumsum(group, axis=0)[:-1]
        counts = np.isfinite(group).cumsum(axis=0)[:-1]
        rows = group[1:]
        unit = _unit(rows)
        matches = np.abs(rows - sums) <= _tolerance(unit, counts)
        matches |= np.abs(rows - sums / counts) <= _tolerance(unit, 0)
        sizes = 1 + np.flatnonzero(2 * matches.sum(axis=1) >= np.isfinite(rows).sum(axis=1))
        sizes = sizes[np.argsort(-matches.sum(axis=1)[sizes - 1], kind="stable")][:MAX_TRIES]
        # The more rows are tried, the likelier is a match by chance.
        found = [_evidence(group[size], group[:size], values) - np.log10(size) for size in sizes]
        if max(found, default=0) >= LIKELY:
            subtotals.append(start + int(sizes[np.argmax(found)]))
            evidence.append(max(found))
        elif len(rows) > 0 and (rows[0] == group[0]).sum() > len(rows[0]) / 2:
            subtotals.append(start + 1)  # that of a single row, or a mere copy: it is no evidence
        else:
            break
    is_regular = len(evidence) >= max(2, len(subtotals) / 2) and subtotals[-1] > len(values) / 2
    return subtotals[1:] if is_regular and sum(evidence) >= SURE else []


def _start_of_footer(values: np.ndarray, rows: np.ndarray, is_odd: Callable[[int], bool]) -> int:
    """Where the last rows begin that sum up all above them: a total, then perhaps an SD or two."""
    for start in range(max(2, len(rows) - MAX_EDGE_ROWS), len(rows)):
        first, *later = rows[start:].tolist()
        is_expected = is_odd(first)
        if not is_expected and len(later) * len(rows) > CELLS:  # too costly, without a sign of one
            continue
        body = values[rows[:start]]
        evidence = _evidence(values[first], body, is_expected=is_expected)
        if evidence >= (LIKELY if is_expected else SURE) and all(
            is_odd(row) or _evidence(values[row], body, is_expected=True) >= LIKELY for row in later
        ):
            return start
    return len(rows)


def _evidence(
    row: np.ndarray, others: np.ndarray, table: np.ndarray | None = None, is_expected: bool = False
) -> float:
    """The evidence that ``row`` is the sum or the mean of ``others``, which are part of ``table``.

    If a summary ``is_expected``, it may also be another statistic, or be older than some gaps.
    """
    n_known = np.isfinite(others).sum(axis=0)
    sums = np.nansum(others, axis=0)
    summaries = [sums, sums / n_known]
    unit = _unit(row)
    tolerances = [_tolerance(unit, n_known), _tolerance(unit, 0)]
    if is_expected:
        std = np.nanstd(others, axis=0, ddof=1)
        tolerances[1] = tolerances[1] + 3 * std * np.sqrt(len(others) - n_known) / len(others)
        summaries += [*np.nanquantile(others, [0, 0.5, 1], axis=0), n_known, std, std**2]
        summaries.append(np.nanstd(others, axis=0))
        tolerances += [_tolerance(unit, 0)] * (len(summaries) - 2)
    errors = np.abs(row - np.array(summaries))  # (statistics, columns)
    error = np.where(errors <= tolerances, errors, np.inf).min(axis=0)
    n_mismatches = (np.isfinite(row) & np.isinf(error)).sum()
    if 2 * n_mismatches > np.isfinite(row).sum():
        return 0.0

    # The chance of a match is the share of rows that come as close, or that to expect of them.
    sample = others if table is None else table[:: len(table) // MAX_GROUP_ROWS + 1]
    error = np.maximum(error, unit / 2)
    is_as_close = np.abs(sample - row) <= error  # (rows, columns)
    share = (is_as_close.sum(axis=0) - (table is not None or is_expected)) / len(sample)
    spread = np.maximum(2.5 * np.nanstd(others, axis=0), np.abs(row - summaries[1]))
    by_column = -np.log10(np.maximum(share, 2 * error / spread) * len(summaries) / 2)
    is_telling = by_column >= MIN_EVIDENCE_OF_CELL
    has_twin = table is None and is_as_close[:, is_telling].all(axis=1).any()
    return 0.0 if has_twin else by_column[is_telling].sum() - COST_OF_MISMATCH * n_mismatches


def _tolerance(unit: np.ndarray, n_summed: np.ndarray | int) -> np.ndarray:
    """How far a summary may be off by its own rounding, and by that of the numbers in a sum."""
    return unit * (0.55 + np.sqrt(n_summed) / 2)


def _unit(numbers: np.ndarray) -> np.ndarray:
    """The size of each number's last digit: 0.01 for 2.75. At most nine digits are trusted."""
    unit = 1e-9 * np.abs(numbers)
    for decimals in range(9, -1, -1):
        unit = np.where(numbers.round(decimals) == numbers, np.fmax(unit, 10.0**-decimals), unit)
    return unit


def _count_near_sums(row: np.ndarray, others: np.ndarray) -> int:
    """How many of the row's numbers are about their column's sum, and far beyond its values."""
    ratio = row / np.nansum(others, axis=0)
    is_near = (ratio > 1 / NEAR) & (ratio < NEAR)
    is_near &= np.abs(row) > FAR * np.nanmax(np.abs(others), axis=0)
    return int(is_near.sum())
