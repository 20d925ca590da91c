"""Letting the fits of one grid share what they all compute from the same rows."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_KEPT: dict[int, tuple[threading.RLock, dict[Any, Any]]] = {}


@contextmanager
def caching(arrays: Iterable[np.ndarray]) -> Iterator[None]:
    """Within this block the arrays do not change, so results about them may be kept."""
    held = {id(X): X for X in arrays if id(X) not in _KEPT}
    _KEPT.update({key: (threading.RLock(), {}) for key in held})
    try:
        yield
    finally:
        for key in held:
            del _KEPT[key]


def cached_per_array(function: Function) -> Function:
    """For a function of an array and hashable arguments. Callers must not change its result."""

    @wraps(function)
    def once(X: np.ndarray, *arguments: Any) -> Any:
        if id(X) not in _KEPT:
            return function(X, *arguments)
        lock, kept = _KEPT[id(X)]
        with lock:
            if (function, arguments) not in kept:
                kept[function, arguments] = function(X, *arguments)
            return kept[function, arguments]

    return cast(Function, once)
