"""Each network's width and length of training, for data of a given size.

The files of conf/model/ hold the settings for the paper's 400 faces. These presets replace them
in ``compare``, where the data may be 100 rows of 4 columns or 60,000 images.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from pca2vae.data.schema import Schema

WIDE = 256  # from so many features on, layers are wider, learning rates lower, and bf16 faster
FEW_ROWS = 100  # a wide layer learns fewer rows soon, and all of them fit in one batch
MAX_REFINED_CELLS = 20_000_000  # with more, `best`'s encoder is good enough without refining
NEVER = 10_000  # a patience that no fit exhausts
DENSE_STEPS = {0: 200, 300: 400, 1000: 600, 5000: 1000, 30_000: 2000}  # by rows
DENSE_BATCH_SIZE = {0: 64, 5000: 256}

Settings = dict[str, Any]


class DataSize(NamedTuple):
    """The size of the training rows. ``pixels`` is an image's height times width, or else 0."""

    rows: int
    features: int
    pixels: int

    @classmethod
    def of(cls, rows: int, features: int, schema: Schema) -> Self:
        """The size of so many rows of this kind."""
        return cls(rows, features, math.prod(schema.image_shape[:2]) if schema.image_shape else 0)

    @property
    def precision(self) -> str:
        """Small matrix products are slower in bf16."""
        return "auto" if self.pixels or self.features >= WIDE else "float32"


def by_size(size: int, steps: Mapping[int, Any]) -> Any:
    """The value of the largest key that is at most ``size``."""
    return steps[max(start for start in steps if start <= size)]


def _epochs(steps: int, rows: int, batch_size: int) -> int:
    """The epochs that make about so many gradient steps. Early stopping needs at least two."""
    return max(2, math.ceil(steps / math.ceil(rows / batch_size)))


def _dense(size: DataSize) -> Settings:
    """In a short run, one wide layer learns more than the paper's three with BatchNorm."""
    is_wide = size.features >= WIDE
    is_short = is_wide and size.rows < FEW_ROWS
    batch_size = FEW_ROWS if is_short else by_size(size.rows, DENSE_BATCH_SIZE)
    epochs = _epochs(100 if is_short else by_size(size.rows, DENSE_STEPS), size.rows, batch_size)
    return {
        "batch_size": batch_size,
        "hidden": [512] if is_wide else [256],
        "batch_norm": "none",
        "epochs": epochs,
        "annealed": True,
        "learning_rate": 0.002 if is_wide else 0.01,
        "weight_decay": 0.05,
        "validation_fraction": 0.1,
        "patience": epochs,
        "precision": "auto" if is_wide else "float32",
    }


def _conv(size: DataSize) -> Settings:
    batch_size = by_size(size.rows, {0: 32, 500: 64})
    return {
        "batch_size": batch_size,
        "epochs": _epochs(1500, size.rows, batch_size),
        "validation_fraction": 0.1,
        "patience": _epochs(300, size.rows, batch_size),
    }


def _best(size: DataSize) -> Settings:
    refine_steps = 10 if size.rows * size.features < MAX_REFINED_CELLS else 0
    settings = {"patience": NEVER, "precision": size.precision, "refine_steps": refine_steps}
    if size.pixels:
        steps = by_size(size.pixels, {0: 360, 8192: 270, 32_768: 180})
        return settings | {
            "batch_size": 32 if size.pixels <= 256 * 256 else 8,
            "short_run": True,
            "steps": 120 if size.rows < 200 else steps,
            "learning_rate": 0.005,
        }
    return settings | {
        "batch_size": by_size(size.rows, DENSE_BATCH_SIZE),
        "hidden": by_size(size.features, {0: [64, 64], 32: [96, 96], WIDE: [256, 256]}),
        "steps": by_size(size.rows, DENSE_STEPS),
        "learning_rate": 0.003 if size.features >= WIDE else 0.01,
    }


def _masked(size: DataSize) -> Settings:
    is_narrow = size.features < 20
    return {
        "hidden": [64, 64] if is_narrow else [128, 128],
        "steps": by_size(size.rows, {0: 200, 300: 400, 3000: 700, 20_000: 2000}),
        # With rows enough, a higher rate lets a small code do nearly as well as a large one.
        "learning_rate": 0.02 if is_narrow and size.rows >= 600 else 0.01,
        # Early stopping on very few rows keeps an overfitted network by chance.
        "validation_fraction": by_size(size.rows, {0: 0.15, 1000: 0.1}),
        "precision": "float32",
    }


PRESETS: dict[str, Callable[[DataSize], Settings]] = {
    **dict.fromkeys(["ae", "sparse", "contractive", "laplacian", "denoising"], _dense),
    # The paper's fixed variance suits 2,500 pixels, and not 30 columns.
    "vae": lambda size: _dense(size) | {"likelihood": "matched"},
    "conv": _conv,
    "best": _best,
    "masked": _masked,
    "ppca": lambda size: {"whiten": False},  # so that distances survive
    "bayesian": lambda size: {
        "steps": by_size(size.rows, DENSE_STEPS),
        "precision": _dense(size)["precision"],
    },
    "recurrent": lambda size: {
        "steps": by_size(size.rows, {0: 600, 300: 1000, 5000: 2000}),
        "precision": "float32",
    },
    "diffusion": lambda size: {
        "steps": by_size(size.pixels, {0: 1000, 1: 600, 8192: 300}),
        "precision": size.precision,
    },
}


def preset(model: str, size: DataSize) -> Settings:
    """The model's settings. One without a preset is fitted as its file says."""
    return PRESETS[model](size) if model in PRESETS else {}
