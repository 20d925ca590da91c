"""The recurrent autoencoder (section 4.6.2), for sequences of one or more channels."""

import math
from collections.abc import Sequence
from functools import partial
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
from pca2vae.models.common.layers import Network
from pca2vae.models.common.likelihoods import squared_error
from pca2vae.models.common.neural import NeuralModel
from pca2vae.training.run import Terms

# A GRU reads one input after another, which is slow for a long sequence. So consecutive steps are
# joined into patches, of a size that cuts the longest training sequence into at most this many.
MAX_PATCHES = 25
# Each patch comes with its position, as a sine and a cosine at each of this many frequencies, so
# that the GRUs need not learn to count.
POSITION_FREQUENCIES = 5


class RecurrentNetwork(Network):
    """A GRU encoder and a GRU decoder.

    A row is a flattened sequence, ordered by step and then by channel. NaN is a missing value,
    or the padding after the sequence's end.
    """

    def __init__(self, features: int, channels: int, k: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.features = features
        steps_per_patch = math.ceil(features / channels / MAX_PATCHES)
        self.patch_size = channels * steps_per_patch
        width = hidden[0]
        n_layers = len(hidden)
        position_size = 2 * POSITION_FREQUENCIES
        # The encoder reads a patch's values, a mask of those that are observed, and its position.
        encoder_inputs = 2 * self.patch_size + position_size
        self.encoder = nn.GRU(encoder_inputs, width, n_layers, batch_first=True)
        self.to_code = nn.Linear(2 * width, k)
        self.from_code = nn.Sequential(nn.Linear(k, width), nn.SiLU(), nn.Linear(width, width))
        self.decoder = nn.GRU(width + position_size, width, n_layers, batch_first=True)
        self.to_steps = nn.Linear(width, self.patch_size)

    def encode(self, x: Tensor) -> Tensor:
        """The code, from the GRU's mean state and final state: (batch, features) -> (batch, k)."""
        padding = -x.shape[1] % self.patch_size  # fills up the last patch
        patches = pad(x, (0, padding), value=torch.nan).unflatten(1, (-1, self.patch_size))
        observed = ~patches.isnan()
        inputs = torch.cat([patches.nan_to_num(), observed.to(x.dtype)], dim=2)
        states = _gru_states(self.encoder, inputs)  # (batch, patches, width)

        # Padding changes no code: a state depends on earlier patches alone, and the states after
        # the last patch with an observed value are left out.
        positions = torch.arange(patches.shape[1], device=x.device)
        last = (observed.any(dim=2) * positions).amax(dim=1, keepdim=True)  # (batch, 1)
        mean_state = (states * (positions <= last)[..., None]).sum(dim=1) / (last + 1)
        final_state = (states * (positions == last)[..., None]).sum(dim=1)
        return self.to_code(torch.cat([mean_state, final_state], dim=1)).to(x.dtype)

    def decode(self, z: Tensor, features: int | None = None) -> Tensor:
        """Decode ``features`` values, by default as many as in training: (batch, features)."""
        features = features or self.features
        n_patches = math.ceil(features / self.patch_size)
        # The decoder reads the same code at every position.
        inputs = self.from_code(z)[:, None].expand(-1, n_patches, -1).to(z.dtype)
        states = _gru_states(self.decoder, inputs)
        return self.to_steps(states).flatten(1)[:, :features]


def _gru_states(gru: nn.Module, inputs: Tensor) -> Tensor:
    """The GRU's state after each patch: (batch, patches, values) -> (batch, patches, width)."""
    # CUDA's autocast runs a GRU in float16 even when it is asked for bfloat16, and small gradients
    # would round to zero there. So on CUDA the GRU stays in float32.
    with torch.autocast("cuda", enabled=False):
        states, _ = gru(_with_positions(inputs))
    return states


def _with_positions(inputs: Tensor) -> Tensor:
    """Append a sinusoidal encoding of each patch's position to (batch, patches, values)."""
    batch, n_patches, _ = inputs.shape
    arange = partial(torch.arange, dtype=inputs.dtype, device=inputs.device)
    positions = arange(n_patches)[:, None] / MAX_PATCHES
    frequencies = 2 ** arange(POSITION_FREQUENCIES)
    angles = (math.pi * positions * frequencies / 2).expand(batch, -1, -1)
    return torch.cat([inputs, angles.sin(), angles.cos()], dim=2)


class RecurrentAutoencoder(NeuralModel):
    """One GRU encodes a sequence, and another reconstructs it from the code.

    ``X`` is (rows, steps, channels), a list of arrays (steps, channels) of any lengths, or flat
    rows of ``channels`` values a step. NaN pads a sequence, and changes no code.

    hidden: one width, given once for each layer of the GRUs.
    """

    hidden: Sequence[int] = (64,)
    epochs: int | None = None
    batch_size: int | str | None = 32
    learning_rate: float = 0.005
    weight_decay: float = 0.05
    steps: int = 2000
    annealed: bool = True
    channels: int = 1

    # ``axes_`` is 3 if the sequences given to ``fit`` had an axis of channels, and otherwise 2.
    _stored = (*NeuralModel._stored, "channels_", "axes_")
    _allows_nan = True

    def build(self, features: int) -> Network:
        """The two GRUs, for sequences of up to ``features`` values."""
        return RecurrentNetwork(features, self.channels_, self.n_components, self.hidden)

    def loss(self, network: Network, x: Tensor) -> Terms:
        """The mean squared error over the observed values."""
        x_hat = network.decode(network.encode(x))
        error = squared_error(x_hat, x).sum() / (~x.isnan()).sum()
        return {"loss": error, "reconstruction": error}

    def inverse_transform(self, X: ArrayLike, steps: int | None = None) -> np.ndarray:
        """Decode codes into sequences, with the axes of those that ``fit`` was given.

        They have ``steps`` steps, by default as many as the longest training sequence.
        """
        rows = super().inverse_transform(X)
        if steps is not None:
            check_count("steps", steps)
            codes = np.asarray(X, rows.dtype)
            features = steps * self.channels_
            rows = self._apply(lambda network, z: network.decode(z, features), codes)
        if self.axes_ == 3:
            return rows.reshape(len(rows), -1, self.channels_)
        return rows

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the mean squared error over the observed values, for sequences of any length."""
        rows = self._checked(X)
        steps = rows.shape[1] // self.channels_
        reconstruction = self.inverse_transform(self._encode(rows), steps).reshape(rows.shape)
        return -float(np.nanmean(np.square(reconstruction - rows), dtype=np.float64))

    def check(self, rows: int, features: int) -> None:
        """Also require that all layers have one width, as those of a GRU must."""
        super().check(rows, features)
        if len(set(self.hidden)) != 1:
            raise UserError(f"hidden={self.hidden!r} must give one width, once for each layer.")

    def _training_rows(self, X: ArrayLike, preprocessing: Preprocessing | None) -> np.ndarray:
        """Note the sequences' axes and channels, and flatten them into rows."""
        check_count("channels", self.channels)
        sequences = _stack_sequences(X)
        if sequences is None:
            self.axes_ = 2
            self.channels_ = self.channels
        else:
            self.axes_ = sequences.ndim
            self.channels_ = sequences.shape[2] if sequences.ndim == 3 else self.channels
            X = sequences.reshape(len(sequences), -1)
        rows = super()._training_rows(X, preprocessing)
        if rows.shape[1] % self.channels_:
            raise UserError(
                f"{rows.shape[1]} features do not divide into steps of {self.channels_} channels."
            )
        return rows

    def _checked(self, X: ArrayLike) -> np.ndarray:
        """``X`` as flat rows, of any length for sequences and otherwise of the fitted length."""
        check_is_fitted(self)
        sequences = _stack_sequences(X)
        if sequences is None:
            if not _are_padded_rows(X, self.channels_):
                return super()._checked(X)
            sequences = np.asarray(X)
        if sequences.ndim == 3 and sequences.shape[2] != self.channels_:
            raise UserError(
                f"The sequences have {sequences.shape[2]} channels, not {self.channels_}."
            )
        rows = sequences.reshape(len(sequences), -1)
        return check_array(rows, dtype=FLOATS, ensure_all_finite="allow-nan")


def _stack_sequences(X: Any) -> np.ndarray | None:
    """Sequences as one array, with NaN after the end of each. None if ``X`` holds flat rows."""
    if isinstance(X, np.ndarray) and X.ndim == 3:
        return X
    if not _is_list_of_arrays(X):
        return None
    sequences = [np.asarray(sequence, dtype=float) for sequence in X]
    shapes = {sequence.shape for sequence in sequences}
    if isinstance(X[0], list) and shapes == {(len(X[0]),)}:
        return None  # equally long lists of numbers are a table, as in scikit-learn

    step_shapes = {shape[1:] for shape in shapes}
    if len(step_shapes) > 1 or any(len(sequence) == 0 for sequence in sequences):
        raise UserError("Each sequence needs at least one step, and the same number of channels.")
    longest = max(len(sequence) for sequence in sequences)
    padded = np.full((len(sequences), longest, *step_shapes.pop()), np.nan)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return padded


def _is_list_of_arrays(X: Any) -> bool:
    """Whether ``X`` is a list, a tuple or an array of objects, whose items are not scalars."""
    is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    return is_list and len(X) > 0 and np.ndim(X[0]) > 0


def _are_padded_rows(X: Any, channels: int) -> bool:
    """Whether ``X`` holds flat rows of whole steps, at least one of which ends in padding."""
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f"):
        return False
    return bool(np.isnan(X[:, -1:]).any()) and X.shape[1] % channels == 0
