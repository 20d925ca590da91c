"""The command `outliers`: a score for every row of a file, against itself or against a history."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.outliers.detector import OutlierDetector
from pca2vae.apply.outliers.worst_cells import MAX_WORST_CELLS, NO_COLUMN, WorstCells, rank_suffix
from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.io import writing

MIN_ROWS = 10  # fewer rows do not show what a typical one is
PRINTED_ROWS = 5


def outliers(
    path: Path,
    reference: Path | None,
    detector: OutlierDetector,
    out: Path | None,
    force: bool,
    read_options: Mapping[str, Any],
) -> None:
    """Fit ``detector`` to ``reference``, or else to ``path``, and write the scores of ``path``."""
    if detector.false_alarms is not None and reference is None:
        raise UserError(
            "--false-alarms needs --reference, a file of rows that are known to be normal. A "
            "threshold from this file itself would flag about that share of it, whatever it held. "
            "Without such a file, leave the flag out and look for a jump in the highest scores."
        )
    detector._check_settings()
    fitted_path = reference or path
    writing.check_output(out, force, [path, fitted_path])
    history = _read(fitted_path, None, read_options, heading=reference is not None)
    dataset = _read(path, history.schema, read_options, heading=True) if reference else history

    with io.naming_path_in_errors(fitted_path):
        if len(history.values) < MIN_ROWS:
            raise UserError(
                f"{len(history.values)} rows are too few to find outliers. At least {MIN_ROWS} are "
                "needed."
            )
        detector.fit(history)
    # The estimator follows scikit-learn, where a lower score is more of an outlier.
    scores = -(detector.score_samples(dataset) if reference else detector.training_scores_)

    table = outlier_table(dataset, detector, scores)
    writing.write_rows(out, dataset, table)
    _print_top_outliers(dataset, table)
    if detector.false_alarms is not None:
        _print_flag_counts(table.flag, detector.false_alarms, -detector.offset_)


def _read(
    path: Path, like: Schema | None, read_options: Mapping[str, Any], heading: bool
) -> Dataset:
    """Read a file and print the reader's notes, under the file's name if ``heading`` is set."""
    dataset = io.read(path, like, **read_options)
    if heading:
        print(f"{path}:", file=sys.stderr)
    print(*dataset.notes, sep="\n", file=sys.stderr)
    return dataset


def outlier_table(dataset: Dataset, detector: OutlierDetector, scores: np.ndarray) -> pd.DataFrame:
    """A table of each row's score, its flag and, unless it is an image, its worst cells."""
    table = pd.DataFrame({"score": scores.round(4)})
    if dataset.lines is not None:
        table.insert(0, "line", dataset.lines)
    if detector.false_alarms is not None:
        table["flag"] = (scores > -detector.offset_).astype(int)
    if dataset.schema.columns:
        worst_cells = detector._find_worst_cells(dataset)
        for rank in range(MAX_WORST_CELLS):
            names = [name + rank_suffix(rank) for name in ("column", "value", "expected")]
            table[names] = _describe_cells(dataset, worst_cells, rank)
    return table


def _describe_cells(dataset: Dataset, worst_cells: WorstCells, rank: int) -> np.ndarray:
    """The column name, value and expected value of each row's cell of this rank: (rows, 3).

    The three are empty where a row has fewer cells to name.
    """
    schema = dataset.schema
    columns = worst_cells.columns[:, rank]
    text = np.full((len(columns), 3), "", dtype=object)
    for row in np.flatnonzero(columns != NO_COLUMN).tolist():
        column = columns[row]
        value = dataset.cell(row, column)
        expected = schema.format_value(worst_cells.expected[row, column], column)
        text[row] = (schema.columns[column], value, expected)
    return text


def _print_top_outliers(dataset: Dataset, table: pd.DataFrame) -> None:
    print("\nThe highest outlier scores, where a typical row scores about 0:", file=sys.stderr)
    for row, outlier in table.nlargest(PRINTED_ROWS, "score").iterrows():
        line = f"{outlier.score:6.1f}  {dataset.describe_row(row)}"
        if outlier.get("column"):
            line += f"  {outlier.column} is {outlier.value}, where {outlier.expected} is expected"
        print(line, file=sys.stderr)


def _print_flag_counts(flags: pd.Series, false_alarms: float, threshold: float) -> None:
    by_chance = false_alarms * len(flags)
    print(
        f"\nFlagged {flags.sum():,} of {len(flags):,} rows, whose scores are above "
        f"{threshold:.2f}. If all were like the history, chance would flag about {by_chance:,.1f}.",
        file=sys.stderr,
    )
