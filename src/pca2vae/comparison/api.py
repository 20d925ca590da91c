"""``pca2vae.compare``: is a network worth it over PCA on these data, and at what K?"""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np

from pca2vae.comparison.loading import load_dataset
from pca2vae.comparison.settings import CompareSettings

if TYPE_CHECKING:
    from pca2vae.comparison.result import Comparison


def compare(
    data: Any,
    *,
    goal: str | None = None,
    scale: str | None = None,
    transform: str = "auto",
    k: int | Sequence[int] | None = None,
    budget: float | None = None,
    verdict_only: bool = False,
    n_jobs: int | None = None,
    label: Any = None,
    group: Any = None,
    time: Any = None,
    test: Any = None,
    holdout: float | None = None,
    models: Any = None,
    seeds: int = 3,
    epochs: int | None = None,
    augment: float | None = None,
    mirror: bool | None = None,
    likelihood: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    ignore: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    missing: str | None = None,
    na_values: str | Sequence[Any] | None = None,
    header: int | str | None = None,
    skip: int | Sequence[int] = (),
    keep: int | Sequence[int] = (),
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    array: str | None = None,
    size: Sequence[int] | None = None,
    transpose: bool = False,
    sequences: bool = False,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    verbose: bool = False,
    command: str = "pca2vae.compare(...)",
) -> "Comparison":
    """Fit PCA and networks to ``data``, score them on rows that they never saw, and choose.

    The question:

    data: a DataFrame, an array, or the path of a table, an array or a folder of images.
    goal: "structure" (the default for a table), "compress", "predict" or "outliers".
    scale: "each" column has its own, all have one that is "shared", or "none". "counts" divides
        each row by its total and takes log(1 + x).
    transform: "auto" takes the logarithm or the normal scores of a table's columns, if that helps
        a linear model on held-out rows. "none" never does.
    k: the sizes of the code to recommend from. None searches.
    budget: the minutes that it may take.
    verdict_only: skip the fits of ``models`` where they have no part in the verdict.
    n_jobs: the most cores to use. None or -1 is all, or as many as OMP_NUM_THREADS allows.

    Which rows are held out:

    label, group, time: a column's name, or a value for each row. None of them is a feature.
        The rows of a group stay on one side of a split, and with a time, later rows are held out.
    test: rows of your own to hold out, of the same kind as ``data``.
    holdout: the share of rows in one split. None cross-validates small data.

    The models:

    models: names of files in conf/model/, or scikit-learn transformers.
    seeds: how often each model is fitted.
    epochs, augment, mirror, likelihood, device, precision: given to each model that takes them.

    Reading the data:

    ignore: columns to leave out.
    categorical: columns of numbers that stand for categories.
    missing: "drop" rows with missing values, or fill in the "mean". None leaves them to the models.
    na_values: the spellings of a missing value, in place of the usual ones.
    header: the number of the header's line, or "none".
    skip, keep: the numbers of lines that are not data, and of lines that are.
    sep, decimal, encoding: the separator, the decimal mark and the encoding of a text file.
    sheet, array: which sheet of a workbook, or which array of an .npz file.
    size: the height and width to resize images to.
    transpose: the table's columns are the samples.
    sequences: a row is a sequence: (rows, steps) or (rows, steps, channels).

    The output:

    out: a folder for the results, from which an interrupted run resumes. None writes no file.
    force: replace the results of another run in that folder.
    verbose: print progress. A warning that is not printed is raised as a ``UserWarning``.
    command: how the page says that it was made.
    """
    deadline = monotonic() + 60 * budget if budget else None
    settings = CompareSettings(
        goal=goal,
        scale=scale,
        transform=transform,
        ks=None if k is None else _as_list(k),
        models=_as_models(models),
        seeds=seeds,
        holdout=holdout,
        budget=budget,
        verdict_only=verdict_only,
        n_jobs=n_jobs,
        reading=_given(
            label=label,
            group=group,
            time=time,
            ignore=_as_list(ignore),
            categorical=_as_list(categorical),
            missing=missing,
            na_values=na_values,
            header=header,
            skip=_as_list(skip),
            keep=_as_list(keep),
            sep=sep,
            decimal=decimal,
            encoding=encoding,
            sheet=sheet,
            array=array,
            size=size,
            transpose=transpose,
            sequences=sequences,
        ),
        model_settings=_given(
            epochs=epochs,
            augment=augment,
            mirror=mirror,
            likelihood=likelihood,
            device=device,
            precision=precision,
        ),
    )
    folder = None if out is None else Path(out).expanduser()
    dataset = load_dataset(data, test, settings, folder)
    if verbose:
        print(*dataset.notes, sep="\n", flush=True)

    # Imported this late so that a fault in the data is reported without waiting for torch.
    from pca2vae.comparison.run import run_comparison

    result = run_comparison(
        dataset, settings, deadline, out=folder, force=force, verbose=verbose, command=command
    )
    if not (verbose and folder):  # otherwise the notes and the summary were printed
        for message in result.warnings:
            warnings.warn(message, stacklevel=2)
    return result


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _as_list(one_or_several: Any) -> list[Any]:
    return np.atleast_1d(one_or_several).tolist()


def _as_models(models: Any) -> Sequence[Any] | None:
    """A list, also from one estimator or from a text such as "pca,vae"."""
    if isinstance(models, str):
        return models.replace(",", " ").split()
    if hasattr(models, "transform"):
        return [models]
    return models
