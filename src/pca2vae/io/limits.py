"""The most that is read, checked before the reading starts."""

from pca2vae.errors import UserError
from pca2vae.support.memory import free_memory

MAX_ROWS = 5_000_000
MAX_FEATURES = 1_000_000
MAX_PIXELS = 150_000_000  # of one image file, before it is resized
BYTES_PER_VALUE = 24  # as read, standardized, and the copies that splitting and PCA make

SMALLER = "Use fewer rows or columns or, for images, a smaller --size such as 64x64."


def check_shape(rows: int, features: int) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{rows:,} rows are over the limit of {MAX_ROWS:,}. Take a sample.")
    if features > MAX_FEATURES:
        raise UserError(f"{features:,} features are over the limit of {MAX_FEATURES:,}. {SMALLER}")
    check_memory(BYTES_PER_VALUE * rows * features, f"{rows:,} rows of {features:,} features")


def check_memory(needed: int, what: str) -> None:
    if needed > (free := free_memory()):
        raise UserError(
            f"{what} would take about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
            f"is free. {SMALLER}"
        )
