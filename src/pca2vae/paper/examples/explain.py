"""A worked example as the text that `pca2vae explain` prints."""

from itertools import groupby

import numpy as np

from pca2vae.paper.examples.check import (
    AGREES,
    INHERITED,
    MISPRINT,
    ROUNDING,
    CheckedStep,
    check,
    load_example,
    misprints,
)
from pca2vae.paper.examples.steps import (
    DECIMALS,
    MAX_VALUES_WORKED_WHOLE,
    Step,
    as_text,
    named_inputs,
)

NOTATION = (
    "a · b is the dot product, and ||a|| is the length of a. Numbers are shown rounded,",
    "so a line that you work out by hand may differ in its last digits.",
)
SYMBOLS = {AGREES: " ", ROUNDING: "~", INHERITED: "<", MISPRINT: "!"}
LEGEND = (
    "~ carried rounding: a unit in the last place, or what the rounded inputs give",
    "< inherited from an earlier misprint",
    "! a misprint",
)

LINE_WIDTH = 100  # a longer step gets a line for each of its equalities


def explain(name: str) -> str:
    """An example's inputs, its steps and, if the paper prints its values, its misprints."""
    example = load_example(name)
    lines = [f"Section {example['section']}", "", *NOTATION, ""]
    for input_name, value in named_inputs(example["inputs"]).items():
        lines.append(f"  {input_name} = {value}")

    for heading, checked_steps in groupby(check(name), key=lambda checked: checked.step.heading):
        lines += ["", heading]
        for checked in checked_steps:
            is_small = checked.step.value.size <= MAX_VALUES_WORKED_WHOLE
            lines += _small_step_lines(checked) if is_small else _array_lines(checked)

    if example["printed"]:
        rows = misprints(name)
        lines += ["", *LEGEND, "", f"Misprints: {len(rows)}"]
        for row in rows:
            lines.append(f"  {row['value']}: printed {row['printed']}, computed {row['computed']}")
    return "\n".join(lines)


def _small_step_lines(checked: CheckedStep) -> list[str]:
    """The formula = the formula with numbers = the result, and then the paper's result."""
    step = checked.step
    result = as_text(step.value)
    parts = step.formula.split(" = ")
    if step.working != result:
        parts.append(step.working)
    paper_rows = _paper_rows(checked)
    parts.append(f"{result}    paper {' '.join(paper_rows[0].split())}" if paper_rows else result)

    label = f"  {step.name}: "
    one_line = label + " = ".join(parts)
    if len(one_line) <= LINE_WIDTH:
        return [one_line]
    first, *others = parts
    return [label + first, *(f"      = {part}" for part in others)]


def _array_lines(checked: CheckedStep) -> list[str]:
    """The formula, the working of the first entry, and each row above the paper's."""
    step = checked.step
    lines = [
        f"  {step.name}: {step.formula}",
        f"    first entry = {step.working} = {as_text(step.value.flat[0])}",
    ]
    paper_rows = _paper_rows(checked)
    for index, our_row in enumerate(_our_rows(step)):
        lines.append(f"    ours {our_row}".rstrip())
        if paper_rows:
            lines.append(f"    paper{paper_rows[index]}".rstrip())
    return lines


def _our_rows(step: Step) -> list[str]:
    values = step.value.round(DECIMALS) + 0.0  # adding 0.0 turns -0.0 into 0.0
    return ["".join(f"{value:9.{DECIMALS}f} " for value in row) for row in np.atleast_2d(values)]


def _paper_rows(checked: CheckedStep) -> list[str]:
    """Each row of the printed values, with the symbol of its verdict after each value."""
    if checked.printed is None or checked.verdicts is None:
        return []
    printed = np.atleast_2d(checked.printed)
    verdicts = np.atleast_2d(checked.verdicts)
    rows = []
    for printed_row, verdict_row in zip(printed, verdicts, strict=True):
        entries = zip(printed_row, verdict_row, strict=True)
        rows.append("".join(f"{text:>9}{SYMBOLS[verdict]}" for text, verdict in entries))
    return rows
