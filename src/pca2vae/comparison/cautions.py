"""The warnings that go with a verdict: whatever may make it misleading."""

import numpy as np

from pca2vae.comparison.findings import Findings
from pca2vae.data.prepared import Prepared
from pca2vae.errors import quoted
from pca2vae.experiments.runner import OUT_OF_TIME

MAX_NAMED_ROWS = 5
DRIFT_RATIO = 2  # between two periods' errors, or their spreads, from which the data drift


def collect_warnings(findings: Findings) -> list[str]:
    """Those about the data, and then those about the fits."""
    return [
        *findings.setup.warnings,
        *_influential_rows(findings),
        *_drift(findings),
        *_failed_fits(findings),
        *_unfinished_fits(findings),
    ]


def _influential_rows(findings: Findings) -> list[str]:
    rows = findings.influential.rows
    if len(rows) == 0:
        return []
    descriptions = [_row_and_extreme_column(findings, row) for row in rows[:MAX_NAMED_ROWS]]
    if len(rows) > MAX_NAMED_ROWS:
        descriptions.append(f"and {len(rows) - MAX_NAMED_ROWS} more")
    return [
        f"{findings.influential.share_of_loss:.0%} of the error lies in {len(rows)} of the rows, "
        f"which were left out of the verdict: {'; '.join(descriptions)}."
    ]


def _row_and_extreme_column(findings: Findings, row: int) -> str:
    dataset = findings.setup.dataset
    if not dataset.schema.columns:
        return dataset.describe_row(row)
    squares = dataset.schema.sum_per_column(
        np.square(findings.setup.for_verdict.all_rows.train.X[row])
    )
    column = dataset.schema.columns[np.nan_to_num(squares).argmax()]
    return f"{dataset.describe_row(row)}, {quoted(column)}"


def _drift(findings: Findings) -> list[str]:
    """With ``--time``: whether the periods disagree, or later rows lie away from earlier ones."""
    if findings.setup.cv.protocol != "time":
        return []
    errors = findings.losses.split_losses(findings.verdict.recommended)
    lowest = np.nanmin(errors)
    highest = np.nanmax(errors)
    shift = max(_spread_ratio(fold) for fold in findings.setup.for_verdict.folds)
    if highest <= DRIFT_RATIO * lowest and 1 / DRIFT_RATIO < shift < DRIFT_RATIO:
        return []

    sentences = ["The data drift: later rows are unlike earlier ones."]
    if len(errors) > 1:
        sentences.append(f"The error runs from {lowest:.3g} to {highest:.3g} over the periods.")
    sentences.append("Expect the error on future rows to differ.")
    return [" ".join(sentences)]


def _spread_ratio(fold: Prepared) -> float:
    """The held-out rows' mean square distance from the training mean, over the training rows'."""
    held_out = np.nanmean(np.square(fold.splits["test"].X))
    return float(held_out / np.nanmean(np.square(fold.train.X)))


def _unfinished_fits(findings: Findings) -> list[str]:
    failures = [result.failure for result in findings.fit_results if result.failure]
    any_left_out = any(OUT_OF_TIME in failure for failure in failures)
    any_truncated = any(result.truncated for result in findings.fit_results)
    if any_truncated or any_left_out:
        return ["The budget cut some fits short, or left them out."]
    return []


def _failed_fits(findings: Findings) -> list[str]:
    failures = [result.failure for result in findings.fit_results if result.failure]
    return [failure for failure in failures if OUT_OF_TIME not in failure]
