"""Which fits are trained together, and how much memory a fit takes."""

from collections.abc import Sequence
from itertools import pairwise

import torch

from pca2vae.models.common.base import Model
from pca2vae.models.neural.estimator import NeuralModel
from pca2vae.support.files import to_json
from pca2vae.training.hardware import pick_device


def training_bytes(model: Model, rows: int, features: int) -> int:
    """A generous guess at the memory that a fit takes beside the data."""
    if not isinstance(model, NeuralModel):  # a decomposition
        covariance = getattr(model, "solver", None) == "covariance"
        return 4 * 8 * features * (features if covariance else min(rows, 5 * features))
    # Weights with Adam's state and copies, and a batch's activations.
    widths = [features, *model._hidden(), model.n_components]
    weights = 2 * sum(a * b for a, b in pairwise(widths))
    per_row = 12 * sum(widths) + 75 * features * bool(getattr(model, "image_shape", None))
    return 4 * (7 * weights + model._batch_size(rows) * per_row)


def bundles(models: Sequence[Model], rows: int, features: int) -> list[list[int]]:
    """On CUDA, fits that differ only in K and seed go together, as many as memory allows."""
    alike: dict[str, list[int]] = {}
    for index, model in enumerate(models):
        stacks = isinstance(model, NeuralModel) and model._stackable()
        together = stacks and pick_device(model.device).type == "cuda"
        settings = model.get_params() | {"n_components": None, "random_state": None}
        key = [type(model).__name__, settings] if together else index
        alike.setdefault(to_json(key), []).append(index)
    result = []
    for family in alike.values():
        size = 1
        if len(family) > 1:
            free = torch.cuda.mem_get_info()[0] - 4 * rows * features
            size = max(1, free // 2 // training_bytes(models[family[0]], rows, features))
        result += [family[start : start + size] for start in range(0, len(family), size)]
    return result
