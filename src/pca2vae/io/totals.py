"""Finding totals: the rows whose numbers are the sums or the means of other rows.

The *evidence* for a total is -log10 of the chance that a row of data would match so well. So it
grows with the digits that match, and a row of 3s among answers from 1 to 5 has none.
"""

import warnings

import numpy as np
import pandas as pd

from pca2vae.errors import UserError
from pca2vae.io.sheet import TEXT, Sheet

SURE = 5  # the evidence that makes a row a total,
DOUBTFUL = 4  # that at which the user is asked,
LIKELY = 2  # and that which each of several subtotals needs
ODD_LABEL = 3  # is added for a label unlike the others,
BLANK_LABEL = 1.5  # for a blank among labels,
FAR_OUT = 2  # for numbers over FAR times as large as all the others,
NEAR_SUM = 2  # and at most for such numbers that miss their sums by less than the factor NEAR
FAR = 2.5
NEAR = 1.5
MANY_ROWS = 8  # a large row of data is often near the sum of fewer
MIN_EVIDENCE_OF_CELL = 0.8  # a value that a sixth of the rows share says nothing
COST_OF_MISMATCH = 0.7  # one number of a total in five may be something else, such as a rate
# Among codes or levels, few labels have a form that no other has. Among names, most do.
MAX_SHARE_SINGLE_CODES = 0.4
MAX_SHARE_SINGLE_LEVELS = 0.2

MAX_CELLS = 100_000  # a larger table is judged by its first few columns,
MIN_COLUMNS = 4  # but by no fewer than these,
MAX_COLUMNS = 16  # and more than these add nothing
MAX_FOOTER_ROWS = 10
MAX_GROUP_ROWS = 1000  # that a subtotal sums up
MAX_TRIES = 10  # for each subtotal, among the rows that match in the most digits
MAX_COPIES = 5  # the search ends once copies outnumber the real subtotals by so many

# Such a label makes nothing a total. Where the numbers disagree with it, the user is asked.
TOTAL_LABEL = r"(?i)(grand |sub)?(totals?|sum|mean|average):?"


def find_totals(sheet: Sheet, is_data: np.ndarray, is_kept: np.ndarray) -> list[int]:
    """The totals among the rows of data. The user is asked about no row that ``is_kept``."""
    n_columns = np.clip(MAX_CELLS // len(is_data), MIN_COLUMNS, MAX_COLUMNS)
    values = sheet.numbers[:, np.flatnonzero(sheet.is_numeric)[:n_columns]]
    rows = np.flatnonzero(is_data & np.isfinite(values).any(axis=1))
    if len(rows) < 3:
        return []
    oddness, is_doubtful = _judge_labels(sheet, rows)

    evidence = np.zeros(len(values))
    with warnings.catch_warnings(action="ignore"):  # of columns that are empty or infinite
        for _ in ("from the top down", "from the foot up"):
            for first in (0, 1):  # the first group may follow a grand total
                while subtotals := _find_subtotals(values, rows[first:], oddness):
                    evidence[subtotals] = SURE  # the next pass finds a higher level
                    rows = rows[evidence[rows] < SURE]
            footer, strength = _find_footer(values, rows, oddness)
            evidence[footer] = strength
            rows = rows[evidence[rows] < SURE][::-1]

        # A sum of all the others may stand anywhere, as "World" does among countries.
        sizes = np.abs(values[rows])
        largest = rows[np.nansum(sizes / np.nanmax(sizes, axis=0), axis=1).argmax()]
        others = values[rows[rows != largest]]
        strength = _evidence(values[largest], others) + oddness[largest]
        if strength >= SURE and _is_far_out(values[largest], others):
            evidence[largest] = strength

    # A program that saves formulas without computing them stores each result as 0.
    is_zero = np.nansum(np.abs(values[rows]), axis=1) == 0
    is_doubtful[rows[-1]] |= oddness[rows[-1]] == ODD_LABEL and is_zero[-1] and is_zero.sum() == 1
    is_doubtful |= evidence >= DOUBTFUL
    for row in np.flatnonzero(is_doubtful & (evidence < SURE) & ~is_kept).tolist():
        raise UserError(
            f"{sheet.place(row)} may be a total, but the numbers leave that in doubt. "
            f"Pass --skip {sheet.lines[row]} if it is one, or --keep {sheet.lines[row]}."
        )
    return np.flatnonzero(evidence >= SURE).tolist()


def _judge_labels(sheet: Sheet, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The evidence in each row's label, and whether that is an odd one such as "Total".

    A label is in the first column or, after an index, in the second.
    """
    oddness = np.zeros(len(sheet.rows))
    says_total = np.zeros(len(sheet.rows), bool)
    columns = np.flatnonzero(sheet.is_filled.any(axis=0))[:2].tolist()
    for column in columns:
        kinds = sheet.kinds[rows, column]
        if column == columns[0] and (kinds == TEXT).mean() > 0.5:
            oddness[rows[kinds > TEXT]] = BLANK_LABEL
        if not (kinds == TEXT).any():
            continue
        forms = pd.Series(sheet.column(column, rows)).str.replace(r"[\d.,-]*\d", "9", regex=True)
        is_single = ~forms.duplicated(keep=False)
        is_code = forms.str.contains("9")  # S7, a date or a number
        is_called_total = forms.str.fullmatch(TOTAL_LABEL)
        is_unlike = is_single & is_called_total & forms.index.isin([0, *forms.index[-2:]])
        if is_single.mean() < MAX_SHARE_SINGLE_CODES and is_code.mean() > 0.5:
            is_unlike |= is_single | ~is_code
        elif is_single.mean() < MAX_SHARE_SINGLE_LEVELS:
            is_unlike |= is_single
        oddness[rows[(kinds == TEXT) & is_unlike.to_numpy(bool)]] = ODD_LABEL
        says_total[rows] |= (is_called_total & is_unlike).to_numpy(bool)
    return oddness, says_total


def _find_subtotals(values: np.ndarray, rows: np.ndarray, oddness: np.ndarray) -> list[int]:
    """The rows that each sum up the group above them, if such groups make up most of the table."""
    sample = values[rows[:: len(rows) // MAX_GROUP_ROWS + 1]]
    subtotals: list[int] = []
    evidence: list[float] = []
    start = 0
    while len(subtotals) <= 2 * len(evidence) + MAX_COPIES and start < len(rows) - 1:
        group = values[rows[start : start + MAX_GROUP_ROWS]]
        labels = oddness[rows[start : start + MAX_GROUP_ROWS]]
        labels *= np.cumsum(labels > 0) == 1  # an odd label says nothing after another
        sums = np.nancumsum(group, axis=0)[:-1]
        counts = np.isfinite(group).cumsum(axis=0)[:-1]
        later = group[1:]
        matches = np.abs(later - sums) <= _tolerance(later, counts)
        matches |= np.abs(later - sums / counts) <= _tolerance(later, 0)
        sizes = 1 + np.flatnonzero(2 * matches.sum(axis=1) >= np.isfinite(later).sum(axis=1))
        n_digits = np.nansum(matches * np.log10(1 + np.abs(later) / _last_digit(later)), axis=1)
        promise = n_digits[sizes - 1] + labels[sizes]
        sizes = sizes[np.argsort(-promise, kind="stable")][:MAX_TRIES]
        found = np.array([_evidence(group[size], group[:size], sample) for size in sizes])
        found += labels[sizes] * (found > 0)
        found -= np.log10(sizes)  # the more rows are tried, the likelier is a match by chance
        if found.max(initial=0) >= LIKELY:
            start += sizes[found.argmax()] + 1
            evidence.append(found.max())
        elif (group[1] == group[0]).mean() > 0.5:
            start += 2  # the total of a single row, or a mere copy: it is no evidence
        else:
            break
        subtotals.append(rows[start - 1])
    is_regular = len(evidence) >= max(2, len(subtotals) / 2) and start > len(rows) / 2
    return subtotals if is_regular and sum(evidence) >= SURE else []


def _find_footer(
    values: np.ndarray, rows: np.ndarray, oddness: np.ndarray
) -> tuple[np.ndarray, float]:
    """The last rows, if they sum up all above: a total, then perhaps an SD. And the evidence."""
    for start in range(max(2, len(rows) - MAX_FOOTER_ROWS), len(rows)):
        first, *later = rows[start:].tolist()
        label = oddness[first] * (np.count_nonzero(oddness[rows[:start]]) <= 1)  # if it is rare
        if not label and len(later) * len(rows) > MAX_CELLS:  # too costly, without a sign
            continue
        body = values[rows[:start]]
        evidence = _evidence(values[first], body, label=label)
        evidence += label * (evidence > 0)
        if evidence < LIKELY:
            continue
        # Some row of data is the median or the maximum, so a third of the rows must say more.
        further = np.array([_evidence(values[row], body, label=ODD_LABEL) for row in later])
        further = np.where(oddness[later] == ODD_LABEL, 1, np.minimum(further - 1, 1))
        evidence += further.sum() if 3 * (further > 0).sum() >= len(later) else -np.inf
        if evidence >= DOUBTFUL:
            return rows[start:], evidence
    return rows[:0], 0.0


def _evidence(
    row: np.ndarray, group: np.ndarray, table: np.ndarray | None = None, label: float = 0
) -> float:
    """The evidence that ``row`` is the sum or the mean of ``group``, or -inf if it is not.

    ``table`` has the rows around them, if there are more. ``label`` is the evidence in the row's
    label. With any, a mean may be older than the gaps. With an odd one, any statistic will do.
    """
    n_known = np.isfinite(group).sum(axis=0)
    sums = np.nansum(group, axis=0)
    std = np.nanstd(group, axis=0, ddof=1)
    drift = 3 * std * np.sqrt(len(group) - n_known) / len(group) if label else 0
    statistics = [sums, sums / n_known]
    tolerances = [_tolerance(row, n_known), _tolerance(row, 0) + drift]
    if label == ODD_LABEL:
        statistics += [*np.nanquantile(group, [0, 0.25, 0.5, 0.75, 1], axis=0), n_known]
        statistics += [std, std**2, np.nanstd(group, axis=0)]
        tolerances += [_tolerance(row, 0)] * (len(statistics) - 2)
    errors = np.abs(row - np.array(statistics))  # (statistics, columns)
    error = np.where(errors <= tolerances, errors, np.inf).min(axis=0)

    is_far_out = _is_far_out(row, group)
    n_numbers = np.isfinite(row).sum()
    n_mismatches = n_numbers - np.isfinite(error).sum()
    if 2 * n_mismatches > n_numbers:
        n_near = (np.abs(np.log(row / sums)) < np.log(NEAR)).sum()
        is_near = is_far_out and len(group) >= MANY_ROWS and 2 * n_near > n_numbers
        return FAR_OUT + min(n_near, NEAR_SUM) if is_near else -np.inf

    # The chance of a match is the share of rows that come as close, or that to expect of them.
    error = np.maximum(error, _last_digit(row) / 2)
    is_as_close = np.abs((group if table is None else table) - row) <= error  # (rows, columns)
    share = (is_as_close.sum(axis=0) - (table is not None)) / len(is_as_close)
    spread = np.maximum(2.5 * std, np.abs(row - sums / n_known))
    by_column = -np.log10(np.maximum(share, 2 * error / spread))
    by_column -= np.log10(len(statistics)) * (errors.argmin(axis=0) > 1)  # one of many
    is_telling = by_column >= MIN_EVIDENCE_OF_CELL
    if table is None and is_as_close[:, is_telling].all(axis=1).any():  # a row of data is its twin
        return 0.0
    evidence = by_column[is_telling].sum() - COST_OF_MISMATCH * n_mismatches
    return evidence + FAR_OUT * (is_far_out and evidence > 0)


def _is_far_out(row: np.ndarray, group: np.ndarray) -> bool:
    is_far = np.abs(row) > FAR * np.fmax.reduce(np.abs(group))
    return bool(2 * is_far.sum() > np.isfinite(row).sum())


def _tolerance(totals: np.ndarray, n_summed: np.ndarray | int) -> np.ndarray:
    """How far a total may be off by its own rounding, and by that of the numbers in a sum."""
    return _last_digit(totals) * (0.55 + np.sqrt(n_summed) / 2)


def _last_digit(numbers: np.ndarray) -> np.ndarray:
    """The size of each number's last digit: 0.01 for 2.75. At most nine digits are trusted."""
    unit = 1e-9 * np.abs(numbers)
    for decimals in range(9, -1, -1):
        unit = np.where(numbers.round(decimals) == numbers, np.fmax(unit, 10.0**-decimals), unit)
    return unit
