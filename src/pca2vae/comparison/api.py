"""``pca2vae.compare``: is a network worth it over PCA on these data, and at what K?"""

import inspect
import time
import warnings
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from pca2vae.comparison.loading import load_dataset
from pca2vae.comparison.settings import SECTIONS, CompareSettings

if TYPE_CHECKING:
    from pca2vae.comparison.result import Comparison


def compare(data: Any, **options: Any) -> "Comparison":
    """Fit PCA and networks to ``data``, score them on rows that they never saw, and choose.

    ``data`` is a DataFrame, an array, or the path of a table, an array or a folder of images.
    ``label``, ``group`` and ``time`` are each a column's name, or a value for each row.
    """
    start = time.monotonic()
    settings = CompareSettings(**options)
    dataset = load_dataset(data, settings)
    if settings.verbose:
        print(*dataset.notes, sep="\n", flush=True)

    # Imported this late so that a fault in the data is reported without waiting for scikit-learn.
    from pca2vae.comparison.run import run_comparison

    deadline = start + 60 * settings.budget if settings.budget else None
    result = run_comparison(dataset, settings, deadline)
    if not (settings.verbose and settings.out):  # otherwise the summary was printed
        for message in result.warnings:
            warnings.warn(message, stacklevel=2)
    return result


def _list_options(function: Any) -> None:
    """Put each option into the signature and the docstring, where `help` and the reference look."""
    signature = inspect.signature(function)
    options = inspect.signature(CompareSettings).parameters.values()
    function.__signature__ = signature.replace(parameters=[signature.parameters["data"], *options])
    paragraphs = [inspect.getdoc(function)]
    for section in SECTIONS:
        lines = [f"{option.name}: {option.metadata['help']}" for option in fields(section)]
        paragraphs += [section.__doc__, "\n".join(lines)]
    function.__doc__ = "\n\n".join(map(str, paragraphs))


_list_options(compare)
