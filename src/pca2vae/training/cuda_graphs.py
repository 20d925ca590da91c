"""Replaying a training step from a CUDA graph, which saves launching its kernels one by one."""

import warnings
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from pca2vae.training.run import TrainingRun
from pca2vae.training.settings import TrainingSettings

# CUDA's libraries set themselves up in the first steps, which a graph must not record.
WARM_UP_STEPS = 3

Step = Callable[..., Tensor]


def replay_if_enabled(step: Step, settings: TrainingSettings, run: TrainingRun) -> Step:
    """``step``, replayed from a graph if the settings ask for that. Warns if it cannot be."""
    if not settings.cuda_graph:
        return step
    if not _is_cuda(run.device):
        reason = f"the device is {run.device.type}"
    elif settings.annealed:
        reason = "annealed=True changes the learning rate, which a graph would freeze"
    elif not run.capturable:
        reason = "a graph cannot capture dropout, or a loss that is not marked as capturable"
    else:
        return ReplayedStep(step)
    warnings.warn(f"cuda_graph=True has no effect, since {reason}.", stacklevel=1)
    return step


def _is_cuda(device: torch.device) -> bool:
    return device.type == "cuda"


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
        # By default a CUDA call in any thread, such as asking for the free memory, may spoil it.
        with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
            output = self.step(*inputs)
        return _Recording(graph, inputs, output)
