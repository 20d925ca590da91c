"""The estimator around a network: its settings, and the fitted network in use."""

import copy
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from pca2vae.data.preprocessing import chunks
from pca2vae.errors import UserError, check_amount, check_choice, check_count
from pca2vae.models.common.base import Model, Seed, as_generator
from pca2vae.models.likelihoods import Gaussian, Likelihood, Table
from pca2vae.models.neural.fitting import fit_networks
from pca2vae.models.neural.mixture import sample_mixture
from pca2vae.models.neural.network import Network
from pca2vae.support.files import Arrays, weight, with_prefix
from pca2vae.training.hardware import as_tensor, pick_device, pick_precision
from pca2vae.training.loop import Plan

FULL_BATCH_ROWS = 1024  # batch_size="auto" is the full batch up to here,
MINI_BATCH = 512  # and this beyond
KEPT_CODES = 2000

_SEEDING = threading.Lock()


@dataclass(repr=False, eq=False)
class NeuralModel(Model):
    """A model trained by the one loop. A subclass says which network, in ``_network``.

    Training runs on ``device``. The fitted network is kept and evaluated on the CPU, in the
    precision of its input (float32 or float64), so that it works the same on any machine.
    """

    n_components: int = 2
    hidden: Sequence[int] = (512, 256, 128)
    epochs: int = 300
    batch_size: int | str | None = "auto"
    random_state: Seed = 0
    device: str = "auto"
    precision: str = "auto"
    _: KW_ONLY
    learning_rate: float = 1e-3
    weight_decay: float = 1e-5
    validation_fraction: float = 0.0
    patience: int = 20
    annealed: bool = False
    cuda_graph: bool = False

    _stored: ClassVar[tuple[str, ...]] = ("history_", "codes_")
    #: Whether ``_start`` also sees the rows that are set aside for early stopping.
    _starts_from_all: ClassVar[bool] = False
    _terms_of_format_1: ClassVar[tuple[str, ...]] = ("reconstruction", "penalty")

    if TYPE_CHECKING:
        curve_: dict[int, float] = field(init=False)

    def sample(
        self, n: int = 1, random_state: Seed = None, *, prior: str = "mixture"
    ) -> np.ndarray:
        """Decode ``n`` codes from a Gaussian ``"mixture"`` fitted to the training codes, or
        from the standard ``"normal"``."""
        return self._decode(self._drawn_codes(n, as_generator(random_state), prior))

    def _drawn_codes(self, n: int, generator: np.random.Generator, prior: str) -> np.ndarray:
        check_is_fitted(self)
        check_count("n", n)
        check_choice("prior", prior, ("mixture", "normal"))
        if prior == "normal":
            return generator.standard_normal((n, self.n_components_)).astype(np.float32)
        return sample_mixture(self.codes_, n, generator).astype(np.float32)

    def check(self, rows: int, features: int) -> None:
        super().check(rows, features)
        if isinstance(self.hidden, str) or not np.iterable(self._hidden()):
            raise UserError(f"hidden={self.hidden!r} must be a list of widths, such as [64, 32].")
        for width in self._hidden():
            check_count("a width in hidden", width)
        if self.batch_size not in ("auto", None):
            check_count("batch_size", self.batch_size, minimum=2)
        check_count("epochs", self._epochs(rows))
        check_count("patience", self.patience)
        check_amount("learning_rate", self.learning_rate)
        check_amount("weight_decay", self.weight_decay)
        check_amount("validation_fraction", self._validation_share(), below=1)
        pick_precision(self.precision, pick_device(self.device))

    def _network(self, features: int) -> Network:
        """An untrained network. Layers may draw their weights as torch's do: it is seeded."""
        raise NotImplementedError

    def _likelihood(self, numbers: Likelihood | None = None) -> Likelihood:
        """``numbers``, or a Gaussian, as part of a table's where there are categories or gaps."""
        numbers, preprocessing = numbers or Gaussian(), getattr(self, "preprocessing_", None)
        if preprocessing and (preprocessing.schema.levels or not preprocessing.impute_mean):
            return Table(numbers, preprocessing)
        return numbers

    def _repeats_per_epoch(self, rows: int) -> int:
        """How often an epoch goes over ``rows``, for a loss that draws anew each time."""
        return 1

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        """Set what depends on the data before training begins."""

    @property
    def needs_unit_interval(self) -> bool:
        return self._range is not None

    @property
    def _range(self) -> tuple[str, float, float] | None:
        """The setting that bounds the output, if any does, and the bounds."""
        return None

    def _validated(self, X: ArrayLike, **options: Any) -> np.ndarray:
        rows = super()._validated(X, **options)
        if self._range:
            (setting, low, high), least, most = self._range, np.nanmin(rows), np.nanmax(rows)
            if (
                least < low - 1e-6 or most > high + 1e-6
            ):  # MinMaxScaler can pass by a rounding error
                raise UserError(
                    f"{setting} needs data in [{low}, {high}], but it runs from {least:.4g} to "
                    f"{most:.4g}. Scale it first, as MinMaxScaler(({low}, {high}), clip=True) does."
                )
        return rows

    def _stackable(self) -> bool:
        """Whether padding K with zeros leaves this network's training as it is."""
        return False

    def _hidden(self) -> Sequence[int]:
        return self.hidden

    def _epochs(self, rows: int) -> int:
        return self.epochs

    def _batch_size(self, rows: int) -> int:
        if self.batch_size == "auto":
            return rows if rows <= FULL_BATCH_ROWS else MINI_BATCH
        return min(rows, int(self.batch_size or rows))

    def _plan(self, rows: int) -> Plan:
        return Plan(
            epochs=self._epochs(rows),
            batch_size=self._batch_size(rows),
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            patience=self.patience,
            bf16=self.precision_ == "bf16",
            cuda_graph=self.cuda_graph,
            annealed=self.annealed,
        )

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        if error := fit_networks([self], [X], checkpoint)[0]:
            raise error

    def _validation_share(self) -> float:
        return self.validation_fraction

    def _seeded_network(self, seed: int) -> Network:
        # Layers draw from torch's global stream, which is put back afterwards.
        with _SEEDING, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self._network(self.n_features_in_).float()

    def _keep(
        self, network: Any, history: np.ndarray, terms: tuple[str, ...], X: np.ndarray
    ) -> UserError | None:
        self.network_: Network = network.cpu().eval().requires_grad_(False)
        self.history_, self.terms_ = history, terms or self._terms_of_format_1
        finite = np.isfinite(self.history_).all(axis=1)
        last_update = [*self._remember(X), *(p.numpy() for p in network.parameters())]
        finite[-1] &= all(np.isfinite(values).all() for values in last_update)
        if not finite.all():
            return UserError(
                f"{type(self).__name__} (K={self.n_components}): the loss stopped being finite in "
                f"epoch {finite.argmin() + 1}. Standardize the input, lower learning_rate "
                f"(now {self.learning_rate}) or use precision=float32."
            )
        self.n_components_ = self.n_components
        return None

    def _remember(self, X: np.ndarray) -> list[np.ndarray]:
        """Keep some training codes. Returns outputs that are finite if the fit is sound."""
        rows = X[:: -(-len(X) // KEPT_CODES)].astype(np.float32)
        self.codes_ = self._apply(lambda network, x: network.encode(x), rows)
        return [self.codes_, self._decode(self.codes_[:100])]

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, x: network.encode(x), X)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, z: network.decode(z), codes)

    def _apply(
        self, function: Callable[[Any, Tensor], Tensor], rows: np.ndarray, device: str = "cpu"
    ) -> np.ndarray:
        """``function(network, block)`` over blocks of ``rows``, in their precision."""
        network = self.network_
        if rows.dtype == np.float64 or device != "cpu":
            network = copy.deepcopy(network).to(device, as_tensor(rows[:0]).dtype)
        parts = chunks(len(rows), max(self.n_features_in_, 128), cells=2**19)
        with torch.no_grad():
            outputs = [function(network, as_tensor(rows[part]).to(device)).cpu() for part in parts]
        return torch.cat(outputs).numpy()

    def _arrays(self) -> Arrays:
        weights = {name: tensor.numpy() for name, tensor in self.network_.state_dict().items()}
        return super()._arrays() | with_prefix("network", weights)

    def _restore(self, arrays: Arrays) -> None:
        super()._restore(arrays)
        self.terms_ = self.terms_ or self._terms_of_format_1
        self.network_ = self._seeded_network(0).eval().requires_grad_(False)
        for name, tensor in self.network_.state_dict().items():
            tensor.copy_(as_tensor(weight(arrays, f"network.{name}")))


@dataclass(repr=False, eq=False)
class AnnealedModel(NeuralModel):
    """Trained by AdamW on a cosine schedule, for ``steps`` steps where ``epochs`` is None."""

    epochs: int | None = None  # type: ignore[assignment]
    _: KW_ONLY
    steps: int = 3000
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    annealed: bool = True

    def check(self, rows: int, features: int) -> None:
        check_count("steps", self.steps)
        super().check(rows, features)

    def _epochs(self, rows: int) -> int:
        if self.epochs is not None:
            return self.epochs
        return math.ceil(self.steps / math.ceil(rows / self._batch_size(rows)))
