"""A worked example as named steps, each with its formula and with the numbers put into it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

DECIMALS = 4  # as in the paper's examples of networks
MAX_VALUES_WORKED_WHOLE = 2  # of a larger array, only the first entry is worked out


@dataclass(frozen=True)
class Step:
    """One value of a worked example, and how it comes about."""

    heading: str  # of the part of the example that it belongs to, such as "Forward"
    name: str  # its key in examples.yaml
    formula: str  # in symbols. A chain of equalities has " = " between its parts.
    working: str  # the formula with its numbers put in
    value: np.ndarray
    #: The result of this step on the rounded values that the paper prints, where that differs.
    from_rounded: float | None = None


def as_text(value: ArrayLike) -> str:
    """A number or a vector, rounded and without trailing zeros, such as 0.5 or [1, -0.25]."""
    rounded = np.asarray(value).squeeze().round(DECIMALS) + 0.0  # adding 0.0 turns -0.0 into 0.0
    if rounded.ndim == 0:
        return np.format_float_positional(float(rounded), trim="-")
    return "[" + ", ".join(as_text(entry) for entry in rounded) + "]"


def as_operand(value: ArrayLike) -> str:
    """A value as it stands inside a formula, where a negative number needs parentheses."""
    text = as_text(value)
    return f"({text})" if text.startswith("-") else text


def put_in(template: str, *values: ArrayLike) -> str:
    """The template with a value in place of each ``{}``."""
    return template.format(*map(as_operand, values))


def named_inputs(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """An example's inputs, with each of a network's ``weights`` under its own name."""
    others = dict(inputs)
    weights = others.pop("weights", {})
    return weights | others


class Worksheet:
    """Collects the steps of an example. Each is filed under the current ``heading``.

    A step's value is not computed from its formula, but by the function that the example is about.
    So the one checks the other.
    """

    def __init__(self, heading: str, inputs: Mapping[str, ArrayLike]) -> None:
        self.heading = heading
        self.steps: list[Step] = []
        # How each input and each earlier step is written in a formula, and in its working.
        self.symbols = {name: name for name in inputs}
        self.operands = {name: as_operand(value) for name, value in inputs.items()}

    def add(self, name: str, template: str, value: ArrayLike, symbol: str | None = None) -> None:
        """Append a step whose template, such as "{W1} · {x} + {b1}", names inputs or earlier steps.

        Only the part after the template's last " = " is shown with numbers. Later formulas call
        this step ``symbol``, or else by its name.
        """
        formula = template.format_map(self.symbols)
        working = template.split(" = ")[-1].format_map(self.operands)
        self.add_worked(name, formula, working, value)
        self.symbols[name] = symbol or name

    def add_worked(
        self,
        name: str,
        formula: str,
        working: str,
        value: ArrayLike,
        from_rounded: float | None = None,
    ) -> None:
        """Append a step whose numbers are already put in, because they are parts of matrices."""
        array = np.squeeze(np.array(value, dtype=float))  # the paper prints no axis of length one
        self.steps.append(Step(self.heading, name, formula, working, array, from_rounded))
        self.symbols[name] = name
        self.operands[name] = as_operand(array)
