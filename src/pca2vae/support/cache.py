"""A cache that lets the fits of one grid share what they all compute from the same array.

An array cannot be hashed and may change, so results are cached by the array's identity, and
only inside a ``caching`` block.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass
class _ArrayCache:
    """The results computed from one array, by function and arguments."""

    results: dict[Any, Any] = field(default_factory=dict)
    # Held while a result is computed, so that other threads wait for it. It is reentrant, because
    # one cached function may call another.
    lock: threading.RLock = field(default_factory=threading.RLock)


_CACHE_BY_ARRAY_ID: dict[int, _ArrayCache] = {}


@contextmanager
def caching(arrays: Iterable[np.ndarray]) -> Iterator[None]:
    """Cache results computed from ``arrays`` within this block, which must not change them."""
    # This keeps each array alive to the end of the block, so that no other array gets its id.
    new_arrays = {id(X): X for X in arrays if id(X) not in _CACHE_BY_ARRAY_ID}
    for array_id in new_arrays:
        _CACHE_BY_ARRAY_ID[array_id] = _ArrayCache()
    try:
        yield
    finally:
        for array_id in new_arrays:
            del _CACHE_BY_ARRAY_ID[array_id]


def cached_per_array(function: Function) -> Function:
    """Decorate ``function(X, *arguments)``, so that it runs once inside ``caching([X])``.

    The arguments must be hashable. Callers share the result, and must not change it.
    """

    @wraps(function)
    def cached_function(X: np.ndarray, *arguments: Any) -> Any:
        cache = _CACHE_BY_ARRAY_ID.get(id(X))
        if cache is None:
            return function(X, *arguments)
        call = (function, arguments)
        with cache.lock:
            if call not in cache.results:
                cache.results[call] = function(X, *arguments)
            return cache.results[call]

    return cast(Function, cached_function)
