"""Neighbours in time: interpolating a column from its known values before and after each row."""

from typing import NamedTuple

import numpy as np

MAX_SHORT_GAP = 2  # rows from a cell to the further of its two known neighbours


class Interpolation(NamedTuple):
    """A column at some rows, from the known values around each."""

    line: np.ndarray  # (rows, features). NaN if the row's series has no other value
    distance: np.ndarray  # (rows,): the time to the nearest of those values
    is_short: np.ndarray  # (rows,): whether the gap between them is short


class Timeline:
    """A table's rows in order of series and then of time. A series is the rows of one group."""

    def __init__(self, times: np.ndarray, groups: np.ndarray | None) -> None:
        series = np.zeros(len(times)) if groups is None else np.unique_inverse(groups)[1]
        self.order = np.lexsort((times, series))  # the row at each position
        self.position = np.argsort(self.order)  # of each row
        self.times = times[self.order]
        self.series = series[self.order]

    def interpolate(
        self, column: np.ndarray, rows: np.ndarray, generator: np.random.Generator | None
    ) -> Interpolation:
        """Interpolate a (rows, features) column at these rows, without their own values.

        With a ``generator``, each row is treated as if it lay in a random one of the column's gaps.
        """
        values = column[self.order]
        is_gap = np.isnan(values[:, 0])
        here = self.position[rows]
        reach = np.ones((2, 1), int)  # how far back and ahead a neighbour must at least lie
        if generator and is_gap.any():
            gaps = generator.choice(np.flatnonzero(is_gap), len(rows))
            reach = np.abs(self._known_neighbours(is_gap, gaps, reach) - gaps).clip(min=1)
        before, after = self._known_neighbours(is_gap, here, reach)

        elapsed = self.times[here] - self.times[before]
        remaining = self.times[after] - self.times[here]
        span = elapsed + remaining
        share = np.divide(elapsed, span, out=np.full(len(rows), 0.5), where=span > 0)
        line = values[before] + share[:, None] * (values[after] - values[before])
        is_alone = before == here
        line[is_alone] = np.nan
        is_short = ~is_alone & (np.abs([here - before, after - here]).max(axis=0) <= MAX_SHORT_GAP)
        return Interpolation(line, np.abs([elapsed, remaining]).min(axis=0), is_short)

    def _known_neighbours(
        self, is_gap: np.ndarray, here: np.ndarray, reach: np.ndarray
    ) -> np.ndarray:
        """The nearest known positions in the series that are at least ``reach`` back and ahead.

        If one side has none, the other stands in. If neither has, both are the position itself.
        """
        known = np.r_[-1, np.flatnonzero(~is_gap), len(is_gap)]
        series = np.append(self.series, -1)  # both ends of ``known`` lie in no series
        before = known.take(np.searchsorted(known, here - reach[0], side="right") - 1, mode="clip")
        after = known.take(np.searchsorted(known, here + reach[1]), mode="clip")
        has_before, has_after = series[[before, after]] == series[here]
        before = np.select([has_before, has_after], [before, after], here)
        return np.stack([before, np.where(has_after, after, before)])
