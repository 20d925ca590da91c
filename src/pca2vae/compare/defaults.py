"""Settings that suit the size of the data, from a ten-column table to 60,000 images."""

import math
from typing import Any

from pca2vae.data.prepared import Prepared

STEPS = 3000  # of a dense network, at most, before early stopping
IMAGE_STEPS = 1500  # of `best`, for images of up to IMAGE_PIXELS; fewer for larger ones
IMAGE_PIXELS = 64 * 64
REFINED_VALUES = 2e8  # rows x features x steps that `best` may spend on refining codes


def default_ks(rows: int, features: int) -> list[int]:
    ks = [2, 10, 50] if features >= 200 else [2, 5, 10] if features >= 20 else [2, 3, features // 2]
    return sorted({max(1, min(k, features - 1, rows - 1)) for k in ks})


def suited(model: str, data: Prepared, largest_k: int) -> dict[str, Any]:
    """What replaces the settings in conf/model/, for a model that has such settings."""
    rows, features = data.train.X.shape
    batch = 32 if rows < 500 else 64 if rows < 5000 else 256 if rows < 30_000 else 512
    epochs = min(300, max(5, math.ceil(STEPS * batch / rows)))
    widths = (512, 256, 128) if features >= 256 else (256, 128) if features >= 32 else (64, 64)
    stopping = {"validation_fraction": 0.1, "patience": max(5, epochs // 6)}
    if model == "conv":
        return {"epochs": min(100, epochs), "batch_size": min(batch, 64), **stopping}
    # For small products, casting to bf16 costs more than it saves.
    dense = {"batch_size": batch, "precision": "float32" if features < 256 else None}
    if model != "best":
        hidden = [max(width, 2 * largest_k) for width in widths]
        return {"hidden": hidden, "epochs": epochs, **dense, **stopping}

    # With many rows the encoder is good enough alone, and refining every code would be slow.
    affordable = int(REFINED_VALUES / sum(part.X.size for part in data.parts.values()))
    refining = {"refine_steps": min(40, affordable) if affordable >= 10 else 0}
    if not data.layout.image_shape:
        return dense | refining
    pixels = math.prod(data.layout.image_shape[:2])
    steps = max(200, min(IMAGE_STEPS, IMAGE_STEPS * IMAGE_PIXELS // pixels))
    return {"steps": steps, "batch_size": 32 if pixels <= 16 * IMAGE_PIXELS else 8, **refining}
