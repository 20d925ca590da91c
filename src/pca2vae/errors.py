"""Faults that the user can mend, and how commands report them."""

import json
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any


class UserError(ValueError):
    """Bad input or settings. The message says what, where and what to do."""


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(value == choice for choice in choices):
        raise UserError(f"{name}={value!r} is not one of: {', '.join(map(str, choices))}.")


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise UserError(f"{name}={value!r} must be a whole number of at least {minimum}.")


def check_amount(name: str, value: Any, below: float = float("inf")) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < below:
        raise UserError(f"{name}={value!r} must be a number from 0 up to, not including, {below}.")


@contextmanager
def without_traceback() -> Iterator[None]:
    """End a command with the message alone when the fault is not a bug."""
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")


def quoted(text: str) -> str:
    """On one line, without control characters, and not too long."""
    return json.dumps(text if len(text) <= 60 else text[:57] + "...", ensure_ascii=False)


def quoted_list(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more
