"""What a reduction is for. A new goal is a subclass of ``Goal``, and its place in ``GOALS``."""

from pca2vae.comparison.goals.base import Goal
from pca2vae.comparison.goals.compress import Compress
from pca2vae.comparison.goals.outliers import Outliers
from pca2vae.comparison.goals.over_time import StructureOverTime
from pca2vae.comparison.goals.predict import Predict
from pca2vae.comparison.goals.structure import Structure

GOALS: dict[str, type[Goal]] = {
    goal.name: goal for goal in (Structure, Compress, Predict, Outliers)
}
#: The goals that take another form when the rows have a time.
GOALS_OVER_TIME: dict[str, type[Goal]] = GOALS | {StructureOverTime.name: StructureOverTime}

__all__ = ["GOALS", "GOALS_OVER_TIME", "Compress", "Goal", "Outliers", "Predict", "Structure"]
