"""Encoding a categorical column: finding its levels, and each row's level."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.io.numbers import MISSING_MARKERS, as_written, is_number, parse_leniently

# Each level becomes a feature, so their number is limited. Rarer values count as missing.
MAX_LEVELS = 100
# In a code of up to this many letters, such as the genotypes Aa and AA, case tells levels apart.
MAX_CASE_SENSITIVE_LENGTH = 2


class Category(NamedTuple):
    """An encoded categorical column."""

    levels: tuple[str, ...]
    values: np.ndarray  # (rows,) each row's position in the levels, or NaN
    unknown: list[str]  # the cells that are neither a level nor missing, each once


def encode_category(column: pd.Series, model_levels: tuple[str, ...]) -> Category:
    """Encode a column by a fitted model's levels or, if none are given, by its commonest values."""
    codes, distinct_cells = pd.factorize(column)  # an empty cell has the code -1
    texts = [as_written(cell) for cell in distinct_cells.tolist()]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    missing_markers = _missing_markers([*texts, *model_levels])

    # "Male" and "male " are spellings of one level.
    spellings: dict[object, Counter[str]] = {}
    for text, count in zip(texts, counts, strict=True):
        if text.casefold() not in missing_markers:
            spellings.setdefault(_level_key(text), Counter())[text] += count
    levels = model_levels or _commonest_levels(list(spellings.values()))

    positions = {_level_key(level): position for position, level in enumerate(levels)}
    value_by_code = np.full(len(texts) + 1, np.nan)  # the last entry serves the code -1
    for code, text in enumerate(texts):
        if text.casefold() not in missing_markers:
            value_by_code[code] = positions.get(_level_key(text), np.nan)
    unknown = [next(iter(spellings[key])) for key in spellings if key not in positions]
    return Category(levels, value_by_code[codes], unknown)


def _missing_markers(texts: Sequence[str]) -> set[str]:
    """The ways to write a missing value in a category that has these values."""
    markers = MISSING_MARKERS - {"none"}  # "none" is an answer, as in "payment plan: none"
    if "+" in texts:
        markers.remove("-")  # then "-" is a negative result
    return markers


def _level_key(text: str) -> object:
    """What all spellings of one level share: "1.0" gives 1.0, and "New  York." gives "new york"."""
    if is_number(text):
        return parse_leniently(text)
    text = unicodedata.normalize("NFKC", text).removesuffix(".")
    is_short_code = len(text) <= MAX_CASE_SENSITIVE_LENGTH and text.casefold() != "no"
    if is_short_code:
        return text
    return " ".join(text.casefold().split())


def _commonest_levels(spellings: list[Counter[str]]) -> tuple[str, ...]:
    """The commonest levels in alphabetical order, each in its commonest spelling."""
    commonest = sorted(spellings, key=Counter.total, reverse=True)[:MAX_LEVELS]
    levels = []
    for counts in commonest:
        [(spelling, _)] = counts.most_common(1)
        levels.append(spelling)
    return tuple(sorted(levels))
