"""Limiting torch's threads without importing it, which takes seconds and only a network needs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


def set_torch_threads(n_threads: int | None) -> None:
    """Give torch so many threads, if it is loaded. None keeps its count."""
    if n_threads and "torch" in sys.modules:
        import torch

        torch.set_num_threads(n_threads)


@contextmanager
def limit_torch_threads(n_threads: int | None) -> Iterator[None]:
    """The same within a block. Enter it once the models exist, since a network imports torch."""
    previous = sys.modules["torch"].get_num_threads() if "torch" in sys.modules else None
    set_torch_threads(n_threads)
    try:
        yield
    finally:
        set_torch_threads(previous if n_threads else None)
