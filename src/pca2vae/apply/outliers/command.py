"""The command `outliers`: a score for every row of a file, against itself or against a history."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.cores import limit_threads, usable_cores
from pca2vae.apply.outliers.detector import OutlierDetector
from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.io import writing
from pca2vae.models.common.storage import load

PRINTED_ROWS = 5


def outliers(
    path: Path,
    reference: Path | None = None,
    false_alarms: float | None = None,
    support_fraction: float | None = None,
    out: Path | None = None,
    force: bool = False,
    n_jobs: int | None = None,
    **reading: Any,
) -> None:
    """Write the scores of ``path``. ``reference`` is a history, or a detector that was saved."""
    flags = {"false_alarms": false_alarms, "support_fraction": support_fraction}
    settings = {name: value for name, value in flags.items() if value is not None}
    writing.check_output(out, force, [path, reference or path])
    if "false_alarms" in settings and not reference:
        raise UserError(
            "--false-alarms needs --reference, a file of rows that are known to be normal. A "
            "threshold from this file itself would flag about that share of it, whatever it held. "
            "Without such a file, leave the flag out and look for a jump in the highest scores."
        )
    with limit_threads(usable_cores(n_jobs)):
        if reference:
            detector = _detector_of_history(reference, settings, reading)
            print(f"{path}:", file=sys.stderr)
            dataset = _read(path, detector.schema_, reading)
            scores = -detector.score_samples(dataset)  # in scikit-learn, an outlier's is the lower
        else:
            dataset = _read(path, None, reading)
            detector = _fit(dataset, settings)
            scores = -detector.training_scores_
        _report(dataset, detector, scores, out)


def _report(
    dataset: Dataset, detector: OutlierDetector, scores: np.ndarray, out: Path | None
) -> None:
    """Write each row's score, its flag and its worst cells, and print the highest scores."""
    table = pd.DataFrame({"score": scores.round(4)})
    if dataset.lines is not None:
        table.insert(0, "line", dataset.lines)
    if detector.false_alarms:
        table["flag"] = (scores > -detector.offset_).astype(int)
    if dataset.schema.columns:  # an image has no cells to name
        cells = detector._worst_cells(dataset, as_text=True)
        table = table.join(cells.filter(regex="^(column|value|expected)").astype(object).fillna(""))
    writing.write_rows(out, dataset, table)

    print("\nThe highest outlier scores, where a typical row scores about 0:", file=sys.stderr)
    for row, outlier in table.nlargest(PRINTED_ROWS, "score").iterrows():
        line = f"{outlier.score:6.1f}  {dataset.describe_row(row)}"
        if outlier.get("column"):
            line += f"  {outlier.column} is {outlier.value}, where {outlier.expected} is expected"
        print(line, file=sys.stderr)
    if detector.false_alarms:
        print(
            f"\nFlagged {table.flag.sum():,} of {len(table):,} rows, whose scores are above "
            f"{-detector.offset_:.2f}. If all were like the history, chance would flag about "
            f"{detector.false_alarms * len(table):,.1f}.",
            file=sys.stderr,
        )


def _detector_of_history(
    path: Path, settings: Mapping[str, float], reading: Mapping[str, Any]
) -> OutlierDetector:
    if path.suffix != ".safetensors":
        print(f"{path}:", file=sys.stderr)
        return _fit(_read(path, None, reading), {"support_fraction": 1, **settings})
    detector = load(path)
    if not isinstance(detector, OutlierDetector):
        raise UserError(f"{path} holds no outlier detector. Name one, or a file of normal rows.")
    for name, value in settings.items():
        if value != getattr(detector, name):
            raise UserError(
                f"{path} was fitted with {name}={getattr(detector, name)}. Leave out "
                f"--{name.replace('_', '-')}, or give the history itself as --reference."
            )
    return detector


def _read(path: Path, like: Schema | None, reading: Mapping[str, Any]) -> Dataset:
    dataset = io.read(path, like, **reading)
    print(*dataset.notes, sep="\n", file=sys.stderr)
    return dataset


def _fit(dataset: Dataset, settings: Mapping[str, float]) -> OutlierDetector:
    with io.naming_path_in_errors(dataset.source):
        return OutlierDetector(**settings).fit(dataset)
