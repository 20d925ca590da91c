"""What the figures show of one fit. A job stores it, so that drawing needs no model and no data."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from pca2vae.data.prepared import Prepared
from pca2vae.data.resize import downscale
from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.support.files import read_arrays, write_arrays

# These limits keep scatter plots legible and the files small.
MAX_ROWS = 500
MAX_IMAGE_SIDE = 128  # pixels
MAX_COLUMNS = 200
PLOTTED_UNITS = 3  # of the code
EXAMPLES = 4  # rows that are shown with their reconstructions, as in the paper's Figure 10
# A traversal moves one number of the code over this range of its values, and holds the others.
TRAVERSAL_PERCENTILES = (2, 98)
TRAVERSAL_STEPS = 7
MAX_TRAVERSED_UNITS = 32

ARRAYS = ("codes", "originals", "reconstructions", "traversals")


@dataclass(frozen=True)
class Preview:
    """A fit's output for some rows of the scored split, and the history of its loss."""

    split: str
    codes: np.ndarray  # (rows, at most PLOTTED_UNITS)
    labels: list[str] | None  # of those rows
    #: A few of them: uint8 images, or else standardized rows with the features ``columns``.
    originals: np.ndarray
    reconstructions: np.ndarray  # of those few. Empty if the model cannot decode
    columns: list[str] = field(default_factory=list)
    history: list[tuple[str, list[float]]] = field(default_factory=list)  # as in ``FitResult``
    #: For each of the ``active_units``, its images: (units, steps, height, width, channels).
    traversals: np.ndarray = field(default_factory=lambda: np.empty(0))
    active_units: list[int] = field(default_factory=list)

    @property
    def has_images(self) -> bool:
        """Whether the rows are images."""
        return self.originals.ndim == 4

    @property
    def has_traversals(self) -> bool:
        """Whether the model decodes images. If its code has collapsed, there are zero of them."""
        return self.has_images and len(self.reconstructions) > 0

    @classmethod
    def of(cls, scaled_model: ScaledModel) -> Self:
        """Run the model on a subsample of the held-out rows, or of the training rows if none is."""
        data = scaled_model.data
        split = data.splits[data.scored_split]
        rows = subsample(len(split.X), MAX_ROWS)
        codes = scaled_model.encode(split.X[rows])
        examples = np.linspace(0, len(rows) - 1, EXAMPLES).round().astype(int)
        originals = split.X[rows[examples]]
        reconstructions = originals[:0]
        if scaled_model.model.can_decode:
            reconstructions = scaled_model.decode(codes[examples])

        def shown(X: np.ndarray) -> np.ndarray:
            is_images = data.schema.image_shape and len(X)
            return for_display(X, data) if is_images else X[:, :MAX_COLUMNS]

        return cls(
            split=data.scored_split,
            codes=codes[:, :PLOTTED_UNITS],
            labels=None if split.labels is None else split.labels[rows].tolist(),
            originals=shown(originals),
            reconstructions=shown(reconstructions),
            columns=data.schema.feature_names[:MAX_COLUMNS],
            history=scaled_model.history,
        )

    def with_traversals(self, scaled_model: ScaledModel) -> Self:
        """Add the images that each active number of the code gives, around a typical code."""
        if not self.has_images or not scaled_model.model.can_decode:
            return self
        data = scaled_model.data
        codes = scaled_model.codes(data.scored_split)
        strongest = np.argsort(-codes.var(axis=0), kind="stable")[:MAX_TRAVERSED_UNITS]
        units = sorted(strongest[scaled_model.model.is_active(codes)[strongest]].tolist())

        typical = codes[np.square(codes - codes.mean(axis=0)).sum(axis=1).argmin()]
        traversals = []
        for unit in units:
            path = np.tile(typical, (TRAVERSAL_STEPS, 1))
            low, high = np.percentile(codes[:, unit], TRAVERSAL_PERCENTILES)
            path[:, unit] = np.linspace(low, high, TRAVERSAL_STEPS)
            traversals.append(for_display(scaled_model.decode(path), data))
        return replace(self, traversals=np.array(traversals, np.uint8), active_units=units)

    def save(self, path: Path) -> None:
        """Write one safetensors file."""
        arrays = {name: getattr(self, name) for name in ARRAYS}
        others = {name: value for name, value in vars(self).items() if name not in ARRAYS}
        write_arrays(path, "preview", arrays, {"fields": others})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that ``save`` wrote."""
        arrays, metadata = read_arrays(path, "preview")
        return cls(**metadata["fields"] | arrays)


def for_display(X: np.ndarray, data: Prepared) -> np.ndarray:
    """Convert standardized rows for display.

    A table's rows come back in their original units, and images as small uint8 arrays of shape
    (rows, height, width, channels).
    """
    values = data.preprocessing.inverse_transform(X)
    if not data.schema.image_shape:
        return values
    pixels = data.schema.to_pixel_levels(np.nan_to_num(values)).astype(np.uint8)
    return downscale(pixels.reshape(-1, *data.schema.image_shape), MAX_IMAGE_SIDE)
