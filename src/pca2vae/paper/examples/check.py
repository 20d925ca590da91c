"""Compare each computed value with the printed one, and tell a misprint from its consequences."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import OmegaConf

from pca2vae.paper.examples.derivations import elbo_steps, parameter_steps, variance_steps
from pca2vae.paper.examples.linear import pca_steps
from pca2vae.paper.examples.networks import ae_steps, vae_steps
from pca2vae.paper.examples.steps import Step

# The paper's worked examples, and ours for what it derives without numbers.
DERIVATIONS = {"variance": variance_steps, "elbo": elbo_steps, "parameters": parameter_steps}
EXAMPLES = ("pca-2d", "pca-4d", "ae", "vae", *DERIVATIONS)

# The verdicts on a printed value.
AGREES = "agrees"
ROUNDING = "rounding"
INHERITED = "inherited"
MISPRINT = "misprint"

# Errors are measured in units of the last printed decimal place. Rounding the exact value makes an
# error of half a unit at most, and we allow one unit for computing with rounded values.
AGREEMENT_UNITS = 0.5
ROUNDING_UNITS = 1


@dataclass(frozen=True)
class CheckedStep:
    """A step, with the paper's values and a verdict on each. Both are None if it prints none."""

    step: Step
    printed: np.ndarray | None  # text, shaped like the step's value
    verdicts: np.ndarray | None  # shaped likewise


@cache
def load_example(name: str) -> Any:
    """An example's entry in examples.yaml: its ``section``, ``inputs`` and ``printed`` values."""
    examples = OmegaConf.load(Path(__file__).with_name("examples.yaml"))
    return OmegaConf.to_container(OmegaConf.select(examples, name))


def check(name: str) -> list[CheckedStep]:
    """Recompute an example, and give a verdict on every value that the paper prints."""
    example = load_example(name)
    misprinted: dict[str, float] = {}
    exact_steps = _compute(name, example, misprinted)
    continued_steps = exact_steps  # computed from the misprints that have been seen so far

    checked_steps = []
    for index, step in enumerate(exact_steps):
        if step.name not in example["printed"]:
            checked_steps.append(CheckedStep(step, printed=None, verdicts=None))
            continue
        printed = np.array(example["printed"][step.name])
        verdicts = _verdicts(printed, step, continued_steps[index])
        checked_steps.append(CheckedStep(step, printed, verdicts))
        if printed.ndim == 0 and verdicts == MISPRINT:
            misprinted[step.name] = float(printed)
            continued_steps = _compute(name, example, misprinted)
    return checked_steps


def _compute(name: str, example: dict[str, Any], misprinted: dict[str, float]) -> list[Step]:
    if name == "ae":
        return ae_steps(example["inputs"], misprinted)
    if name == "vae":
        return vae_steps(example["inputs"], misprinted)
    if name in DERIVATIONS:
        return DERIVATIONS[name](example["inputs"])
    return pca_steps(example["inputs"], example["printed"])


def _verdicts(printed: np.ndarray, exact: Step, continued: Step) -> np.ndarray:
    """The first verdict that applies to each printed value of a step."""
    error = _error_in_units(printed, exact.value)
    agrees = error <= AGREEMENT_UNITS

    is_rounding = error <= ROUNDING_UNITS
    if exact.from_rounded is not None:
        is_rounding |= _error_in_units(printed, exact.from_rounded) <= ROUNDING_UNITS

    # An error is inherited if continuing from the earlier misprints removes at least half of the
    # part that rounding does not explain.
    unexplained = error - ROUNDING_UNITS
    still_unexplained = _error_in_units(printed, continued.value) - ROUNDING_UNITS
    is_inherited = still_unexplained <= unexplained / 2

    return np.select(
        [agrees, is_rounding, is_inherited], [AGREES, ROUNDING, INHERITED], default=MISPRINT
    )


def _error_in_units(printed: np.ndarray, value: np.ndarray | float) -> np.ndarray:
    """The absolute difference, in units of the last printed decimal place."""
    _, _, decimals = str(printed.flat[0]).partition(".")
    units = np.abs(printed.astype(float) - value) * 10 ** len(decimals)
    return np.round(units, 6)  # so that floating-point noise cannot push it over a threshold


def misprints(name: str) -> list[dict[str, str]]:
    """A row for each misprint of an example: where it is, what is printed and what is right."""
    section = load_example(name)["section"]
    rows = []
    for checked in check(name):
        if checked.printed is None:
            continue
        for position in np.argwhere(checked.verdicts == MISPRINT):
            index = tuple(position)
            rows.append(
                {
                    "section": section,
                    "value": _entry_name(checked.step.name, index),
                    "printed": str(checked.printed[index]),
                    "computed": f"{checked.step.value[index]:.4f}",
                }
            )
    return rows


def _entry_name(name: str, index: tuple[int, ...]) -> str:
    """One entry of an array, counted from 1 as in the paper. A scalar has only its name."""
    if not index:
        return name
    subscripts = ", ".join(str(position + 1) for position in index)
    return f"{name}[{subscripts}]"
