"""The scikit-learn estimator around a network: its settings, its fit, and its use afterwards."""

import copy
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from pca2vae.data.preprocessing import chunks
from pca2vae.errors import UserError, check_amount, check_choice, check_count
from pca2vae.models.common.base import Model, Seed, as_generator
from pca2vae.models.likelihoods import Gaussian, Likelihood, TableLikelihood
from pca2vae.models.neural.fingerprint import fit_fingerprint
from pca2vae.models.neural.fitting import fit_networks
from pca2vae.models.neural.mixture import sample_mixture
from pca2vae.models.neural.network import Network
from pca2vae.support.files import Arrays, stored_tensor, with_prefix
from pca2vae.training.hardware import as_tensor, pick_device, pick_precision
from pca2vae.training.run import TrainingRun
from pca2vae.training.settings import TrainingSettings
from pca2vae.training.stopping import split_validation_rows

# batch_size="auto" is the paper's full batch up to this many rows, and MINI_BATCH_ROWS beyond.
FULL_BATCH_ROWS = 1024
MINI_BATCH_ROWS = 512
MIN_TRAINING_ROWS = 2  # BatchNorm cannot train on fewer
MAX_STORED_CODES = 2000  # enough to fit the mixture that ``sample`` draws from
CODES_TO_CHECK = 100  # decoded after a fit, to see that the decoder's output is finite
RANGE_TOLERANCE = 1e-6  # MinMaxScaler can exceed its range by a rounding error
# A fitted network is run on this many values at once, which bounds the memory used. A row counts
# as at least MIN_ROW_CELLS values, since hidden layers are wider than a narrow table.
EVALUATION_CELLS = 2**19
MIN_ROW_CELLS = 128

_GLOBAL_GENERATOR_LOCK = threading.Lock()


class DataRange(NamedTuple):
    """The bounds that the data must lie within, and the setting that requires it."""

    setting: str
    low: float
    high: float


@dataclass(repr=False, eq=False)
class NeuralModel(Model):
    """A model that is a trained network. A subclass builds that network in ``_network``.

    Training runs on ``device``. The fitted network is kept and evaluated on the CPU, in the
    precision of its input (float32 or float64), so that it works the same on any machine.
    ``Autoencoder`` describes the settings.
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
    _is_network = True
    #: Whether ``_start`` gets the validation rows as well as the training rows.
    _starts_from_all: ClassVar[bool] = False
    #: The names of the columns of ``history_``, for files of format 1, which do not store them.
    _default_terms: ClassVar[tuple[str, ...]] = ("reconstruction", "penalty")

    def sample(
        self, n: int = 1, random_state: Seed = None, *, prior: str = "mixture"
    ) -> np.ndarray:
        """Generate ``n`` rows by decoding random codes.

        ``prior`` is ``"mixture"``, a Gaussian mixture fitted to the training codes, or
        ``"normal"``, the standard normal distribution.
        """
        return self._decode(self._sample_codes(n, as_generator(random_state), prior))

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape."""
        super().check(rows, features)
        if isinstance(self.hidden, str) or not np.iterable(self._hidden()):
            raise UserError(f"hidden={self.hidden!r} must be a list of widths, such as [64, 32].")
        for width in self._hidden():
            check_count("a width in hidden", width)
        if self.batch_size not in ("auto", None):
            check_count("batch_size", self.batch_size, minimum=MIN_TRAINING_ROWS)
        check_count("epochs", self._epochs(rows))
        check_count("patience", self.patience)
        check_amount("learning_rate", self.learning_rate)
        check_amount("weight_decay", self.weight_decay)
        check_amount("validation_fraction", self._validation_share(), below=1)
        pick_precision(self.precision, pick_device(self.device))  # each refuses a bad name

    @property
    def needs_unit_interval(self) -> bool:
        """Whether the input must be scaled to [0, 1], and not standardized."""
        return self._data_range() is not None

    # What a subclass defines, or may change.

    def _network(self, features: int) -> Network:
        """Build the untrained network. torch's global generator is seeded during this call."""
        raise NotImplementedError

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        """Initialize the parts of the network that depend on the data."""

    def _after_epoch(self, run: TrainingRun, epochs_done: int) -> None:
        """Look at the network between two epochs."""

    def _data_range(self) -> DataRange | None:
        """The bounds on the data, if the network's output is bounded."""
        return None

    def _stackable(self) -> bool:
        """Whether the network trains the same in a stack (``training/stack.py``).

        Its code must allow for a first axis of networks, and for a K that is padded with zeros.
        """
        return False

    def _repeats_per_epoch(self, rows: int) -> int:
        """How often an epoch passes over the rows, for a loss that draws new noise each time."""
        return 1

    def _hidden(self) -> Sequence[int]:
        return self.hidden

    def _epochs(self, rows: int) -> int:
        return self.epochs

    def _validation_share(self) -> float:
        return self.validation_fraction

    def _batch_size(self, rows: int) -> int:
        if self.batch_size == "auto":
            return rows if rows <= FULL_BATCH_ROWS else MINI_BATCH_ROWS
        return min(rows, int(self.batch_size or rows))

    def _likelihood(self, numbers: Likelihood | None = None) -> Likelihood:
        """The likelihood of a row, given that of its numeric columns (by default a Gaussian)."""
        numbers = numbers or Gaussian()
        preprocessing = getattr(self, "preprocessing_", None)
        if not preprocessing:
            return numbers
        keeps_missing_values = not preprocessing.impute_mean
        if preprocessing.schema.levels or keeps_missing_values:
            return TableLikelihood(numbers, preprocessing)
        return numbers

    # Fitting. ``fit_networks`` calls ``_prepare_run``, trains, and calls ``_finish_fit``.

    def _validate_rows(self, X: ArrayLike, **options: Any) -> np.ndarray:
        rows = super()._validate_rows(X, **options)
        data_range = self._data_range()
        if data_range:
            _check_range(rows, data_range)
        return rows

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        (error,) = fit_networks([self], [X], checkpoint)
        if error:
            raise error

    def _prepare_run(self, X: np.ndarray, x: Tensor, groups: np.ndarray | None) -> TrainingRun:
        """Choose the validation rows and build the network. ``x`` is ``X`` on the device."""
        self.device_ = x.device.type
        self.precision_ = pick_precision(self.precision, x.device)
        generator = as_generator(self.random_state)
        weights_seed, training_seed = generator.integers(2**63, size=2).tolist()
        training_generator = torch.Generator(x.device).manual_seed(training_seed)

        n_validation = min(math.ceil(self._validation_share() * len(X)), len(X) - MIN_TRAINING_ROWS)
        x_validation = x[:0]
        if n_validation:
            training_rows, validation_rows = split_validation_rows(
                len(X), n_validation, groups, training_generator
            )
            x_validation = x[validation_rows]
            x = x[training_rows]
            if not self._starts_from_all:
                X = X[training_rows.cpu()]

        repeats = self._repeats_per_epoch(len(X))
        if repeats > 1:
            x_validation = x_validation.repeat(repeats, 1)
            x = x.repeat(repeats, 1)

        network = self._seeded_network(weights_seed)
        self._start(network, X, generator)
        return TrainingRun(network.to(x.device), training_generator, x, x_validation)

    def _seeded_network(self, seed: int) -> Network:
        # Layers draw their weights from torch's global generator, whose state is put back after.
        with _GLOBAL_GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self._network(self.n_features_in_).float()

    def _training_settings(self, rows: int) -> TrainingSettings:
        return TrainingSettings(
            epochs=self._epochs(rows),
            batch_size=self._batch_size(rows),
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            patience=self.patience,
            bf16=self.precision_ == "bf16",
            cuda_graph=self.cuda_graph,
            annealed=self.annealed,
        )

    def _fingerprint(self, X: np.ndarray, run: TrainingRun) -> str:
        """The hash that a checkpoint of this fit carries."""
        return fit_fingerprint(self, X, run.generator.initial_seed())

    def _finish_fit(self, run: TrainingRun, history: Tensor, X: np.ndarray) -> UserError | None:
        """Keep the trained network. If it has diverged, return the error and stay unfitted."""
        self.network_ = cast(Network, run.network).cpu().eval().requires_grad_(False)
        self.history_ = history.numpy().copy()
        self.terms_ = run.term_names or self._default_terms
        outputs = self._store_codes(X)

        epoch_is_finite = np.isfinite(self.history_).all(axis=1)
        # The last step comes after the last loss, so it shows only in the weights and outputs.
        weights = [parameter.numpy() for parameter in self.network_.parameters()]
        epoch_is_finite[-1] &= all(np.isfinite(array).all() for array in outputs + weights)
        if not epoch_is_finite.all():
            return UserError(
                f"{type(self).__name__} (K={self.n_components}): the loss stopped being finite in "
                f"epoch {epoch_is_finite.argmin() + 1}. Standardize the input, lower learning_rate "
                f"(now {self.learning_rate}) or use precision=float32."
            )
        self.n_components_ = self.n_components
        return None

    def _store_codes(self, X: np.ndarray) -> list[np.ndarray]:
        """Keep some training codes in ``codes_``. Return outputs that must be finite."""
        stride = math.ceil(len(X) / MAX_STORED_CODES)
        rows = X[::stride].astype(np.float32)
        self.codes_ = self._apply(lambda network, x: network.encode(x), rows)
        return [self.codes_, self._decode(self.codes_[:CODES_TO_CHECK])]

    # Using the fitted network.

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, x: network.encode(x), X)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, z: network.decode(z), codes)

    def _sample_codes(self, n: int, generator: np.random.Generator, prior: str) -> np.ndarray:
        """Draw codes from the ``prior``: (n, k)."""
        check_is_fitted(self)
        check_count("n", n)
        check_choice("prior", prior, ("mixture", "normal"))
        if prior == "normal":
            return generator.standard_normal((n, self.n_components_)).astype(np.float32)
        return sample_mixture(self.codes_, n, generator).astype(np.float32)

    @torch.inference_mode(False)  # ``function`` may turn gradients on, which that mode forbids
    def _apply(self, function: Callable[[Any, Tensor], Tensor], rows: np.ndarray) -> np.ndarray:
        """Call ``function(network, chunk)`` on chunks of ``rows``, and join the results."""
        network = self.network_
        # Weights that were loaded in inference mode cannot take part in a gradient. A copy can.
        is_inference = any(weight.is_inference() for weight in network.parameters())
        if rows.dtype == np.float64 or is_inference:
            dtype = as_tensor(rows[:0]).dtype
            network = copy.deepcopy(network).to(dtype)
        row_cells = max(self.n_features_in_, MIN_ROW_CELLS)
        outputs = []
        with torch.no_grad():
            for chunk in chunks(len(rows), row_cells, cells=EVALUATION_CELLS):
                outputs.append(function(network, as_tensor(rows[chunk])))
        return torch.cat(outputs).numpy()

    # Saving and loading.

    def _arrays(self) -> Arrays:
        weights = {name: tensor.numpy() for name, tensor in self.network_.stored_tensors().items()}
        return super()._arrays() | with_prefix("network", weights)

    def _restore(self, arrays: Arrays) -> None:
        super()._restore(arrays)
        self.terms_ = self.terms_ or self._default_terms
        self.network_ = self._seeded_network(0).eval().requires_grad_(False)
        for name, tensor in self.network_.stored_tensors().items():
            tensor.copy_(as_tensor(stored_tensor(arrays, f"network.{name}")))


def _check_range(rows: np.ndarray, data_range: DataRange) -> None:
    setting, low, high = data_range
    smallest = np.nanmin(rows)
    largest = np.nanmax(rows)
    if smallest < low - RANGE_TOLERANCE or largest > high + RANGE_TOLERANCE:
        raise UserError(
            f"{setting} needs data in [{low}, {high}], but it runs from {smallest:.4g} to "
            f"{largest:.4g}. Scale it first, as MinMaxScaler(({low}, {high}), clip=True) does."
        )


@dataclass(repr=False, eq=False)
class AnnealedModel(NeuralModel):
    """A model trained by AdamW on a cosine schedule, for ``steps`` steps if ``epochs`` is None."""

    epochs: int | None = None  # type: ignore[assignment]
    _: KW_ONLY
    steps: int = 3000
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    annealed: bool = True

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape."""
        check_count("steps", self.steps)
        super().check(rows, features)

    def _epochs(self, rows: int) -> int:
        if self.epochs is not None:
            return self.epochs
        steps_per_epoch = math.ceil(rows / self._batch_size(rows))
        return math.ceil(self.steps / steps_per_epoch)
