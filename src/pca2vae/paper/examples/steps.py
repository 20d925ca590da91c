"""A worked example as named steps, in the order in which they are computed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Step:
    """One value of a worked example, and the formula that gives it."""

    heading: str  # of the part of the example that it belongs to, such as "Forward"
    name: str  # its key in examples.yaml
    formula: str
    value: np.ndarray
    #: The result of this step on the rounded values that the paper prints, where that differs.
    from_rounded: float | None = None


class Worksheet:
    """Collects the steps of an example. Each is filed under the current ``heading``."""

    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.steps: list[Step] = []

    def add(
        self, name: str, formula: str, value: ArrayLike, from_rounded: float | None = None
    ) -> None:
        """Append a step. Axes of length one are dropped, as the paper prints none."""
        array = np.squeeze(np.array(value, dtype=float))
        self.steps.append(Step(self.heading, name, formula, array, from_rounded))
