"""Scoring the rows as outliers, so that the page can list the most unusual ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.apply.outliers.scores import SUPPORT_FRACTION, Scorer
from pca2vae.comparison.evaluation_setup import EvaluationSetup


class OutlierScores(NamedTuple):
    """The scores of ``pca2vae outliers``, and what gave them."""

    scores: pd.Series  # by the row's index in the file
    scorer: Scorer


def score_outliers(setup: EvaluationSetup) -> OutlierScores:
    """Score all rows, or the sample that a budget allows."""
    dataset = setup.dataset
    rows = np.arange(len(dataset.values))
    if setup.cv.is_subsampled:
        rows = np.sort(np.concatenate(setup.cv.splits[0]))

    sample = dataset.take(rows)
    scorer = Scorer.fit(sample, SUPPORT_FRACTION)
    return OutlierScores(pd.Series(scorer.scores(sample.values), index=rows), scorer)
