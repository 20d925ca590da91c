"""Which fits are trained together, and estimates of a fit's memory and time."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, TypeGuard

from pca2vae.models.common.base import Model
from pca2vae.support.files import to_json
from pca2vae.support.memory import free_memory

if TYPE_CHECKING:
    from pca2vae.models.neural.estimator import NeuralModel

# A stack with more weights than this does not fit in a CPU's cache, and saves no time.
CPU_STACK_WEIGHTS = 600_000

# Memory. These counts are generous guesses.
FLOAT32_BYTES = 4
FLOAT64_BYTES = 8
MATRIX_COPIES = 4  # the matrix that is decomposed, its factors and the solver's workspace
MAX_ROWS_PER_FEATURE = 5  # the tallest matrix that a decomposition is assumed to work on
FLOATS_PER_WEIGHT = 7  # the weight, its gradient, Adam's two moments, and copies
FLOATS_PER_UNIT = 12  # a dense unit's activations and gradients, for one row
FLOATS_PER_PIXEL = 75  # the feature maps of a convolutional network, for one row

# Time on one core. Only the ratios between these matter.
SECONDS_PER_DECOMPOSITION = 0.02
SECONDS_PER_DECOMPOSED_VALUE = 2e-8
SECONDS_PER_STEP = 0.002  # Python's overhead, which a stack pays once
SECONDS_PER_ROW = 3e-6
SECONDS_PER_ROW_AND_WEIGHT = 2e-10
SECONDS_PER_ROW_AND_PIXEL = 3e-6


def is_network(model: Model) -> TypeGuard["NeuralModel"]:
    """Whether the model is trained by gradient descent."""
    return model._is_network


def training_bytes(model: Model, rows: int, features: int) -> int:
    """An upper estimate of the memory that a fit needs, not counting the data."""
    if not is_network(model):
        if getattr(model, "solver", None) == "covariance":
            matrix_rows = features
        else:
            matrix_rows = min(rows, MAX_ROWS_PER_FEATURE * features)
        return MATRIX_COPIES * FLOAT64_BYTES * features * matrix_rows

    floats_per_row = FLOATS_PER_UNIT * sum(_layer_widths(model, features))
    if _is_convolutional(model):
        floats_per_row += FLOATS_PER_PIXEL * features
    weight_floats = FLOATS_PER_WEIGHT * _count_weights(model, features)
    batch_floats = model._batch_size(rows) * floats_per_row
    return FLOAT32_BYTES * (weight_floats + batch_floats)


def cost(models: Sequence[Model], rows: int, features: int) -> float:
    """Roughly the seconds that it takes to fit these models together on one core."""
    model = models[0]
    if not is_network(model):
        seconds = SECONDS_PER_DECOMPOSITION + rows * features * SECONDS_PER_DECOMPOSED_VALUE
        return len(models) * seconds

    rows_per_epoch = rows * model._repeats_per_epoch(rows)
    batch_size = model._batch_size(rows_per_epoch)
    steps = model._epochs(rows_per_epoch) * math.ceil(rows_per_epoch / batch_size)
    if _is_convolutional(model):
        seconds_per_row = SECONDS_PER_ROW_AND_PIXEL * features
    else:
        weights = _count_weights(model, features)
        seconds_per_row = SECONDS_PER_ROW_AND_WEIGHT * weights + SECONDS_PER_ROW
    return steps * (SECONDS_PER_STEP + len(models) * batch_size * seconds_per_row)


def plan_stacks(
    models: Sequence[Model], rows: int, features: int, stack_on_cpu: bool = False
) -> list[list[int]]:
    """Divide the models into stacks, some of which hold just one. Returns their indices.

    Networks that differ only in K and seed go together, as many as memory allows. The stacks
    do not depend on the number of workers, so the results do not either.
    """
    groups: dict[str | int, list[int]] = {}
    for index, model in enumerate(models):
        if (
            is_network(model)
            and model._stackable()
            and (stack_on_cpu or _device_type(model) == "cuda")
        ):
            groups.setdefault(_stacking_key(model), []).append(index)
        else:
            groups[index] = [index]

    index_lists = []
    for indices in groups.values():
        if len(indices) == 1:
            index_lists.append(indices)
        else:
            max_size = _max_stack_size(models[indices[0]], rows, features)
            index_lists += _split_evenly(indices, max_size)
    return _with_even_number_of_stacks(index_lists, models, rows, features)


def _with_even_number_of_stacks(
    index_lists: list[list[int]], models: Sequence[Model], rows: int, features: int
) -> list[list[int]]:
    """Halve the quickest of an odd number of stacks, so that two cores share the work evenly."""
    stacks = [indices for indices in index_lists if len(indices) > 1]
    if len(stacks) % 2 == 0 or _device_type(models[stacks[0][0]]) != "cpu":
        return index_lists

    def cost_of(indices: list[int]) -> float:
        return cost([models[index] for index in indices], rows, features)

    quickest = min(stacks, key=cost_of)
    others = [indices for indices in index_lists if indices is not quickest]
    return others + _split_evenly(quickest, math.ceil(len(quickest) / 2))


def count_workers(models: Sequence[Model], shape: tuple[int, ...], wanted: int) -> int:
    """The number of workers to use: ``wanted``, or as many as fit in half of the free memory."""
    if any(_device_type(model) != "cpu" for model in models):
        return 1  # a GPU trains one stack at a time
    bytes_per_worker = max(training_bytes(model, *shape) for model in models)
    affordable = free_memory() // (2 * bytes_per_worker)
    return max(1, min(wanted, affordable))


def _device_type(model: Model) -> str:
    """Where a model will be trained. Only networks leave the CPU."""
    if not is_network(model):
        return "cpu"
    from pca2vae.training.hardware import pick_device  # torch is slow to import

    return pick_device(model.device).type


def _stacking_key(model: "NeuralModel") -> str:
    """Text that is equal for networks that can be trained in one stack."""
    parameters = model.get_params()
    parameters["random_state"] = None
    parameters["n_components"] = None  # codes are padded to the largest K in a stack
    return to_json([type(model).__name__, parameters])


def _max_stack_size(model: Model, rows: int, features: int) -> int:
    """How many such networks fit in half of the GPU's free memory, or in the CPU's cache."""
    if _device_type(model) == "cuda":
        import torch

        free_bytes, _ = torch.cuda.mem_get_info()
        free_bytes -= FLOAT32_BYTES * rows * features  # the data
        return max(1, free_bytes // 2 // training_bytes(model, rows, features))
    assert is_network(model)
    return max(1, CPU_STACK_WEIGHTS // _count_weights(model, features))


def _split_evenly(indices: list[int], max_size: int) -> list[list[int]]:
    """The fewest parts of at most ``max_size``, in similar sizes."""
    parts = math.ceil(len(indices) / max_size)
    size = math.ceil(len(indices) / parts)
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def _layer_widths(model: "NeuralModel", features: int) -> list[int]:
    return [features, *model._hidden(), model.n_components]


def _count_weights(model: "NeuralModel", features: int) -> int:
    """The weights of a dense encoder and of a decoder that mirrors it."""
    layers = pairwise(_layer_widths(model, features))
    return 2 * sum(inputs * outputs for inputs, outputs in layers)


def _is_convolutional(model: Model) -> bool:
    return getattr(model, "image_shape", None) is not None
