"""Limits on the size of the data, which are checked before the memory is allocated."""

from pca2vae.errors import UserError
from pca2vae.support.memory import free_memory

# Past these, a clear refusal serves the user better than a run that seems to hang.
MAX_ROWS = 5_000_000
MAX_FEATURES = 1_000_000
MAX_PIXELS = 150_000_000  # of one image file, which is decoded whole before it is resized
# A value is held as it was read, standardized, and in the copies that splitting and PCA make.
BYTES_PER_VALUE = 24

ADVICE = "Use fewer rows or columns or, for images, a smaller --size such as 64x64."


def check_shape(rows: int, features: int) -> None:
    """Refuse data that has too many rows or features, or that would not fit in memory."""
    if rows > MAX_ROWS:
        raise UserError(f"{rows:,} rows are over the limit of {MAX_ROWS:,}. Take a sample.")
    if features > MAX_FEATURES:
        raise UserError(f"{features:,} features are over the limit of {MAX_FEATURES:,}. {ADVICE}")
    check_memory(BYTES_PER_VALUE * rows * features, f"{rows:,} rows of {features:,} features")


def check_memory(needed: int, what: str) -> None:
    """Refuse ``what`` if it needs more bytes than are free."""
    free = free_memory()
    if needed > free:
        raise UserError(
            f"{what} would take about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
            f"is free. {ADVICE}"
        )
