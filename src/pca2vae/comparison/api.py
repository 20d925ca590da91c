"""``pca2vae.compare``: is a network worth it over PCA on these data, and at what K?"""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np

from pca2vae.comparison.request import Request, read

if TYPE_CHECKING:
    from pca2vae.comparison.result import Comparison


def compare(
    data: Any,
    *,
    goal: str | None = None,
    scale: str | None = None,
    k: int | Sequence[int] | None = None,
    models: Any = None,
    seeds: int = 3,
    holdout: float | None = None,
    test: Any = None,
    budget: float | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    verbose: bool = False,
    command: str = "pca2vae.compare(...)",
    label: Any = None,
    group: Any = None,
    time: Any = None,
    **options: Any,
) -> "Comparison":
    """Fit PCA and networks to ``data``, score them on rows that they never saw, and choose.

    data, test: a DataFrame, an array, or the path of a table, an array or a folder of images.
    label, group, time: a column's name, or a value for each row. None of them is a feature.
    goal: "structure" (the default for a table), "compress", "predict" or "outliers".
    scale: "each" column has its own, all have one that is "shared", or "none".
    k: the sizes of the code to recommend from. None searches.
    models: names of conf/model/, or scikit-learn transformers.
    holdout: the share of rows in one split. None cross-validates small data.
    budget: minutes.
    out: a folder for the results, from which an interrupted run goes on. None leaves no file.
    verbose: print progress. Otherwise, what deserves a warning raises a ``UserWarning``.
    command: how the page says that it was made.

    The command's other flags are arguments of the same names, such as ``ignore`` and ``epochs``.
    """
    started = monotonic()
    if isinstance(models, str):
        models = models.replace(",", " ").split()
    for name in ("ignore", "categorical"):
        options[name] = np.atleast_1d(options.get(name, [])).tolist()
    given = {"label": label, "group": group, "time": time, **options}
    request = Request(
        goal,
        scale,
        None if k is None else np.atleast_1d(k).tolist(),
        [models] if hasattr(models, "transform") else models,
        seeds,
        holdout,
        budget,
        {name: value for name, value in given.items() if value is not None},
    )
    folder = None if out is None else Path(out).expanduser()
    dataset = read(request, data, test, folder)
    if verbose:
        print(*dataset.notes, sep="\n", flush=True)

    from pca2vae.comparison.run import run  # only now, so that a fault in the data shows at once

    end = started + 60 * budget if budget else None
    result = run(request, dataset, folder, force, verbose, command, end)
    for warning in [] if verbose else result.warnings:
        warnings.warn(warning, stacklevel=2)
    return result
