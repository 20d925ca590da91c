"""The options of ``compare``. Each is its argument, its flag and its line in the reference.

`pca2vae --help` imports this file, which must therefore import no large library.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from pca2vae.errors import check_amount, check_choice, check_count
from pca2vae.support import flags
from pca2vae.support.flags import COLUMN, COUNT, SWITCH, Reading, one_of, option


@dataclass(frozen=True, kw_only=True)
class Question:
    """The question."""

    goal: str | None = option(
        None,
        "what the code is for: structure (for a table), compress (otherwise), predict or outliers.",
        **one_of("structure compress predict outliers"),
    )
    scale: str | None = option(
        None,
        "each column has its own (for a table), all have one that is shared (otherwise), or none. "
        "counts divides each row by its total and takes log(1 + x).",
        **one_of("each shared none counts"),
    )
    transform: str = option(
        "auto",
        "auto takes logarithms or ranks of a table's columns where that helps. none never does.",
        **one_of("auto none"),
    )
    k: int | Sequence[int] | None = option(
        None, "sizes of the code, in place of a search.", type=flags.positive_ints, metavar="K,K"
    )
    size: Sequence[int] | None = option(
        None, "resize images. Python takes (height, width).", type=flags.image_size, metavar="WxH"
    )


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    """Which rows are held out, in place of cross-validation at random."""

    holdout: float | None = option(
        None, "the share of rows in one split, or 0 for none.", type=float, metavar="SHARE"
    )
    group: object = option(None, "the rows of each group stay on one side of a split.", **COLUMN)
    time: object = option(None, "later rows are held out.", **COLUMN)
    test: object = option(None, "rows of your own.", compare=False, type=Path, metavar="FILE")


@dataclass(frozen=True, kw_only=True)
class Models:
    """The models."""

    models: object = option(
        None,
        "by default pca,ae,vae,best, with recurrent for vae on sequences. Also sparse, "
        "contractive, laplacian, denoising, bayesian and diffusion, and for images conv and "
        "pca_augmented. Python also takes scikit-learn transformers.",
        type=flags.words,
    )
    seeds: int = option(3, "how often each of the models is fitted, by default 3.", **COUNT)
    verdict_only: bool = option(False, "skip the fits that have no part in the verdict.")


@dataclass(frozen=True, kw_only=True)
class Training:
    """Given to each model that takes them."""

    epochs: int | None = option(None, "the most epochs. The default suits the data.", **COUNT)
    augment: float | None = option(
        None, "how much images are shifted, turned and zoomed.", type=float, metavar="STRENGTH"
    )
    mirror: bool | None = option(None, "images may be mirrored: faces, but not digits.", **SWITCH)
    likelihood: str | None = option(
        None, "that of the VAE.", **one_of("squared_error gaussian matched bernoulli")
    )
    device: str | None = option(None, "where to train.", **one_of("auto cpu cuda mps"))
    precision: str | None = option(None, "of training.", **one_of("auto float64 float32 bf16"))


@dataclass(frozen=True, kw_only=True)
class Resources:
    """Time and output."""

    budget: float | None = option(None, "the minutes to take.", type=float, metavar="MINUTES")
    n_jobs: int | None = option(
        None, "the most cores, by default all or OMP_NUM_THREADS.", False, flag="--jobs", **COUNT
    )
    out: object = option(
        None, "a folder for the results.", compare=False, type=Path, metavar="DIR", required=True
    )
    force: bool = option(False, "replace another run's results there.", compare=False, **SWITCH)
    verbose: bool = option(False, "print progress and warnings.", compare=False)
    command: str = option("pca2vae.compare(...)", "how the page says it was made.", compare=False)


SECTIONS = (Question, HeldOut, Models, Training, Reading, Resources)


@dataclass(frozen=True, kw_only=True)
class CompareSettings(Resources, Reading, Training, Models, HeldOut, Question):
    """All the options. None takes the default of conf/compare.yaml."""

    def __post_init__(self) -> None:
        for each in fields(Question):
            choices = each.metadata.get("choices")
            if choices and getattr(self, each.name) != each.default:
                check_choice(each.name, getattr(self, each.name), choices)
        if self.k is not None:
            for k in _as_list(self.k) or [self.k]:
                check_count("k", k)
        if self.n_jobs not in (None, -1):
            check_count("n_jobs", self.n_jobs)
        check_count("seeds", self.seeds)
        check_amount("holdout", self.holdout or 0, below=1)
        check_amount("budget", self.budget or 0)

    @property
    def ks(self) -> list[int]:
        """Those of ``k`` in increasing order, or none."""
        return [] if self.k is None else sorted(set(map(int, _as_list(self.k))))

    @property
    def folder(self) -> Path | None:
        """``out`` as a path."""
        return None if self.out is None else Path(str(self.out)).expanduser()

    @property
    def reading(self) -> dict[str, Any]:
        """The arguments for ``pca2vae.io.read`` that were given."""
        names = [*(each.name for each in fields(Reading)), "group", "time", "size"]
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        lists = given.keys() & {"ignore", "categorical", "skip", "keep"}
        return given | {name: _as_list(given[name]) for name in lists}

    @property
    def training(self) -> dict[str, Any]:
        """The settings for every model that takes them."""
        return {each.name: getattr(self, each.name) for each in fields(Training)}


def _as_list(one_or_several: Any) -> list[Any]:
    is_several = isinstance(one_or_several, Iterable) and not isinstance(one_or_several, str)
    return list(one_or_several) if is_several else [one_or_several]
