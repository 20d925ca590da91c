"""What a reduction is for. A new goal is a subclass of ``Goal``, and its place in ``GOALS``."""

from pca2vae.selection.goals.base import Goal
from pca2vae.selection.goals.compress import Compress
from pca2vae.selection.goals.outliers import Outliers
from pca2vae.selection.goals.predict import Predict
from pca2vae.selection.goals.structure import Structure

GOALS: dict[str, type[Goal]] = {
    goal.name: goal for goal in (Structure, Compress, Predict, Outliers)
}

__all__ = ["GOALS", "Compress", "Goal", "Outliers", "Predict", "Structure"]
