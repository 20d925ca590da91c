"""Encoding a categorical column: finding its levels, and each row's level."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.io.missing import find_missing
from pca2vae.io.numbers import as_written, is_number, parse_leniently, parse_truth_values

# Each level becomes a feature, so their number is limited. Rarer values count as missing.
MAX_LEVELS = 100
# In a code of up to this many letters, such as the genotypes Aa and AA, case tells levels apart.
MAX_CASE_SENSITIVE_LENGTH = 2


class Category(NamedTuple):
    """An encoded categorical column."""

    levels: tuple[str, ...]
    values: np.ndarray  # (rows,) each row's position in the levels, or NaN
    unknown: list[str]  # the cells that are neither a level nor missing, each once


def encode_category(
    column: pd.Series, model_levels: tuple[str, ...], is_missing: np.ndarray | None = None
) -> Category:
    """Encode a column by a fitted model's levels or, if none are given, by its commonest values.

    ``is_missing`` has shape (rows,). Without it, the column alone shows which cells are missing.
    """
    if is_missing is None:
        is_missing = find_missing(column)
    codes, distinct_cells = pd.factorize(column[~is_missing])
    texts = [as_written(cell) for cell in distinct_cells.tolist()]
    levels = model_levels or _commonest_levels(texts, np.bincount(codes, minlength=len(texts)))

    positions = match_levels(texts, levels)
    values = np.full(len(column), np.nan)
    values[~is_missing] = np.array(positions, np.float64)[codes]  # None becomes NaN
    unknown = [text for text, position in zip(texts, positions, strict=True) if position is None]
    return Category(levels, values, list(dict.fromkeys(unknown)))


def match_levels(texts: Sequence[str], levels: Sequence[str]) -> list[int | None]:
    """The position in ``levels`` of each of a column's distinct values, or None if it has none.

    A value that is no spelling of a level may still mean one, as 1 means "yes", or be the only
    level that differs from it in case alone, as "m" does from "M".
    """
    by_text = {level: position for position, level in enumerate(levels)}
    by_key = {_level_key(level): position for position, level in enumerate(levels)}
    by_truth = {truth: by_text[level] for level, truth in parse_truth_values(levels).items()}
    by_lower_case: dict[str, int | None] = {}
    for index, level in enumerate(levels):
        is_ambiguous = level.casefold() in by_lower_case
        by_lower_case[level.casefold()] = None if is_ambiguous else index
    truths = parse_truth_values(texts)

    positions = []
    for text in texts:
        position = by_text.get(text, by_key.get(_level_key(text)))
        if position is None and text in truths:
            position = by_truth.get(truths[text])
        if position is None:
            position = by_lower_case.get(text.casefold())
        positions.append(position)
    return positions


def _level_key(text: str) -> object:
    """What all spellings of one level share: "1.0" gives 1.0, and "New  York." gives "new york"."""
    if is_number(text):
        return parse_leniently(text)
    text = unicodedata.normalize("NFKC", text).removesuffix(".")
    is_short_code = len(text) <= MAX_CASE_SENSITIVE_LENGTH and text.casefold() != "no"
    if is_short_code:
        return text
    return " ".join(text.casefold().split())


def _commonest_levels(texts: Sequence[str], counts: np.ndarray) -> tuple[str, ...]:
    """The commonest levels in alphabetical order, each in its commonest spelling."""
    # "Male" and "male " are spellings of one level, and so are "True" and "yes".
    truths = parse_truth_values(texts)
    spellings: dict[object, Counter[str]] = {}
    for text, count in zip(texts, counts, strict=True):
        key = truths.get(text, _level_key(text))
        spellings.setdefault(key, Counter())[text] += count

    commonest = sorted(spellings.values(), key=Counter.total, reverse=True)[:MAX_LEVELS]
    levels = []
    for spelling_counts in commonest:
        [(spelling, _)] = spelling_counts.most_common(1)
        levels.append(spelling)
    return tuple(sorted(levels))
