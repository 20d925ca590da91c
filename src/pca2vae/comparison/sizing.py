"""Each network's width and length of training, for data of a given size.

The files of conf/model/ hold the settings for the paper's 400 faces. These presets replace them
in ``compare``, where the data may be 100 rows of 4 columns or 60,000 images.
``planning.py`` widens any layer that is narrow beside K.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

WIDE = 256  # from so many features on, layers are wider, learning rates lower, and bf16 faster
FEW_ROWS = 100
SHORT_AND_WIDE_STEPS = 100  # for a table with fewer than FEW_ROWS rows and WIDE features or more
MAX_REFINED_CELLS = 20_000_000  # with more, `best`'s encoder is good enough without refining
# Early stopping on very few rows keeps an overfitted network by chance, and the verdict's interval
# is then too narrow. So in a smaller table, the masked network validates on more than a tenth.
MIN_ROWS_TO_VALIDATE_ON_A_TENTH = 1000
NEVER = 10_000  # a patience that no fit exhausts

Settings = dict[str, Any]


@dataclass(frozen=True)
class DataSize:
    """The size of the training rows. ``pixels`` is an image's height times width, or else 0."""

    rows: int
    features: int
    pixels: int

    @property
    def cells(self) -> int:
        """The number of values."""
        return self.rows * self.features


def epochs_for(steps: int, rows: int, batch_size: int | str | None) -> int:
    """The epochs that make about so many gradient steps. Early stopping needs at least two."""
    steps_per_epoch = math.ceil(rows / batch_size) if isinstance(batch_size, int) else 1
    return max(2, math.ceil(steps / steps_per_epoch))


def _dense_steps(size: DataSize) -> int:
    if size.rows < 300:
        return 200
    if size.rows < 1000:
        return 400
    if size.rows < 5000:
        return 600
    if size.rows < 30_000:
        return 1000
    return 2000


def _is_short_and_wide(size: DataSize) -> bool:
    """A wide layer learns so few rows soon, and all of them fit in one batch."""
    return size.rows < FEW_ROWS and size.features >= WIDE


def _dense_batch_size(size: DataSize) -> int:
    return 64 if size.rows < 5000 else 256


def _precision(size: DataSize) -> str:
    """Small matrix products are slower in bf16."""
    if size.pixels or size.features >= WIDE:
        return "auto"
    return "float32"


def _dense(size: DataSize, batch_size: int | str | None) -> Settings:
    """In a short run, one wide layer learns more than the paper's three with BatchNorm."""
    is_wide = size.features >= WIDE
    steps = SHORT_AND_WIDE_STEPS if _is_short_and_wide(size) else _dense_steps(size)
    epochs = epochs_for(steps, size.rows, batch_size)
    return {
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


def _vae(size: DataSize, batch_size: int | str | None) -> Settings:
    """The paper's fixed variance suits 2,500 pixels, and not 30 columns."""
    return _dense(size, batch_size) | {"likelihood": "matched"}


def _conv(size: DataSize, batch_size: int | str | None) -> Settings:
    return {
        "epochs": epochs_for(1500, size.rows, batch_size),
        "validation_fraction": 0.1,
        "patience": epochs_for(300, size.rows, batch_size),
    }


def _best(size: DataSize, batch_size: int | str | None) -> Settings:
    settings = {
        "patience": NEVER,
        "precision": _precision(size),
        "refine_steps": 10 if size.cells < MAX_REFINED_CELLS else 0,
    }
    if size.pixels:
        steps = _best_image_steps(size)
        return settings | {"short_run": True, "steps": steps, "learning_rate": 0.005}
    return settings | {
        "hidden": _best_table_hidden(size),
        "steps": _dense_steps(size),
        "learning_rate": 0.003 if size.features >= WIDE else 0.01,
    }


def _best_image_steps(size: DataSize) -> int:
    if size.rows < 200:
        return 120
    if size.pixels >= 32_768:
        return 180
    if size.pixels >= 8192:
        return 270
    return 360


def _best_table_hidden(size: DataSize) -> list[int]:
    if size.features < 32:
        return [64, 64]
    if size.features < WIDE:
        return [96, 96]
    return [256, 256]


def _bayesian(size: DataSize, batch_size: int | str | None) -> Settings:
    precision = "auto" if size.features >= WIDE else "float32"
    return {"steps": _dense_steps(size), "precision": precision}


def _recurrent(size: DataSize, batch_size: int | str | None) -> Settings:
    if size.rows < 300:
        steps = 600
    elif size.rows < 5000:
        steps = 1000
    else:
        steps = 2000
    return {"steps": steps, "precision": "float32"}


def _diffusion(size: DataSize, batch_size: int | str | None) -> Settings:
    if not size.pixels:
        steps = 1000
    elif size.pixels < 8192:
        steps = 600
    else:
        steps = 300
    return {"steps": steps, "precision": _precision(size)}


def _masked(size: DataSize, batch_size: int | str | None) -> Settings:
    if size.rows < 300:
        steps = 200
    elif size.rows < 3000:
        steps = 400
    elif size.rows < 20_000:
        steps = 700
    else:
        steps = 2000
    validation_fraction = 0.1 if size.rows >= MIN_ROWS_TO_VALIDATE_ON_A_TENTH else 0.15
    settings = {"steps": steps, "validation_fraction": validation_fraction, "precision": "float32"}
    if size.features >= 20:
        return settings | {"hidden": [128, 128]}
    if size.rows < 600:
        return settings | {"hidden": [64, 64]}
    # With rows enough, a higher learning rate lets a small code do nearly as well as a large one.
    return settings | {"hidden": [64, 64], "learning_rate": 0.02}


DENSE_MODELS = ("ae", "sparse", "contractive", "laplacian", "denoising")

PRESETS: dict[str, Callable[[DataSize, int | str | None], Settings]] = {
    **dict.fromkeys(DENSE_MODELS, _dense),
    "vae": _vae,
    "conv": _conv,
    "best": _best,
    "bayesian": _bayesian,
    "recurrent": _recurrent,
    "diffusion": _diffusion,
    "masked": _masked,
}


def batch_preset(model: str, size: DataSize) -> Settings:
    """The model's batch size. It is settled first, since the number of epochs depends on it."""
    if model == "conv":
        return {"batch_size": 32 if size.rows < 500 else 64}
    if model == "best" and size.pixels:
        return {"batch_size": 32 if size.pixels <= 256 * 256 else 8}
    if model in (*DENSE_MODELS, "vae") and _is_short_and_wide(size):
        return {"batch_size": FEW_ROWS}
    if model in (*DENSE_MODELS, "vae", "best"):
        return {"batch_size": _dense_batch_size(size)}
    return {}


def preset(model: str, size: DataSize, batch_size: int | str | None) -> Settings:
    """The model's other settings. A model without a preset is fitted as its file says."""
    if model not in PRESETS:
        return {}
    return PRESETS[model](size, batch_size)
