"""Keeps the nested rules that release 0.2 had under ``models`` in conf/compare.yaml working.

``{rows: {0: a, 300: b}}`` is a from 0 rows on and b from 300 on, and likewise for ``features``,
``pixels`` and ``cells``. ``{steps: n}`` is the epochs that make n steps. ``keep`` changes nothing.
"""

from collections.abc import Mapping
from typing import Any

from pca2vae.selection.sizing import DataSize, Settings, epochs_for


def apply_overrides(
    preset: Settings, overrides: Mapping[str, Any], size: DataSize, batch_size: int | str | None
) -> Settings:
    """The preset with conf/compare.yaml's settings on top, be they plain values or rules."""
    values = {name: _evaluate(rule, size, batch_size) for name, rule in overrides.items()}
    return {name: value for name, value in (preset | values).items() if value != "keep"}


def _evaluate(rule: Any, size: DataSize, batch_size: int | str | None) -> Any:
    if not isinstance(rule, dict):
        return rule
    ((quantity, cases),) = rule.items()
    if quantity == "steps":
        return epochs_for(_evaluate(cases, size, batch_size), size.rows, batch_size)
    start = max(start for start in cases if start <= getattr(size, quantity))
    return _evaluate(cases[start], size, batch_size)
