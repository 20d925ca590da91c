"""The recurrent autoencoder (section 4.6.2), for sequences of one or more channels."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, check_is_fitted
from torch import Tensor, nn
from torch.nn.functional import pad

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError, check_count
from pca2vae.models.common.base import FLOATS
from pca2vae.models.neural.estimator import AnnealedModel
from pca2vae.models.neural.losses import mean_squared_error
from pca2vae.models.neural.network import Network
from pca2vae.training.network import Terms

READS = 25  # a long sequence is read a few steps at a time, in about so many turns
CLOCKS = 5  # sines that tell the networks the time, so that they need not learn to count


class RecurrentNetwork(Network):
    """Rows are flat, by step and then by channel. NaN is a gap, or the padding after the end."""

    def __init__(self, features: int, channels: int, k: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.features, self.patch = features, channels * math.ceil(features / channels / READS)
        width, layers = hidden[0], len(hidden)
        self.encoder = nn.GRU(2 * self.patch + 2 * CLOCKS, width, layers, batch_first=True)
        self.to_code = nn.Linear(2 * width, k)
        self.from_code = nn.Sequential(nn.Linear(k, width), nn.SiLU(), nn.Linear(width, width))
        self.decoder = nn.GRU(width + 2 * CLOCKS, width, layers, batch_first=True)
        self.to_steps = nn.Linear(width, self.patch)

    def encode(self, x: Tensor) -> Tensor:
        x = pad(x, (0, -x.shape[1] % self.patch), value=torch.nan).unflatten(1, (-1, self.patch))
        seen = ~x.isnan()
        states, _ = self.encoder(self._timed(torch.cat([x.nan_to_num(), seen.to(x.dtype)], dim=2)))
        # A state depends on earlier steps alone, and those after a sequence's end are left out.
        turns = torch.arange(x.shape[1], device=x.device)
        last = (seen.any(dim=2) * turns).amax(dim=1, keepdim=True)
        mean = (states * (turns <= last)[..., None]).sum(dim=1) / (last + 1)
        final = (states * (turns == last)[..., None]).sum(dim=1)
        return self.to_code(torch.cat([mean, final], dim=1)).to(x.dtype)

    def output(self, z: Tensor, features: int | None = None) -> Tensor:
        features = features or self.features
        code = self.from_code(z)[:, None].expand(-1, math.ceil(features / self.patch), -1)
        return self.to_steps(self.decoder(self._timed(code.to(z.dtype)))[0]).flatten(1)[
            :, :features
        ]

    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        seen = (~x.isnan()).to(x.dtype)
        error = mean_squared_error(self.output(self.encode(x)), x.nan_to_num(), seen) / seen.mean()
        return Terms(error, reconstruction=error)

    def _timed(self, turns: Tensor) -> Tensor:
        times = torch.arange(turns.shape[1]).to(turns)[:, None] / READS
        angles = (math.pi * times * 2 ** torch.arange(CLOCKS).to(turns) / 2).expand(
            len(turns), -1, -1
        )
        return torch.cat([turns, angles.sin(), angles.cos()], dim=2)


@dataclass(repr=False, eq=False)
class RecurrentAutoencoder(AnnealedModel):
    """A GRU reads a sequence into a code, and another writes it back.

    ``X`` is (rows, steps, channels), a list of arrays (steps, channels) of any lengths, or flat
    rows of ``channels`` values a step. NaN pads a sequence, and changes no code.

    hidden: one width, given once for each layer of the GRUs.
    """

    hidden: Sequence[int] = (64,)
    batch_size: int | str | None = 32
    _: KW_ONLY
    steps: int = 2000
    channels: int = 1
    learning_rate: float = 0.005

    _stored = (*AnnealedModel._stored, "channels_", "axes_")
    _allows_nan = True

    def inverse_transform(self, X: ArrayLike, steps: int | None = None) -> np.ndarray:
        """Sequences in the form that ``fit`` was given, as long as its longest or as ``steps``."""
        rows = super().inverse_transform(X)
        if steps is not None:
            check_count("steps", steps)
            codes, width = np.asarray(X, rows.dtype), steps * self.channels_
            rows = self._apply(lambda network, z: network.output(z, width), codes)
        return rows.reshape(len(rows), -1, self.channels_) if self.axes_ == 3 else rows

    def score(self, X: ArrayLike, y: None = None) -> float:
        rows = self._check_input(X)
        rebuilt = self.inverse_transform(self._encode(rows), rows.shape[1] // self.channels_)
        return -float(np.nanmean(np.square(rebuilt.reshape(rows.shape) - rows), dtype=np.float64))

    def check(self, rows: int, features: int) -> None:
        super().check(rows, features)
        check_count("channels", self.channels)
        if len(set(self.hidden)) != 1:
            raise UserError(f"hidden={self.hidden!r} must give one width, once for each layer.")

    def _network(self, features: int) -> Network:
        return RecurrentNetwork(features, self.channels_, self.n_components, self.hidden)

    def _start_fit(self, X: ArrayLike, preprocessing: Preprocessing | None) -> np.ndarray:
        padded = _padded(X)
        self.axes_ = 2 if padded is None else padded.ndim
        self.channels_ = (
            padded.shape[2] if padded is not None and padded.ndim == 3 else self.channels
        )
        rows = super()._start_fit(
            X if padded is None else padded.reshape(len(padded), -1), preprocessing
        )
        if rows.shape[1] % self.channels_:
            raise UserError(
                f"{rows.shape[1]} features are no whole steps of {self.channels_} channels."
            )
        return rows

    def _check_input(self, X: ArrayLike) -> np.ndarray:
        """Sequences may have any length. Flat rows must have the fitted one, unless padded."""
        check_is_fitted(self)
        padded = _padded(X)
        if padded is None and isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f":
            padded = X if np.isnan(X[:, -1:]).any() and not X.shape[1] % self.channels_ else None
        if padded is None:
            return super()._check_input(X)
        if padded.ndim == 3 and padded.shape[2] != self.channels_:
            raise UserError(f"The sequences have {padded.shape[2]} channels, not {self.channels_}.")
        return check_array(
            padded.reshape(len(padded), -1), dtype=FLOATS, ensure_all_finite="allow-nan"
        )


def _padded(X: Any) -> np.ndarray | None:
    """Sequences as one array, with NaN after the end of each. None for plain flat rows."""
    if isinstance(X, np.ndarray) and X.ndim == 3:
        return X
    quoted_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    if not (quoted_list and len(X) and np.ndim(X[0])):
        return None
    sequences = [np.asarray(own, dtype=float) for own in X]
    if isinstance(X[0], list) and {own.shape for own in sequences} == {(len(X[0]),)}:
        return None
    if len({own.shape[1:] for own in sequences}) > 1 or not all(map(len, sequences)):
        raise UserError("Each sequence needs at least one step, and the same number of channels.")
    padded = np.full((len(X), max(map(len, sequences)), *sequences[0].shape[1:]), np.nan)
    for row, own in zip(padded, sequences, strict=True):
        row[: len(own)] = own
    return padded
