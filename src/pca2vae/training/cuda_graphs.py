"""Replaying a training step from a CUDA graph, which saves launching its kernels one by one."""

import warnings
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from pca2vae.training.run import Run, Terms

# CUDA's libraries set themselves up in the first steps, which a graph must not record.
WARM_UP_STEPS = 3
# A graph can capture the losses of these models and of their subclasses. It cannot capture one that
# reads a value on the host, copies from the host, or makes a tensor whose shape depends on values.
CAPTURABLE = {"Autoencoder", "VAE"}

Step = Callable[..., Terms]


def replay(step: Step, run: Run, optimizer: torch.optim.Optimizer) -> Step:
    """``step``, replayed from a graph. Where it cannot be, this warns why and returns ``step``."""
    model = run.model
    if not _is_cuda(run.x.device):
        reason = f"the device is {run.x.device.type}"
    elif model.annealed:
        reason = "annealed=True changes the learning rate, which a graph would freeze"
    elif CAPTURABLE.isdisjoint(base.__name__ for base in type(model).__mro__):
        reason = f"a graph cannot capture the loss of {type(model).__name__}"
    elif model.get_params()["dropout"]:
        reason = "a graph cannot capture dropout"
    else:
        for group in optimizer.param_groups:
            group["capturable"] = True
        return ReplayedStep(step)
    warnings.warn(f"cuda_graph=True has no effect, since {reason}.", stacklevel=1)
    return step


def _is_cuda(device: torch.device) -> bool:
    return device.type == "cuda"


class _Recording(NamedTuple):
    """A graph, and the fixed tensors that it reads and writes."""

    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Terms


class ReplayedStep:
    """A step that is recorded once for each shape of batch, and replayed from then on.

    The first calls with each shape run as usual, and count as training.
    """

    def __init__(self, step: Step) -> None:
        self.step = step
        self.stream = torch.cuda.Stream()
        self.calls: Counter[torch.Size] = Counter()
        self.recordings: dict[torch.Size, _Recording] = {}

    def __call__(self, *batch: Tensor) -> Terms:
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

    def _warm_up(self, batch: tuple[Tensor, ...]) -> Terms:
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
