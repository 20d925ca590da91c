"""The estimator around a network: settings, seeding, fitting and evaluation."""

import copy
import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from pca2vae import __version__
from pca2vae.data.preprocessing import Preprocessing, blocks
from pca2vae.errors import UserError, check_amount, check_choice, check_count
from pca2vae.files import Arrays, prefixed, to_json, under
from pca2vae.models.base import Model, Seed, as_generator
from pca2vae.models.neural.checkpoint import Checkpoint
from pca2vae.models.neural.hardware import pick_device, pick_precision
from pca2vae.models.neural.learners import Group, Single
from pca2vae.models.neural.mixture import draw_like
from pca2vae.models.neural.network import Network
from pca2vae.models.neural.stopping import EarlyStopping
from pca2vae.models.neural.training import Plan, train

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
    cuda_graph: bool = False

    _stored: ClassVar[tuple[str, ...]] = ("history_", "codes_")

    def sample(
        self, n: int = 1, random_state: Seed = None, *, prior: str = "mixture"
    ) -> np.ndarray:
        """Decode ``n`` codes from a Gaussian ``"mixture"`` fitted to the training codes, or
        from the standard ``"normal"``."""
        check_is_fitted(self)
        check_count("n", n)
        check_choice("prior", prior, ("mixture", "normal"))
        generator = as_generator(random_state)
        if prior == "normal":
            codes = generator.standard_normal((n, self.n_components_))
        else:
            codes = draw_like(self.codes_, n, generator)
        return self._decode(codes.astype(np.float32))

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

    def training_bytes(self, rows: int, features: int) -> int:
        """Weights with Adam's state and copies, and a batch's activations."""
        widths = [features, *self._hidden(), self.n_components]
        weights = 2 * sum(a * b for a, b in pairwise(widths))
        return 4 * (7 * weights + 12 * self._batch_size(rows) * sum(widths))

    @classmethod
    def bundles(cls, members: Sequence[Self], rows: int, features: int) -> list[list[Self]]:
        """On CUDA, fits that differ only in K and seed go together, as many as memory allows."""
        alike: dict[str, list[Self]] = {}
        for index, member in enumerate(members):
            together = member._stackable() and pick_device(member.device).type == "cuda"
            settings = member.get_params() | {"n_components": None, "random_state": None}
            alike.setdefault(to_json(settings if together else index), []).append(member)
        result = []
        for family in alike.values():
            size = 1
            if len(family) > 1:
                free = torch.cuda.mem_get_info()[0] - 4 * rows * features
                size = max(1, free // 2 // family[0].training_bytes(rows, features))
            result += [family[start : start + size] for start in range(0, len(family), size)]
        return result

    @classmethod
    def fit_together(
        cls, members: Sequence[Self], X: np.ndarray, preprocessing: Preprocessing | None = None
    ) -> list[UserError | None]:
        for member in members:
            X = member._begin(X, preprocessing)
        learners = [member._learner(X) for member in members]
        first = members[0]
        history = train(Group(learners), first._on_device(X), first._plan(len(X)))
        outcomes: list[UserError | None] = []
        for member, learner, own in zip(members, learners, history.unbind(dim=1), strict=True):
            try:
                member._keep(learner.network, own, X)
                outcomes.append(None)
            except UserError as error:
                outcomes.append(error)
        return outcomes

    def _network(self, features: int) -> Network:
        """An untrained network. Layers may draw their weights as torch's do: it is seeded."""
        raise NotImplementedError

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        """Set what depends on the data before training begins."""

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
            label=f"{type(self).__name__} K={self.n_components}",
            epochs=self._epochs(rows),
            batch_size=self._batch_size(rows),
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            bf16=self.precision_ == "bf16",
            cuda_graph=self.cuda_graph,
        )

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        learner = self._learner(X)
        x, stopping = self._on_device(X), None
        if aside := min(int(np.ceil(self._validation_share() * len(X))), len(X) - 2):
            order = torch.randperm(len(x), generator=learner.generator, device=x.device)
            stopping = EarlyStopping(learner.network, x[order[:aside]], self.patience)
            x = x[order[aside:]]
        saved = None
        if checkpoint:
            saved = Checkpoint(checkpoint, self._fingerprint(X, learner), learner.generator)
        history = train(learner, x, self._plan(len(x)), stopping, saved)
        self._keep(learner.network, history[:, 0], X)
        if checkpoint:
            checkpoint.unlink(missing_ok=True)

    def _validation_share(self) -> float:
        return self.validation_fraction

    def _learner(self, X: np.ndarray) -> Single:
        device = pick_device(self.device)
        self.device_, self.precision_ = device.type, pick_precision(self.precision, device)
        generator = as_generator(self.random_state)
        for_weights, for_training = map(int, generator.integers(2**63, size=2))
        network = self._seeded_network(for_weights)
        self._start(network, X, generator)
        return Single(network.to(device), torch.Generator(device).manual_seed(for_training))

    def _seeded_network(self, seed: int) -> Network:
        # Layers draw from torch's global stream, which is put back afterwards.
        with _SEEDING, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self._network(self.n_features_in_).float()

    def _on_device(self, X: np.ndarray) -> Tensor:
        return as_tensor(X).to(self.device_, torch.float32)

    def _fingerprint(self, X: np.ndarray, learner: Single) -> str:
        settings = self.get_params() | {"random_state": learner.generator.initial_seed()}
        setting = [type(self).__name__, settings, self.device_, self.precision_, X.shape]
        digest = hashlib.sha256(to_json([setting, __version__, torch.__version__]).encode())
        digest.update(X.data)
        if self.preprocessing_:
            digest.update(np.stack([self.preprocessing_.offset, self.preprocessing_.scale]).data)
        return digest.hexdigest()

    def _keep(self, network: Network, history: Tensor, X: np.ndarray) -> None:
        self.network_ = network.cpu().eval().requires_grad_(False)
        self.history_ = history.numpy().copy()
        rows = X[:: -(-len(X) // KEPT_CODES)].astype(np.float32)
        self.codes_ = self._apply(lambda network, x: network.encode(x), rows)
        finite = np.isfinite(self.history_).all(axis=1)
        last_update = [self._decode(self.codes_), *(p.numpy() for p in network.parameters())]
        finite[-1] &= all(np.isfinite(values).all() for values in last_update)
        if not finite.all():
            raise UserError(
                f"{type(self).__name__} (K={self.n_components}): the loss stopped being finite in "
                f"epoch {finite.argmin() + 1}. Standardize the input, lower learning_rate "
                f"(now {self.learning_rate}) or use precision=float32."
            )
        self.n_components_ = self.n_components

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, x: network.encode(x), X)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, z: network.decode(z), codes)

    def _apply(self, function: Callable[[Any, Tensor], Tensor], rows: np.ndarray) -> np.ndarray:
        """``function(network, block)`` over blocks of ``rows``, in their precision."""
        network = self.network_
        if rows.dtype == np.float64:
            network = copy.deepcopy(network).double()
        parts = blocks(len(rows), max(self.n_features_in_, 128), cells=2**19)
        with torch.no_grad():
            return torch.cat([function(network, as_tensor(rows[part])) for part in parts]).numpy()

    def _arrays(self) -> Arrays:
        weights = {name: tensor.numpy() for name, tensor in self.network_.state_dict().items()}
        return super()._arrays() | prefixed("network", weights)

    def _restore(self, arrays: Arrays) -> None:
        super()._restore(arrays)
        self.network_ = self._seeded_network(0).eval().requires_grad_(False)
        weights = under("network", arrays)
        self.network_.load_state_dict({name: as_tensor(array) for name, array in weights.items()})


def as_tensor(array: np.ndarray) -> Tensor:
    """Share the array's memory, unless torch cannot (it is read-only, or runs backwards)."""
    return torch.from_numpy(np.require(array, requirements=["C", "W"]))
