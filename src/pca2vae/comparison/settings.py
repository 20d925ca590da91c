"""The settings of a comparison. A fault in them is found before any data is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pca2vae.comparison.goals import GOALS
from pca2vae.data.preprocessing import SCALES
from pca2vae.errors import check_amount, check_choice, check_count
from pca2vae.support.settings import model_names


@dataclass(frozen=True)
class CompareSettings:
    """The arguments of ``compare``, which describes them. None takes conf/compare.yaml's default.

    split_seed: the seed of the folds. The benchmarks vary it, to show that it does not decide.
    reading: the arguments for ``pca2vae.io.read`` that were given.
    model_settings: those for every model that takes them, such as ``epochs``.
    """

    goal: str | None = None
    scale: str | None = None
    transform: str = "auto"
    ks: Sequence[int] | None = None
    models: Sequence[Any] | None = None  # names, or scikit-learn transformers
    seeds: int = 3
    holdout: float | None = None
    budget: float | None = None
    verdict_only: bool = False
    split_seed: int = 0
    n_jobs: int | None = field(default=None, compare=False)  # it changes no result
    reading: Mapping[str, Any] = field(default_factory=dict)
    model_settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.models is not None:
            _check_models(self.models)
        if self.ks is not None:
            _check_ks(self.ks)
        if self.goal:
            check_choice("goal", self.goal, GOALS)
        if self.scale:
            check_choice("scale", self.scale, SCALES)
        check_choice("transform", self.transform, ("auto", "none"))
        if self.n_jobs not in (None, -1):
            check_count("n_jobs", self.n_jobs)
        check_count("seeds", self.seeds)
        check_amount("holdout", self.holdout or 0, below=1)
        check_amount("budget", self.budget or 0)

    @property
    def label_is_categorical(self) -> bool:
        """Whether the label's column was named among the categorical ones."""
        label = self.reading.get("label")
        return isinstance(label, str | int) and label in self.reading.get("categorical", ())


def _check_models(models: Sequence[Any]) -> None:
    if not models:
        check_choice("model", "", model_names())  # its message lists the choices
    for model in models:
        if not hasattr(model, "transform"):
            check_choice("model", model, model_names())


def _check_ks(ks: Sequence[int]) -> None:
    if not ks:
        check_count("k", 0)  # its message gives the range
    for k in ks:
        check_count("k", k)
