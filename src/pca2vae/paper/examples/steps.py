"""The shape of a worked example: named steps, in the order in which they are computed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Step:
    part: str  # the heading that it stands under
    name: str  # its key in examples.yaml
    formula: str
    value: np.ndarray
    #: The same step taken from the rounded values that the paper prints, where that matters.
    from_rounded: float | None = None


class Sheet:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.part = ""

    def note(
        self, name: str, formula: str, value: ArrayLike, from_rounded: float | None = None
    ) -> None:
        array = np.squeeze(np.array(value, dtype=float))
        self.steps.append(Step(self.part, name, formula, array, from_rounded))
