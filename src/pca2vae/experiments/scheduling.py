"""Which fits are trained together, and what a fit takes in memory and in time."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch

from pca2vae.models.common.base import Model
from pca2vae.models.neural.estimator import NeuralModel
from pca2vae.support.files import to_json
from pca2vae.support.memory import free_memory
from pca2vae.training.hardware import pick_device

CPU_STACK_WEIGHTS = 1_500_000  # beyond this a stack leaves the cache, and gains nothing


def training_bytes(model: Model, rows: int, features: int) -> int:
    """A generous guess at the memory that a fit takes beside the data."""
    if not isinstance(model, NeuralModel):  # a decomposition
        covariance = getattr(model, "solver", None) == "covariance"
        return 4 * 8 * features * (features if covariance else min(rows, 5 * features))
    # Weights with Adam's state and copies, and a batch's activations.
    per_row = 12 * sum(_widths(model, features)) + 75 * features * _convolves(model)
    return 4 * (7 * _weights(model, features) + model._batch_size(rows) * per_row)


def cost(models: Sequence[Model], rows: int, features: int) -> float:
    """Roughly the seconds that a bundle takes on one core. Only the ratios are relied on."""
    model = models[0]
    if not isinstance(model, NeuralModel):
        return len(models) * (0.02 + rows * features * 2e-8)
    rows *= model._repeats_per_epoch(rows)
    batch = model._batch_size(rows)
    per_row = 3e-6 * features if _convolves(model) else 2e-10 * _weights(model, features) + 3e-6
    steps = model._epochs(rows) * math.ceil(rows / batch)
    return steps * (0.002 + len(models) * batch * per_row)


def bundles(
    models: Sequence[Model], rows: int, features: int, on_cpu: bool = False
) -> list[list[int]]:
    """Fits that differ only in K and seed go together, as many as memory allows.

    The bundles never depend on the number of workers, so neither do the results.
    """
    alike: dict[str, list[int]] = {}
    for index, model in enumerate(models):
        key: object = index
        if isinstance(model, NeuralModel) and model._stackable() and (on_cpu or on_gpu(model)):
            # Padding K is cheap, unless each row solves a system of that size.
            padded = {} if model._allows_nan else {"n_components": None}
            key = [type(model).__name__, model.get_params() | padded | {"random_state": None}]
        alike.setdefault(to_json(key), []).append(index)
    result = []
    for family in alike.values():
        first, size = models[family[0]], 1
        if len(family) > 1 and on_gpu(first):
            free = torch.cuda.mem_get_info()[0] - 4 * rows * features
            size = max(1, free // 2 // training_bytes(first, rows, features))
        elif isinstance(first, NeuralModel):
            size = max(1, CPU_STACK_WEIGHTS // _weights(first, features))
        size = math.ceil(len(family) / math.ceil(len(family) / size))
        result += [family[start : start + size] for start in range(0, len(family), size)]
    return result


def workers(models: Sequence[Model], shape: tuple[int, ...], wanted: int) -> int:
    """As many as are wanted and fit in memory. A GPU is filled by stacking, so it gets one."""
    largest = max(training_bytes(model, *shape) for model in models)
    return 1 if any(map(on_gpu, models)) else max(1, min(wanted, free_memory() // (2 * largest)))


def on_gpu(model: Model) -> bool:
    return isinstance(model, NeuralModel) and pick_device(model.device).type == "cuda"


def _widths(model: NeuralModel, features: int) -> list[int]:
    return [features, *model._hidden(), model.n_components]


def _weights(model: NeuralModel, features: int) -> int:
    return 2 * sum(a * b for a, b in pairwise(_widths(model, features)))


def _convolves(model: Model) -> bool:
    return getattr(model, "image_shape", None) is not None
