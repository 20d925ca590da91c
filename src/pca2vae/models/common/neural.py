"""The base class of every network: its settings, its fit, and its use afterwards."""

import copy
import math
import threading
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError, check_amount, check_choice, check_count
from pca2vae.models.common.base import Model, Seed, as_generator
from pca2vae.models.common.layers import Dropout, Network
from pca2vae.models.common.likelihoods import TableLikelihood, squared_error
from pca2vae.models.common.mixture import sample_mixture
from pca2vae.support.files import Arrays, with_prefix
from pca2vae.training import schedules
from pca2vae.training.checkpoint import Checkpoint
from pca2vae.training.hardware import as_tensor, pick_device, pick_precision, training_on
from pca2vae.training.loop import train
from pca2vae.training.run import Run, Terms
from pca2vae.training.stopping import split_validation_rows
from pca2vae.training.watcher import Watcher

# batch_size="auto" is the paper's full batch up to this many rows, and MINI_BATCH_ROWS beyond.
FULL_BATCH_ROWS = 1024
MINI_BATCH_ROWS = 512
MIN_TRAINING_ROWS = 2  # BatchNorm cannot train on fewer
MAX_STORED_CODES = 2000  # enough to fit the mixture that ``sample`` draws from
CODES_TO_CHECK = 100  # decoded after a fit, to see that the decoder's output is finite
# A fitted network is run on this many values at once, which bounds the memory used. A row counts
# as at least MIN_ROW_CELLS values, since hidden layers are wider than a narrow table.
EVALUATION_CELLS = 2**19
MIN_ROW_CELLS = 128

_TORCH_DEFAULTS_LOCK = threading.Lock()


class NeuralModel(Model):
    """A model that is trained by gradient descent. A subclass writes ``build`` and ``loss``.

    n_components: K, the size of the code.
    hidden: the encoder's widths, mirrored in the decoder.
    epochs, steps: passes over the data or, with ``epochs=None``, about so many gradient steps.
    batch_size: rows per step. ``None`` is the full batch; ``"auto"`` is too, up to 1,024 rows,
        and 512 beyond.
    random_state: the seed of the weights, the batches and any noise.
    device: where to train: ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"mps"``.
    precision: ``"float64"``, which gives the same result on every machine; ``"float32"``;
        ``"bf16"`` products; or ``"auto"``, which is bf16 where that is native.
    learning_rate, weight_decay: Adam's.
    validation_fraction, patience: use this share of the rows as validation rows, stop once their
        error has not fallen for ``patience`` epochs, and keep the best weights. 0 turns that off.
    annealed: AdamW with a short warm-up and a cosine decay, in place of constant Adam.
    record_every: record the training error in ``curve_`` after every so many epochs.
    cuda_graph: replay the step from a CUDA graph. Where that cannot be done, it warns why.

    After ``fit``, ``history_`` holds each epoch's terms of the loss, which ``terms_`` names.
    ``network_`` is the trained ``Network``, and ``n_samples_`` the number of its training rows.
    """

    n_components: int = 2
    hidden: Sequence[int] = (512, 256, 128)
    epochs: int | None = 300
    batch_size: int | str | None = "auto"
    random_state: Seed = 0
    device: str = "auto"
    precision: str = "auto"
    learning_rate: float = 1e-3
    weight_decay: float = 1e-5
    steps: int = 3000
    validation_fraction: float = 0.0
    patience: int = 20
    annealed: bool = False
    record_every: int = 0
    cuda_graph: bool = False

    _stored: ClassVar[tuple[str, ...]] = ("history_", "codes_")
    _is_network = True

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        *,
        preprocessing: Preprocessing | None = None,
        checkpoint: str | PathLike[str] | None = None,
        groups: np.ndarray | None = None,
        max_seconds: float = math.inf,
        watcher: Watcher | None = None,
    ) -> Self:
        """Train a new network on ``X``. An interrupted fit resumes from the file ``checkpoint``.

        preprocessing: how ``X`` was scaled, which is saved with the model.
        groups: the group of each row. A group's rows become validation rows together.
        max_seconds: a time limit.
        watcher: is told how the fit is going.
        """
        X = self._training_rows(X, preprocessing)
        self.check(*X.shape)
        with training_on(pick_device(self.device)):
            run = self._start(X, groups)
            run.watcher = watcher or run.watcher
            train(run, Checkpoint(checkpoint, [run], [X]) if checkpoint else None, max_seconds)
            self._finish(run, X)
        return self

    # What a subclass writes.

    def build(self, features: int) -> Network:
        """Make the untrained ``Network`` for rows of so many features."""
        raise NotImplementedError

    def loss(self, network: Any, x: Tensor, *noise: Any, **unused: Any) -> Terms:
        """The loss of the batch ``x``, as a dict: ``"loss"`` is minimized, and the rest recorded.

        ``noise`` is what ``draw`` returned. A subclass names those tensors, as in
        ``loss(network, x, epsilon)``, which ``*Any, **Any`` tells a type checker to allow.
        """
        raise NotImplementedError

    # What a subclass may change.

    def draw(self, network: Any, x: Tensor, generator: torch.Generator) -> tuple[Tensor, ...]:
        """Draw all the random numbers that ``loss`` needs for the batch ``x``, on the CPU.

        Each tensor has a row for each row of ``x``.
        """
        return ()

    def initialize(
        self, network: Any, X: np.ndarray, rows: np.ndarray, generator: np.random.Generator
    ) -> None:
        """Set the parts of a new network that depend on the data. ``X[rows]`` will train it."""

    def validation_errors(self, network: Any, x: Tensor, *noise: Any, **unused: Any) -> Tensor:
        """Each row's error, which early stopping minimizes. By default it is the squared error."""
        return squared_error(network.decode(network.encode(x)), x)

    def optimizer(self, network: torch.nn.Module) -> torch.optim.Optimizer:
        """Make the optimizer of the network's parameters."""
        return torch.optim.Adam(network.parameters(), **self._adam_settings())

    def learning_rate_at(self, progress: float) -> float:
        """The learning rate once this share of the training is done."""
        if self.annealed:
            return self.learning_rate * schedules.cosine(progress)
        return self.learning_rate

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape."""
        super().check(rows, features)
        widths = () if self.hidden is None else self.hidden
        if isinstance(widths, str) or not np.iterable(widths):
            raise UserError(f"hidden={self.hidden!r} must be a list of widths, such as [64, 32].")
        for width in widths:
            check_count("a width in hidden", width)
        if self.batch_size not in ("auto", None):
            check_count("batch_size", self.batch_size, minimum=MIN_TRAINING_ROWS)
        check_count("steps", self.steps)
        check_count("epochs", self.count_epochs(rows))
        check_count("patience", self.patience)
        check_count("record_every", self.record_every, minimum=0)
        check_amount("learning_rate", self.learning_rate)
        check_amount("weight_decay", self.weight_decay)
        check_amount("validation_fraction", self._validation_share(), below=1)
        pick_precision(self.precision, pick_device(self.device))  # each refuses a bad name

    # The steps of a fit.

    def _start(self, X: np.ndarray, groups: np.ndarray | None) -> Run:
        """Seed the random numbers, choose the validation rows, and build the network."""
        device = pick_device(self.device)
        self.device_ = device.type
        self.precision_ = pick_precision(self.precision, device)
        numpy_generator = as_generator(self.random_state)
        weights_seed, training_seed = numpy_generator.integers(2**63, size=2).tolist()
        generator = torch.Generator().manual_seed(training_seed)

        rows = torch.arange(len(X))
        validation_rows = rows[:0]
        n_validation = min(math.ceil(self._validation_share() * len(X)), len(X) - MIN_TRAINING_ROWS)
        if n_validation:
            rows, validation_rows = split_validation_rows(len(X), n_validation, groups, generator)
        self.n_samples_ = len(rows)

        network = self._new_network(weights_seed)
        self.initialize(network, X, rows.numpy(), numpy_generator)
        for layer in network.modules():
            if isinstance(layer, Dropout):
                layer.generator = generator
        x = as_tensor(X).to(device, self._dtype)
        return self._new_run(network.to(device), x, rows, validation_rows, generator)

    def _new_run(
        self, network: Network, x: Tensor, rows: Tensor, validation_rows: Tensor, generator: Any
    ) -> Run:
        return Run(self, network, x, rows, validation_rows, generator)

    def _new_network(self, seed: int) -> Network:
        # A layer draws its weights from torch's global generator and in its default type. Both
        # are put back afterwards.
        with _TORCH_DEFAULTS_LOCK, torch.random.fork_rng(devices=[]):
            default_dtype = torch.get_default_dtype()
            torch.set_default_dtype(self._dtype)
            torch.default_generator.manual_seed(seed)
            try:
                network = self.build(self.n_features_in_)
            finally:
                torch.set_default_dtype(default_dtype)

        preprocessing = self.preprocessing_
        if preprocessing and (preprocessing.schema.levels or not preprocessing.impute_mean):
            for part in [part for part in network.modules() if isinstance(part, Network)]:
                part.likelihood = TableLikelihood(part.likelihood, preprocessing)
        return network.to(self._dtype)

    def _finish(self, run: Run, X: np.ndarray) -> None:
        """Keep the trained network, and the codes of some rows for ``sample``."""
        self._keep_network(run)
        rows = X[:: math.ceil(len(X) / MAX_STORED_CODES)].astype(np.float32)
        self.codes_ = self._apply(lambda network, x: network.encode(x), rows)
        self._check_finite(self.codes_, self._decode(self.codes_[:CODES_TO_CHECK]))
        self.n_components_ = self.n_components

    def _keep_network(self, run: Run) -> None:
        self.network_: Any = run.network.cpu().eval().requires_grad_(False)
        self.network_.zero_grad()
        self.history_ = np.array(run.history)
        self.terms_ = tuple(run.term_names)
        self.curve_ = run.curve

    def _check_finite(self, *outputs: np.ndarray) -> None:
        """Refuse a fit that has diverged. Its last step shows only in its weights and outputs."""
        weights = [parameter.numpy() for parameter in self.network_.parameters()]
        if not all(np.isfinite(array).all() for array in [self.history_, *outputs, *weights]):
            raise UserError(
                f"{type(self).__name__} (K={self.n_components}): the loss stopped being finite in "
                f"epoch {len(self.history_)}. Standardize the input, lower learning_rate "
                f"(now {self.learning_rate}) or use precision=float32."
            )

    # What follows from the settings.

    def batch_sizes(self, rows: int) -> list[int]:
        """The number of rows in each batch of an epoch."""
        if self.batch_size == "auto":
            size = rows if rows <= FULL_BATCH_ROWS else MINI_BATCH_ROWS
        else:
            size = int(self.batch_size or rows)
        sizes = [min(size, rows - start) for start in range(0, rows, size)]
        if len(sizes) > 1 and sizes[-1] == 1:  # BatchNorm cannot train on one row
            sizes[-2:] = [size + 1]
        return sizes

    def count_epochs(self, rows: int) -> int:
        """``epochs`` or, if that is None, as many as it takes to make ``steps`` steps."""
        if self.epochs is None:
            return math.ceil(self.steps / len(self.batch_sizes(rows)))
        return self.epochs

    def _adam_settings(self) -> dict[str, Any]:
        return {
            "lr": self.learning_rate,
            "weight_decay": self.weight_decay,
            "decoupled_weight_decay": self.annealed,  # which makes it AdamW
            "fused": True,  # one call updates all parameters
        }

    def _validation_share(self) -> float:
        return self.validation_fraction

    @property
    def _dtype(self) -> torch.dtype:
        return torch.float64 if self.precision_ == "float64" else torch.float32

    # Using the fitted network. It runs on the CPU, in the float32 or float64 of its input.

    def sample(
        self, n: int = 1, random_state: Seed = None, *, prior: str = "mixture"
    ) -> np.ndarray:
        """Generate ``n`` rows by decoding random codes.

        ``prior`` is ``"mixture"``, a Gaussian mixture fitted to the training codes, or
        ``"normal"``, the standard normal distribution.
        """
        return self._decode(self._sample_codes(n, as_generator(random_state), prior))

    def _sample_codes(self, n: int, generator: np.random.Generator, prior: str) -> np.ndarray:
        check_is_fitted(self)
        check_count("n", n)
        check_choice("prior", prior, ("mixture", "normal"))
        if prior == "normal":
            return generator.standard_normal((n, self.n_components_)).astype(np.float32)
        return sample_mixture(self.codes_, n, generator).astype(np.float32)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, x: network.encode(x), X)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, z: network.decode(z), codes)

    @torch.inference_mode(False)  # ``function`` may turn gradients on, which that mode forbids
    @torch.no_grad()
    def _apply(self, function: Callable[[Any, Tensor], Tensor], rows: np.ndarray) -> np.ndarray:
        """Call ``function(network, chunk)`` on chunks of ``rows``, and join the results."""
        x = as_tensor(rows)
        network = self.network_
        # Weights that were loaded in inference mode cannot take part in a gradient. A copy can.
        if x.dtype != self._dtype or next(network.parameters()).is_inference():
            network = copy.deepcopy(network).to(x.dtype)
        rows_at_once = math.ceil(EVALUATION_CELLS / max(self.n_features_in_, MIN_ROW_CELLS))
        return torch.cat([function(network, chunk) for chunk in x.split(rows_at_once)]).numpy()

    # Saving and loading.

    def _arrays(self) -> Arrays:
        weights = {name: tensor.numpy() for name, tensor in self.network_.state_dict().items()}
        return super()._arrays() | with_prefix("network", weights)

    def _restore(self, arrays: Arrays) -> None:
        super()._restore(arrays)
        self.network_ = self._new_network(seed=0).eval().requires_grad_(False)
        for name, tensor in self.network_.state_dict().items():
            tensor.copy_(as_tensor(arrays[f"network.{name}"]))
