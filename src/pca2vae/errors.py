"""Errors that the user can correct, the checks that raise them, and the text of their messages."""

import json
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

# A longer name or cell is cut, so that it does not crowd out the rest of a message.
MAX_QUOTED_LENGTH = 60


class UserError(ValueError):
    """Bad input or settings. The message says what, where and what to do."""


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require that the setting ``name`` is one of ``choices``."""
    # ``value in choices`` would raise a TypeError for a list looked up in a dict or a set.
    if not any(value == choice for choice in choices):
        raise UserError(f"{name}={value!r} is not one of: {', '.join(map(str, choices))}.")


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    """Require that the setting ``name`` is an integer of at least ``minimum``."""
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_integer or int(value) < minimum:
        raise UserError(f"{name}={value!r} must be a whole number of at least {minimum}.")


def check_amount(name: str, value: Any, below: float = float("inf")) -> None:
    """Require that the setting ``name`` is a real number with ``0 <= value < below``."""
    if not isinstance(value, Real) or not 0 <= float(value) < below:
        raise UserError(f"{name}={value!r} must be a number from 0 up to, not including, {below}.")


@contextmanager
def without_traceback() -> Iterator[None]:
    """End a command with the message alone, for an error that is not a bug."""
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "2,000 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def quoted(text: str) -> str:
    """``text`` in double quotes for a message: cut if long, with control characters escaped."""
    if len(text) > MAX_QUOTED_LENGTH:
        text = text[: MAX_QUOTED_LENGTH - len("...")] + "..."
    return json.dumps(text, ensure_ascii=False)


def quoted_list(names: Sequence[str], most: int = 8) -> str:
    """The first ``most`` names in quotes, and a count of the rest: ``"a", "b" and 3 more``."""
    text = ", ".join(quoted(name) for name in names[:most])
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text
