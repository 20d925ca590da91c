"""Limiting torch's threads without importing it, which takes seconds and only a network needs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


def torch_is_loaded() -> bool:
    """Whether anything has imported torch. Until then, it has no threads to limit."""
    return "torch" in sys.modules


@contextmanager
def limit_torch_threads(n_threads: int | None) -> Iterator[None]:
    """Give torch so many threads within the block, if it is loaded. None keeps its count.

    Enter the block once the models exist, since it is a network's module that imports torch.
    """
    if n_threads is None or not torch_is_loaded():
        yield
        return
    import torch

    previous = torch.get_num_threads()
    torch.set_num_threads(n_threads)
    try:
        yield
    finally:
        torch.set_num_threads(previous)
