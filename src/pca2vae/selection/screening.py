"""Finding the cells that are so far out that they would decide a comparison by themselves."""

import re
from dataclasses import replace

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.errors import quoted

FAR = 20  # deviations of the rest of the column
NAMED = 5
NINES = re.compile(r"-?9{2,}(\.9+)?|9\.96921e\+36")  # as programs and people mark a missing value


def screened(dataset: Dataset) -> tuple[Dataset, list[str]]:
    """The data with gaps in place of extreme cells, and what to tell the user about them."""
    schema, found, warnings = dataset.schema, [], []
    for at, name in enumerate(() if schema.channels else schema.columns):
        column = dataset.values[:, at]
        ordered = np.sort(column[~np.isnan(column)]).astype(np.float64)
        if (schema.levels and schema.levels[at]) or len(ordered) < 5:
            continue
        centre, deviation = _core(ordered)
        limit = (FAR if len(ordered) >= 20 else 50 * FAR) * deviation
        # The end of a long tail is data. An extreme cell is twice as far out as any that is not.
        far = np.sort(np.abs(ordered - centre))
        leaps = far[1:][(far[1:] > limit) & (far[1:] > 2 * far[:-1])]
        if deviation and len(leaps):
            beyond = np.flatnonzero(np.abs(column - centre) > 0.75 * leaps[0])
            found += [(abs(column[row] - centre) / deviation, row, at) for row in beyond]
        for value, rest in _ends(ordered):
            apart = np.abs(rest[[0, -1]] - value).min() > rest.std() or value < 0 <= rest[0]
            if apart and NINES.fullmatch(f"{value:g}"):
                rows = np.flatnonzero(column == value)
                warnings.append(
                    f"{value:g} in {quoted(name)} looks like a code for a missing value "
                    f"({len(rows):,} in all, first at {dataset.place(rows[0])}). "
                    "If so, empty those cells."
                )
    warnings = warnings[:NAMED]
    if not found:
        return dataset, warnings
    rows, columns = np.array([cell[1:] for cell in sorted(found, reverse=True)]).T
    cells = "; ".join(
        f"{dataset.values[row, at]:.7g} in {quoted(schema.columns[at])} at {dataset.place(row)}"
        for row, at in zip(rows[:NAMED], columns, strict=False)
    )
    more = f"; and {len(rows) - NAMED:,} more" if len(rows) > NAMED else ""
    values = dataset.values.copy()
    values[rows, columns] = np.nan
    extreme = f"Far from the rest of their columns, and so taken as gaps: {cells}{more}."
    return replace(dataset, values=values), [extreme, *warnings]


def _ends(ordered: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """The lowest and the highest value, each with the others, where those are a real spread."""
    pairs = ((value, ordered[ordered != value]) for value in ordered[[0, -1]])
    return [(value, rest) for value, rest in pairs if np.count_nonzero(np.diff(rest)) >= 4]


def _core(ordered: np.ndarray) -> tuple[float, float]:
    """The mean and deviation without the outer hundredths, or a far value that often recurs."""

    def trimmed(values: np.ndarray) -> np.ndarray:
        cut = max(1, len(values) // 100) + (len(values) >= 50)
        return values[cut:-cut]

    for value, rest in _ends(ordered):
        core = trimmed(rest)
        if 2 * len(rest) > len(ordered) and abs(value - core.mean()) > FAR * core.std() > 0:
            ordered = rest
    core = trimmed(ordered)
    # A column that is nearly always one value has no scale by which to call the others extreme.
    varied = np.count_nonzero(np.diff(core)) >= 2 and core.std() > 1e-12 * abs(core.mean())
    return float(core.mean()), float(core.std()) * varied
