"""Rough estimates of a fit's memory and time, by which fits are scheduled."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, TypeGuard

from pca2vae.models.common.base import Model
from pca2vae.support.memory import free_memory

if TYPE_CHECKING:
    from pca2vae.models.common.neural import NeuralModel

TYPICAL_HIDDEN = (128, 128)  # for a network that chooses its own widths

# Memory. These counts are generous guesses.
MATRIX_COPIES = 4  # the matrix that is decomposed, its factors and the solver's workspace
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
    """Whether the model is trained by gradient descent. Unlike isinstance, this needs no torch."""
    return model._is_network


def training_bytes(model: Model, rows: int, features: int) -> int:
    """An upper estimate of the memory that a fit needs, with its own copy of the rows."""
    if not is_network(model):
        floats = MATRIX_COPIES * features * min(rows, features) + 2 * rows * features
        if getattr(model, "solver", None) == "covariance":
            floats += MATRIX_COPIES * features**2
        return 8 * floats

    floats_per_row = FLOATS_PER_UNIT * sum(layer_widths(model, features))
    if _is_convolutional(model):
        floats_per_row += FLOATS_PER_PIXEL * features
    floats = rows * features
    floats += FLOATS_PER_WEIGHT * count_weights(model, features)
    floats += max(model.batch_sizes(rows)) * floats_per_row
    return floats * (8 if model.precision == "float64" else 4)


def seconds(models: Sequence[Model], rows: int, features: int) -> float:
    """Roughly the time that it takes to fit these models together on one core."""
    model = models[0]
    if not is_network(model):
        return SECONDS_PER_DECOMPOSITION + rows * features * SECONDS_PER_DECOMPOSED_VALUE

    if _is_convolutional(model):
        seconds_per_row = SECONDS_PER_ROW_AND_PIXEL * features
    else:
        weights = count_weights(model, features)
        seconds_per_row = SECONDS_PER_ROW_AND_WEIGHT * weights + SECONDS_PER_ROW
    overhead = len(model.batch_sizes(rows)) * SECONDS_PER_STEP
    return model.count_epochs(rows) * (overhead + len(models) * rows * seconds_per_row)


def count_workers(models: Sequence[Model], shape: tuple[int, ...], wanted: int) -> int:
    """The number of workers to use: ``wanted``, or as many as fit in half of the free memory."""
    for model in filter(is_network, models):
        from pca2vae.training.hardware import pick_device  # torch is slow to import

        if pick_device(model.device).type != "cpu":
            return 1  # a GPU trains one stack at a time
    bytes_per_worker = max(training_bytes(model, *shape) for model in models)
    return max(1, min(wanted, free_memory() // (2 * bytes_per_worker)))


def layer_widths(model: "NeuralModel", features: int) -> list[int]:
    """The widths of a dense encoder, from its input to the code."""
    hidden = TYPICAL_HIDDEN if model.hidden is None else model.hidden
    return [features, *hidden, model.n_components]


def count_weights(model: "NeuralModel", features: int) -> int:
    """The weights of a dense encoder and of a decoder that mirrors it."""
    return 2 * sum(inputs * outputs for inputs, outputs in pairwise(layer_widths(model, features)))


def _is_convolutional(model: Model) -> bool:
    return getattr(model, "image_shape", None) is not None
