"""A GPU simulated on the CPU, for finding the faults that only a second device shows.

Its tensors report torch's device ``meta`` and hold real CPU data, so a fit on it gives the CPU's
numbers. It raises ``DeviceError`` for what CUDA or Apple's MPS would refuse:

- tensors of two devices in one operation, or a draw on the device from a generator of the CPU;
- ``.numpy()`` on the device;
- float64 and ``cholesky_solve``, which MPS lacks (the second in torch 2.11);
- waiting for the host while a CUDA graph is captured.

It knows nothing of a real GPU's kernels, memory, streams, autocast or speed.
"""

import threading
from contextlib import contextmanager, nullcontext
from importlib import import_module
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode

from pca2vae.training import cuda_graphs, hardware

aten = torch.ops.aten

DEVICE = torch.device("meta")
CPU = torch.device("cpu")
COPIES = {aten._to_copy, aten.copy_}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
MISSING_ON_MPS = {aten.cholesky_solve}
# The host must wait for these, to learn a value or the shape of the result.
SYNCHRONIZING = {
    aten._local_scalar_dense,
    aten._linalg_check_errors,
    aten._unique2,
    aten.bincount,
    aten.equal,
    aten.masked_select,
    aten.nonzero,
}


class DeviceError(Exception):
    """What a real GPU would refuse. It is no RuntimeError, so that nothing catches it by chance."""


class DeviceTensor(torch.Tensor):
    """A tensor on the simulated device. ``on_cpu`` is the CPU tensor that holds its data."""

    @staticmethod
    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise DeviceError("MPS has no float64.")
        strides = None if values.is_sparse else values.stride()
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, values.shape, strides, dtype=values.dtype, device=DEVICE
        )
        tensor.on_cpu = values
        return tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise DeviceError(f"{operation} got a tensor that was left on the device.")

    def numpy(self, *, force=False):
        if not force:
            raise DeviceError("NumPy cannot read a tensor on the device. Call .cpu() first.")
        return self.detach().cpu().numpy()

    def tolist(self):
        return self.cpu().tolist()

    def coalesce(self):
        return DeviceTensor(self.on_cpu.coalesce())

    def __getitem__(self, index):
        # torch would make an array of indices into a real meta tensor, which has no values.
        return super().__getitem__(_convert(np.ndarray, torch.tensor, index))

    def __repr__(self):
        return f"DeviceTensor({self.on_cpu})"


class Graph:
    """A CUDA graph: a list of operations, with the very tensors that they read and write."""

    def __init__(self):
        self.operations = []
        self.replays = 0

    def replay(self):
        self.replays += 1
        if self.replays == 1:
            return  # unlike CUDA's capture, ours has already run the operations once
        with no_dispatch(), torch.no_grad():
            for operation, args, kwargs, outputs in self.operations:
                new_outputs = operation(*args, **kwargs)
                for old, new in zip(_tensors(outputs), _tensors(new_outputs), strict=True):
                    if old.data_ptr() != new.data_ptr():  # a view is up to date already
                        old.copy_(new)


class SimulatedGpu:
    """The state of the device, which all threads share.

    threads: the threads that have used it, in order. One is listed again after another's turn.
    graphs: the graphs that were captured on it.
    """

    def __init__(self):
        self.threads = []
        self.graphs = []
        self._capturing = False

    @contextmanager
    def capture(self, graph, **options):
        """Stand in for ``torch.cuda.graph``."""
        self.graphs.append(graph)
        self._capturing = True
        try:
            yield
        finally:
            self._capturing = False

    def run(self, operation, args, kwargs):
        """Check an operation of torch's, and compute it on the CPU."""
        inputs = _tensors([*args, *kwargs.values()])
        generator = kwargs.get("generator")
        reads_device = any(isinstance(tensor, DeviceTensor) for tensor in inputs)
        writes_device = kwargs.get("device", DEVICE if reads_device else CPU) == DEVICE
        if generator and writes_device:
            raise DeviceError(f"{operation} got a generator of another device.")
        if not reads_device and not writes_device:
            return operation(*args, **kwargs)

        if self.threads[-1:] != [threading.current_thread()]:
            self.threads.append(threading.current_thread())
        _check_devices(operation, args, inputs)
        if self._capturing:
            _check_capturable(operation, inputs, writes_device)

        cpu_args = _on_cpu(args)
        cpu_kwargs = {name: _on_cpu(value) for name, value in kwargs.items()}
        if "device" in kwargs:
            cpu_kwargs["device"] = CPU
        outputs = operation(*cpu_args, **cpu_kwargs)
        if self._capturing:
            self.graphs[-1].operations.append((operation, cpu_args, cpu_kwargs, outputs))

        if torch.Tag.inplace_view in operation.tags:  # such as squeeze_, which changes the shape
            with no_dispatch():
                operation(*args, **kwargs)
        if outputs is not None and inputs and operation.overloadpacket.__name__.endswith("_"):
            return args[0]  # it worked in place
        if not writes_device:
            return outputs
        return _convert(torch.Tensor, DeviceTensor, outputs)


def _tensors(nested):
    """The tensors within nested lists and tuples."""
    if isinstance(nested, list | tuple):
        return [tensor for part in nested for tensor in _tensors(part)]
    return [nested] if isinstance(nested, torch.Tensor) else []


def _convert(kind, function, nested):
    """Apply ``function`` to each instance of ``kind`` within nested lists and tuples."""
    if isinstance(nested, list | tuple):
        return type(nested)(_convert(kind, function, part) for part in nested)
    return function(nested) if isinstance(nested, kind) else nested


def _on_cpu(nested):
    return _convert(DeviceTensor, lambda tensor: tensor.on_cpu, nested)


def _is_host_array(tensor):
    """Whether it is on the CPU and more than a single number, which any device accepts."""
    return not isinstance(tensor, DeviceTensor) and tensor.ndim > 0


def _check_devices(operation, args, inputs):
    if operation.overloadpacket in MISSING_ON_MPS:
        raise DeviceError(f"{operation} is missing on MPS.")
    if operation.overloadpacket in COPIES:
        return
    if operation.overloadpacket in INDEXING:  # a device's tensor may have indices on the CPU
        inputs = _tensors((args[0], args[2:]))
    if any(map(_is_host_array, inputs)):
        raise DeviceError(f"{operation} got tensors of two devices.")


def _check_capturable(operation, inputs, writes_device):
    kind = operation.overloadpacket
    copies_from_host = any(map(_is_host_array, inputs)) or (
        kind in COPIES and any(tensor.is_cpu for tensor in inputs)
    )
    has_mask = kind is aten.index and any(mask.dtype == torch.bool for mask in inputs[1:])
    if kind in SYNCHRONIZING or has_mask or copies_from_host or not writes_device:
        raise DeviceError(f"A graph cannot capture {operation}, which waits for the host.")


class _Interception(TorchDispatchMode):
    """Hands each operation of the current thread to the simulated GPU."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return self.gpu.run(operation, args, kwargs or {})


@contextmanager
def simulated_gpu():
    """Within this block, ``device="auto"`` is a simulated GPU, in new threads too."""
    gpu = SimulatedGpu()
    run_thread = threading.Thread.run
    autocast = torch.autocast

    def run_intercepted(thread):
        with _Interception(gpu):
            run_thread(thread)

    def autocast_unless_simulated(device_type, *args, **kwargs):
        if device_type == DEVICE.type:
            return nullcontext()
        return autocast(device_type, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch, _Interception(gpu):
        torch.ones(1)  # the first interception imports modules, which must see the real torch
        patch.setenv("PCA2VAE_DEVICE", DEVICE.type)
        patch.setattr(hardware, "DEVICES", (*hardware.DEVICES, DEVICE.type))
        patch.setattr(hardware, "_is_available", lambda name: name == DEVICE.type)
        patch.setattr(cuda_graphs, "_is_cuda", lambda device: device == DEVICE)
        patch.setattr(threading.Thread, "run", run_intercepted)
        patch.setattr(import_module("torch.optim.adam"), "_device_dtype_check_for_fused", Mock())
        patch.setattr(torch, "autocast", autocast_unless_simulated)
        patch.setattr(torch.sparse, "mm", torch.mm)  # a DeviceTensor always claims to be dense
        patch.setattr(torch.cuda, "CUDAGraph", Graph)
        patch.setattr(torch.cuda, "graph", gpu.capture)
        patch.setattr(torch.cuda, "Stream", Mock)
        patch.setattr(torch.cuda, "current_stream", Mock)
        patch.setattr(torch.cuda, "stream", nullcontext)
        yield gpu
