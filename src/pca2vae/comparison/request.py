"""What the user asked for, and their data. A fault here is found before torch has loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae import io
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import SCALES
from pca2vae.errors import UserError, check_amount, check_choice, check_count
from pca2vae.io.options import ReadOptions
from pca2vae.io.rows import assign_role
from pca2vae.support.settings import model_names

MIN_ROWS = 5
GOALS = ("structure", "compress", "predict", "outliers")
SETTINGS = ("epochs", "augment", "mirror", "likelihood", "device", "precision")  # of the models
ROLES = ("label", "group", "time")


@dataclass(frozen=True)
class Request:
    """The arguments of ``compare``, checked."""

    goal: str | None
    scale: str | None
    ks: Sequence[int] | None
    models: Sequence[Any] | None  # names, or scikit-learn transformers
    seeds: int
    holdout: float | None
    budget: float | None
    options: Mapping[str, Any]  # for the reader, and for the models that take them

    def __post_init__(self) -> None:
        known = [*SETTINGS, *(field.name for field in fields(ReadOptions))]
        if unknown := self.options.keys() - known:
            raise TypeError(f"compare() has no argument {min(unknown)!r}.")
        for model in [] if self.models is None else self.models or [""]:
            if isinstance(model, str) or not hasattr(model, "transform"):
                check_choice("model", model, model_names())
        for k in [] if self.ks is None else self.ks or [0]:
            check_count("k", k)
        check_choice("goal", self.goal or GOALS[0], GOALS)
        check_choice("scale", self.scale or SCALES[0], SCALES)
        check_count("seeds", self.seeds)
        check_amount("holdout", self.holdout or 0, below=1)
        check_amount("budget", self.budget or 0)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name in SETTINGS}

    @property
    def flags(self) -> list[str]:
        """Those that another command needs to read the same file."""
        names = ("header", "sep", "decimal", "encoding", "sheet", "array", "missing")
        pairs = [(f"--{name}", str(self.options[name])) for name in names if name in self.options]
        return [word for pair in pairs for word in pair] + ["--transpose"] * bool(
            self.options.get("transpose")
        )


def read(request: Request, data: Any, test: Any, out: Path | None) -> Dataset:
    """The rows of ``data``, followed by those of ``test``."""
    reading = {name: value for name, value in request.options.items() if name not in SETTINGS}
    ways = [reading.get("group"), reading.get("time"), test]
    if sum(way is not None for way in ways) > 1 or (
        test is not None and request.holdout is not None
    ):
        raise UserError(
            "Pass only one of --group, --time and --test, and no --holdout with --test."
        )
    beside = {role: reading.pop(role) for role in ROLES if np.ndim(reading.get(role, "")) > 0}
    top = Path(data).resolve() if isinstance(data, str | PathLike) else None
    if out and top == out.resolve():
        raise UserError("--out must not be the data itself. Name a folder for the results.")
    dataset = io.read(data, **reading)
    for role, values in beside.items():
        assign_role(dataset, role, values)
    if out and top and not top.is_relative_to(out.resolve()):
        folders = {file.parent for file in dataset.files}
        if any(folder.resolve().is_relative_to(out.resolve()) for folder in folders):
            raise UserError(f"--out {out} is a folder of the data itself. Pick another.")
    if (empty := np.isnan(dataset.values).all(axis=1)).any():
        dataset = dataset.take(~empty)
        dataset.notes.append(f"Rows passed over, as nothing but gaps: {empty.sum():,}.")
    rows, columns = dataset.values.shape
    if rows < MIN_ROWS or columns < 2:
        raise UserError(
            f"{f'{data}: ' * bool(top)}{rows} rows of {columns} features are too few. It takes "
            f"{MIN_ROWS} rows and 2 features."
        )
    if test is None:
        return dataset
    if beside:
        raise UserError("With test data, the label must be a column of both.")
    # The test rows need no label unless the goal does, nor the columns that were left out.
    needed = request.goal in ("predict", "outliers")
    own = {name: value for name, value in reading.items() if name not in ("ignore", "categorical")}
    try:
        other = io.read(test, dataset.schema, **own)
    except UserError:
        if needed or own.pop("label", None) is None:
            raise
        other = io.read(test, dataset.schema, **own)
    return _joined(dataset, other)


def _joined(train: Dataset, test: Dataset) -> Dataset:
    both: dict[str, Any] = {}
    for name in ("values", "names", "labels", "lines"):
        first, second = getattr(train, name), getattr(test, name)
        both[name] = None if first is None or second is None else np.concatenate([first, second])
    texts = {
        at: np.concatenate(
            [own.texts.get(at, own.values[:, at].astype(object)) for own in (train, test)]
        )
        for at in train.texts | test.texts
    }
    notes = train.notes + [
        f"Test data: {note}" for note in test.notes if note.startswith(("Taken", "Rows"))
    ]
    return replace(
        train,
        **both,
        texts=texts,
        notes=notes,
        files=train.files + test.files,
        n_test_rows=len(test.values),
    )
