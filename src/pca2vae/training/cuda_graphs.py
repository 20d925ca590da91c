"""Replaying a training step from a CUDA graph, which saves launching its kernels one by one."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from pca2vae.training.settings import TrainingSettings

# CUDA's libraries set themselves up in the first steps, which a graph must not record.
WARM_UP_STEPS = 3

Step = Callable[..., Tensor]


def replay_if_enabled(step: Step, settings: TrainingSettings, device: torch.device) -> Step:
    """``step``, replayed from a graph if the settings ask for that and it is possible.

    A graph would freeze the learning rate, so an annealed fit is never replayed.
    """
    if settings.cuda_graph and not settings.annealed and device.type == "cuda":
        return ReplayedStep(step)
    return step


class _Recording(NamedTuple):
    """A graph, and the fixed tensors that it reads and writes."""

    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class ReplayedStep:
    """A step that is recorded once for each shape of batch, and replayed from then on.

    The first calls with each shape run as usual, and count as training.
    """

    def __init__(self, step: Step) -> None:
        self.step = step
        self.stream = torch.cuda.Stream()
        self.calls: Counter[torch.Size] = Counter()
        self.recordings: dict[torch.Size, _Recording] = {}

    def __call__(self, *batch: Tensor) -> Tensor:
        """Take the step on this batch."""
        shape = batch[0].shape
        self.calls[shape] += 1
        if self.calls[shape] <= WARM_UP_STEPS:
            return self._warm_up(batch)
        if shape not in self.recordings:
            self.recordings[shape] = self._record(batch)

        recording = self.recordings[shape]
        for graph_input, tensor in zip(recording.inputs, batch, strict=True):
            graph_input.copy_(tensor)
        recording.graph.replay()
        return recording.output

    def _warm_up(self, batch: tuple[Tensor, ...]) -> Tensor:
        """Run the step off the default stream, as torch requires before a recording."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            output = self.step(*batch)
        torch.cuda.current_stream().wait_stream(self.stream)
        return output

    def _record(self, batch: tuple[Tensor, ...]) -> _Recording:
        """Record the step's kernels without running them."""
        graph = torch.cuda.CUDAGraph()
        inputs = [tensor.clone() for tensor in batch]
        with torch.cuda.graph(graph, stream=self.stream):
            output = self.step(*inputs)
        return _Recording(graph, inputs, output)
