"""Neighbours in time: interpolating each cell from the known values before and after it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

NO_NEIGHBOUR = np.iinfo(np.int32).max  # the distance of a cell whose series has no other value


class Interpolation(NamedTuple):
    """Each cell's interpolation from the other rows of its series. All are (rows, features)."""

    linear: np.ndarray  # NaN if the series has no other known value
    wider: np.ndarray  # linear too, but between the second-nearest known values on each side
    distance: np.ndarray  # in rows, to the nearest known value

    def take(self, rows: np.ndarray) -> "Interpolation":
        """The entries of these rows only."""
        return Interpolation(*(array[rows] for array in self))


@dataclass(frozen=True)
class Timeline:
    """A table's rows in order of series and then of time. A series is the rows of one group."""

    order: np.ndarray  # (rows,) the row at each position
    times: np.ndarray  # (rows,) by position
    series: np.ndarray  # (rows,) by position

    @classmethod
    def of(cls, times: np.ndarray, groups: np.ndarray | None) -> Self:
        """Sort rows by their times, within their groups if they have any."""
        series = np.zeros(len(times), int)
        if groups is not None:
            _, series = np.unique(groups, return_inverse=True)
        order = np.lexsort((times, series))
        return cls(order, times[order].astype(np.float64), series[order])

    def interpolate(self, X: np.ndarray) -> Interpolation:
        """Interpolate every cell, known or not, without its own value."""
        result = Interpolation(np.empty_like(X), np.empty_like(X), np.empty(X.shape, np.int32))
        for feature in range(X.shape[1]):
            by_position = self._interpolate_feature(X[self.order, feature])
            for array, values in zip(result, by_position, strict=True):
                array[self.order, feature] = values
        return result

    def gap_lengths(self, is_missing: np.ndarray) -> np.ndarray:
        """The length of each run of missing values in a column: (rows,) -> (gaps,)."""
        changes = np.diff(is_missing[self.order].astype(int), prepend=0, append=0)
        return np.flatnonzero(changes == -1) - np.flatnonzero(changes == 1)

    def _interpolate_feature(self, values: np.ndarray) -> Interpolation:
        positions = np.arange(len(values))
        before, after = self._known_neighbours(values)
        has_before = before != positions
        has_after = after != positions
        # With a neighbour on one side only, its value is carried over.
        start = np.where(has_before, before, after)
        end = np.where(has_after, after, before)
        linear = self._on_line(values, start, end)
        wider = self._on_line(values, before[start], after[end])
        has_neighbour = has_before | has_after
        distance = np.minimum(np.abs(positions - start), np.abs(positions - end))
        return Interpolation(
            linear=np.where(has_neighbour, linear, np.nan),
            wider=np.where(has_before & has_after, wider, np.where(has_neighbour, linear, np.nan)),
            distance=np.where(has_neighbour, distance, NO_NEIGHBOUR),
        )

    def _known_neighbours(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each position, that of the known value before it and after it in its series.

        Where there is none, it is the position itself.
        """
        positions = np.arange(len(values))
        known = np.flatnonzero(~np.isnan(values))
        if len(known) == 0:
            return positions, positions
        before = known.take(np.searchsorted(known, positions, side="left") - 1, mode="clip")
        after = known.take(np.searchsorted(known, positions, side="right"), mode="clip")
        has_before = (before < positions) & (self.series[before] == self.series)
        has_after = (after > positions) & (self.series[after] == self.series)
        return np.where(has_before, before, positions), np.where(has_after, after, positions)

    def _on_line(self, values: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """At each position's time, the straight line between its ``start`` and its ``end``."""
        span = self.times[end] - self.times[start]
        elapsed = self.times - self.times[start]
        share = np.divide(elapsed, span, out=np.full(len(values), 0.5), where=span > 0)
        return values[start] + share * (values[end] - values[start])
