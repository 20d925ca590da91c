"""Set each computed value beside the printed one, and tell misprints from what follows them."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import OmegaConf

from pca2vae.paper.examples.linear import pca_steps
from pca2vae.paper.examples.networks import ae_steps, vae_steps
from pca2vae.paper.examples.steps import Step

EXAMPLES = ("pca-2d", "pca-4d", "ae", "vae")

AGREES, ROUNDING, INHERITED, MISPRINT = "agrees", "rounding", "inherited", "misprint"
MARKS = {AGREES: " ", ROUNDING: "~", INHERITED: "<", MISPRINT: "!"}
LEGEND = (
    "~ carried rounding: a unit in the last place, or what the rounded inputs give",
    "< inherited from an earlier misprint",
    "! a misprint",
)


@dataclass(frozen=True)
class Checked:
    step: Step
    printed: np.ndarray | None  # text, shaped like the value
    verdicts: np.ndarray | None


def example(name: str) -> Any:
    examples = OmegaConf.load(Path(__file__).with_name("examples.yaml"))
    return OmegaConf.to_container(OmegaConf.select(examples, name))


def check(name: str) -> list[Checked]:
    given = example(name)
    printed = {key: np.array(value) for key, value in given["printed"].items()}

    def steps(slips: dict[str, Any]) -> list[Step]:
        if name.startswith("pca"):
            return pca_steps(given["inputs"], given["printed"])
        return {"ae": ae_steps, "vae": vae_steps}[name](given["inputs"], slips)

    checked: list[Checked] = []
    slips: dict[str, Any] = {}
    exact = carried = steps(slips)
    for index, step in enumerate(exact):
        if (text := printed.get(step.name)) is None:
            checked.append(Checked(step, None, None))
            continue
        off, off_carried = (_units_off(text, own.value) for own in (step, carried[index]))
        rounded = off if step.from_rounded is None else _units_off(text, step.from_rounded)
        # Inherited: going on from the earlier misprint closes most of what rounding leaves open.
        inherited = off_carried - 1 <= (off - 1) / 2
        verdicts = np.select(
            [off <= 0.5, np.minimum(off, rounded) <= 1, inherited],
            [AGREES, ROUNDING, INHERITED],
            MISPRINT,
        )
        checked.append(Checked(step, text, verdicts))
        if text.ndim == 0 and verdicts == MISPRINT:
            slips[step.name] = float(text)
            carried = steps(slips)
    return checked


def _units_off(text: np.ndarray, value: np.ndarray | float) -> np.ndarray:
    """The difference, in units of the last printed place."""
    decimals = len(str(text.flat[0]).partition(".")[2])
    return np.round(np.abs(text.astype(float) - value) * 10**decimals, 6)


def misprints(name: str) -> list[dict[str, str]]:
    section = example(name)["section"]
    return [
        {
            "section": section,
            "value": one.step.name + (str([int(i) + 1 for i in place]) if len(place) else ""),
            "printed": str(one.printed[tuple(place)]),
            "computed": f"{one.step.value[tuple(place)]:.4f}",
        }
        for one in check(name)
        if one.printed is not None
        for place in np.argwhere(one.verdicts == MISPRINT)
    ]


def explain(name: str) -> str:
    given = example(name)
    inputs = {**given["inputs"].pop("weights", {}), **given["inputs"]}
    lines = [f"Section {given['section']}", "", *(f"  {n} = {v}" for n, v in inputs.items())]
    for part, those in groupby(check(name), key=lambda one: one.step.part):
        lines += ["", part]
        for one in those:
            lines += _lines(one)
    found = [
        "  {value}: printed {printed}, computed {computed}".format(**row) for row in misprints(name)
    ]
    return "\n".join([*lines, "", *LEGEND, "", f"Misprints: {len(found)}", *found])


def _lines(one: Checked) -> list[str]:
    """A short value stands beside the paper's; each row of a longer one stands above it."""
    label = f"  {one.step.name}: {one.step.formula}"
    values = np.atleast_2d(one.step.value.round(4) + 0.0)  # + 0.0 turns -0.0 into 0.0
    ours = ["".join(f"{value:9.4f} " for value in row) for row in values]
    theirs = [""] * len(ours)
    if one.printed is not None and one.verdicts is not None:
        theirs = [
            "".join(f"{text:>9}{MARKS[verdict]}" for text, verdict in zip(*row, strict=True))
            for row in zip(np.atleast_2d(one.printed), np.atleast_2d(one.verdicts), strict=True)
        ]
    if values.size <= 2:
        return [f"{label:<50}{ours[0]:<20}{theirs[0] and 'paper'}{theirs[0]}".rstrip()]
    rows = [(f"    ours {a}", b and f"    paper{b}") for a, b in zip(ours, theirs, strict=True)]
    return [label, *(line.rstrip() for pair in rows for line in pair if line)]
