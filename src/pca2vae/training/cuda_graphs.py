"""Replaying a training step from a CUDA graph, which saves launching its kernels one by one."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP = 3


class Replayed:
    """Wraps a step. The first calls with each batch shape run as usual, and count as training."""

    def __init__(self, step: Callable[..., Tensor]) -> None:
        self.step = step
        self.stream = torch.cuda.Stream()
        self.calls: Counter[torch.Size] = Counter()
        self.graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}

    def __call__(self, *batch: Tensor) -> Tensor:
        shape = batch[0].shape
        self.calls[shape] += 1
        if self.calls[shape] <= WARM_UP:
            # Libraries must set themselves up before capture, and off the default stream.
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                result = self.step(*batch)
            torch.cuda.current_stream().wait_stream(self.stream)
            return result
        if shape not in self.graphs:
            graph, inputs = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in batch]
            with torch.cuda.graph(graph, stream=self.stream):  # records the step, runs nothing
                self.graphs[shape] = graph, inputs, self.step(*inputs)
        graph, inputs, result = self.graphs[shape]
        for fixed, fresh in zip(inputs, batch, strict=True):
            fixed.copy_(fresh)
        graph.replay()
        return result
