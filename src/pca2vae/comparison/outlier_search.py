"""Scoring a table's rows as outliers, so that the page can list the most unusual ones."""

from typing import NamedTuple

import numpy as np

from pca2vae.apply.outliers.scores import SUPPORT_FRACTION, Scorer
from pca2vae.comparison.evaluation_setup import EvaluationSetup


class OutlierScores(NamedTuple):
    """A score for each row of the file, or NaN if it was not scored, and what gave the scores."""

    scores: np.ndarray
    scorer: Scorer


def score_outliers(setup: EvaluationSetup) -> OutlierScores | None:
    """Score all rows, or the sample that a budget allows. None for images, which get no list."""
    dataset = setup.dataset
    if dataset.schema.image_shape:
        return None
    rows = np.arange(len(dataset.values))
    if setup.cv.is_subsampled:
        rows = np.sort(np.concatenate(setup.cv.splits[0]))

    sample = dataset.take(rows)
    scorer = Scorer.fit(sample, SUPPORT_FRACTION)
    scores = np.full(len(dataset.values), np.nan)
    scores[rows] = scorer.scores(sample.values)
    return OutlierScores(scores, scorer)
