"""Categories: finding a column's levels, and the level of each cell."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.io.cells import parse_leniently, parse_truth_values

MAX_LEVELS = 100  # each level becomes a feature, so their number is limited
# In a code of up to this many letters, such as the genotypes Aa and AA, case tells levels apart.
MAX_CASE_SENSITIVE_LENGTH = 2

AMBIGUOUS_WORDS = ("none", "na")  # missing among numbers, but among words they may be levels
# The codes among which a spelling is one more: "NA" among EU and APAC, and "Na" among K and Cl.
SIMILAR_CODE = {"NA": re.compile(r"[A-Z]{2,5}"), "Na": re.compile(r"[A-Z][a-z]?")}


class Category(NamedTuple):
    """An encoded column."""

    levels: tuple[str, ...]
    values: np.ndarray  # (rows,) each row's position in the levels, or NaN
    unknown: list[str]  # the cells that are neither a level nor missing, each once


def encode_category(
    cells: np.ndarray, is_missing: np.ndarray, levels: tuple[str, ...] = ()
) -> Category:
    """Encode cells of text by a fitted model's levels or, without any, by the commonest values."""
    codes, distinct = pd.factorize(cells[~is_missing])
    texts = distinct.tolist()
    levels = levels or _commonest_levels(texts, np.bincount(codes, minlength=len(texts)))
    positions = match_levels(texts, levels)
    values = np.full(len(cells), np.nan)
    values[~is_missing] = np.array(positions, np.float64)[codes]  # None becomes NaN
    unknown = [text for text, position in zip(texts, positions, strict=True) if position is None]
    return Category(levels, values, unknown)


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


def is_level(marker: str, values: Collection[str], sure_gaps: Collection[str]) -> bool:
    """Whether a usual spelling of a missing value is in fact a level, beside these ``values``.

    ``sure_gaps`` are the spellings that surely mean a missing value in this table.
    """
    if marker == "-":
        return "+" in values  # then it is a negative result
    if marker.casefold() not in AMBIGUOUS_WORDS:
        return False
    if values and len(parse_truth_values(values)) == len(values):
        return False  # besides yes and no, there is only the unanswered
    similar_code = SIMILAR_CODE.get(marker)
    if similar_code and values and all(map(similar_code.fullmatch, values)):
        return True
    if marker.casefold() == "none":
        return True  # an answer, as in "payment plan: none"
    return bool(sure_gaps) and marker not in sure_gaps  # a table writes its gaps in one way


def _level_key(text: str) -> object:
    """What all spellings of one level share: "1.0" gives 1.0, and "New  York." gives "new york"."""
    number = parse_leniently(text)
    if number is not None:
        return number
    text = unicodedata.normalize("NFKC", text).removesuffix(".")
    is_short_code = len(text) <= MAX_CASE_SENSITIVE_LENGTH and text.casefold() != "no"
    return text if is_short_code else " ".join(text.casefold().split())


def _commonest_levels(texts: Sequence[str], counts: np.ndarray) -> tuple[str, ...]:
    """The commonest levels in alphabetical order, each in its commonest spelling."""
    # "Male" and "male" are spellings of one level, and so are "True" and "yes".
    truths = parse_truth_values(texts)
    spellings: dict[object, Counter[str]] = {}
    for text, count in zip(texts, counts, strict=True):
        key = truths.get(text, _level_key(text))
        spellings.setdefault(key, Counter())[text] += count
    commonest = sorted(spellings.values(), key=Counter.total, reverse=True)[:MAX_LEVELS]
    return tuple(sorted(max(counts, key=counts.__getitem__) for counts in commonest))
