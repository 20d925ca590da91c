"""The graph autoencoder (section 4.6.2; Kipf and Welling, 2016), on sparse edges."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.nn.functional import softplus

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError, check_amount
from pca2vae.models.neural.estimator import NeuralModel
from pca2vae.models.neural.fitting import fit_networks
from pca2vae.models.neural.network import Network
from pca2vae.training.network import Terms

LENGTH = 2.0  # of a code
NEEDS_EDGES = "A graph autoencoder needs edges: fit(X, edges=E), or the command `pca2vae links`."


def normalized(edges: Tensor, nodes: int) -> Tensor:
    """D^-1/2 (A + I) D^-1/2, as a sparse tensor."""
    loops = torch.arange(nodes, device=edges.device).expand(2, -1)
    ends = torch.cat([edges.T, edges.T.flip(0), loops], dim=1)
    root = torch.bincount(ends[0], minlength=nodes).rsqrt()
    weights = root[ends[0]] * root[ends[1]]
    return torch.sparse_coo_tensor(ends, weights, (nodes, nodes), check_invariants=False).coalesce()


class GraphNetwork(Network):
    """The loop's rows are edges, as pairs of node numbers."""

    x: Tensor  # (nodes, features), while it is trained
    edges: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, widths: Sequence[int], hide: float) -> None:
        super().__init__()
        self.layers, self.hide = (
            nn.ModuleList(nn.Linear(a, b, bias=False) for a, b in pairwise(widths)),
            hide,
        )
        for weight in self.layers.parameters():
            nn.init.xavier_uniform_(weight)
        self.offset = nn.Parameter(torch.zeros(()))
        self.register_buffer("mean", torch.zeros(widths[0]))
        self.register_buffer("scale", torch.ones(()))

    def codes(self, x: Tensor, edges: Tensor) -> Tensor:
        # H' = relu(A H W): each node takes in its neighbours. The last layer has no ReLU.
        adjacency, hidden = normalized(edges, len(x)).to(x.dtype), x
        for depth, layer in enumerate(self.layers):
            hidden = layer(hidden.relu()) if depth else (layer(x) - layer(self.mean)) / self.scale
            hidden = torch.sparse.mm(adjacency, hidden)
        # At one length, or nodes with few neighbours would be pulled towards zero.
        return LENGTH * hidden / (hidden.square().sum(dim=1, keepdim=True) + 1e-6).sqrt()

    def logits(self, z: Tensor, pairs: Tensor) -> Tensor:
        return (z.index_select(0, pairs[:, 0]) * z.index_select(0, pairs[:, 1])).sum(
            dim=1
        ) + self.offset

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        return (torch.rand(rows, 3, generator=generator, device=generator.device),)

    def loss(self, x: Tensor, *uniform: Tensor) -> Terms:
        # L = -log sigmoid(z_i . z_j) for edges, and -log(1 - sigmoid(z_i . z_j)) for random pairs.
        # Edges that are hidden from the encoder are predicted too, as new ones will have to be.
        edges, shown = x.long(), uniform[0][:, 2] >= self.hide
        links, others = self._losses(self.codes(self.x, edges[shown]), edges, uniform[0])
        return Terms(links.mean() + others.mean(), links=links.mean(), others=others.mean())

    def score(self, x: Tensor, *uniform: Tensor) -> Tensor:
        return torch.add(*self._losses(self.codes(self.x, self.edges), x.long(), uniform[0]))

    def _losses(self, z: Tensor, edges: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
        random_pairs = (uniform[:, :2] * len(z)).long().clamp(max=len(z) - 1)
        return softplus(-self.logits(z, edges)), softplus(self.logits(z, random_pairs))


@dataclass(repr=False, eq=False)
class GraphAutoencoder(NeuralModel):
    """Graph convolutions give each node a code, and two codes' inner product scores their link.

    ``hidden=()`` is its linear counterpart. ``validation_fraction`` sets edges aside.

    hide: the share of the edges that each step hides from the encoder.
    """

    n_components: int = 16
    hidden: Sequence[int] = (256,)
    epochs: int = 100
    batch_size: int | str | None = None
    precision: str = "float32"
    _: KW_ONLY
    hide: float = 0.6
    learning_rate: float = 0.01
    weight_decay: float = 0.0
    patience: int = 50

    _stored = (*NeuralModel._stored, "edges_")

    def fit(  # type: ignore[override]
        self,
        X: ArrayLike,
        y: None = None,
        *,
        edges: ArrayLike | None = None,
        preprocessing: Preprocessing | None = None,
    ) -> Self:
        """``X`` is (nodes, features), and ``edges`` is (m, 2) row numbers, in either direction."""
        if edges is None:
            raise UserError(NEEDS_EDGES)
        self._nodes = np.empty(0)
        try:
            self._nodes = self._start_fit(_dense(X), preprocessing).astype(np.float32)
            pairs = np.unique(np.sort(_pairs(edges, len(self._nodes)), axis=1), axis=0)
            if len(pairs := pairs[pairs[:, 0] != pairs[:, 1]]) < 2:
                raise UserError("It takes at least two edges between different nodes.")
            if error := fit_networks([self], [pairs.astype(np.float32)])[0]:
                raise error
        finally:
            del self._nodes
        return self

    def transform(self, X: ArrayLike, edges: ArrayLike | None = None) -> np.ndarray:
        """The nodes' codes: in the fitted graph or, with ``edges``, in another."""
        rows = self._check_input(_dense(X))
        if edges is None and len(rows) != len(self.codes_):
            raise UserError(
                f"The fitted graph has {len(self.codes_):,} nodes, not {len(rows):,}. For another "
                "graph, pass its edges."
            )
        own = (
            self.edges_
            if edges is None
            else np.unique(np.sort(_pairs(edges, len(rows)), axis=1), axis=0)
        )
        with torch.no_grad():
            x = torch.tensor(np.nan_to_num(rows), dtype=torch.float32)
            return (
                cast(GraphNetwork, self.network_)
                .codes(x, torch.tensor(own))
                .numpy()
                .astype(rows.dtype)
            )

    def link_scores(self, pairs: ArrayLike) -> np.ndarray:
        """(m, 2) row numbers -> (m,) in (0, 1). The higher, the likelier an edge."""
        check_is_fitted(self)
        asked = torch.tensor(_pairs(pairs, len(self.codes_)))
        return expit(
            cast(GraphNetwork, self.network_)
            .logits(torch.tensor(self.codes_), asked)
            .double()
            .numpy()
        )

    def check(self, rows: int, features: int) -> None:
        if not hasattr(self, "_nodes"):
            raise UserError(NEEDS_EDGES)
        check_amount("hide", self.hide, below=1)
        if self.batch_size is not None or self.precision != "float32":
            raise UserError("A graph is trained on all its edges at once, in float32.")
        super().check(rows, max(features, self.n_components))

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self.transform(X)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        raise UserError("A graph autoencoder decodes links, not features. Use link_scores.")

    def _network(self, features: int) -> Network:
        return GraphNetwork([features, *self.hidden, self.n_components], self.hide)

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        own, x = cast(GraphNetwork, network), torch.from_numpy(np.nan_to_num(self._nodes))
        self.edges_ = X.astype(np.int64)
        own.register_buffer("x", x, persistent=False)
        own.register_buffer("edges", torch.tensor(self.edges_), persistent=False)
        own.mean.copy_(x.mean(dim=0))
        own.scale.fill_(float((x - own.mean).square().sum(dim=1).mean().sqrt()) or 1.0)

    def _remember(self, X: np.ndarray) -> list[np.ndarray]:
        network = cast(GraphNetwork, self.network_)
        self.codes_ = network.codes(network.x, network.edges).numpy()
        del network.x, network.edges
        return [self.codes_]


def _dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def _pairs(pairs: ArrayLike, nodes: int) -> np.ndarray:
    own = np.asarray(pairs)
    if own.ndim != 2 or own.shape[1] != 2 or own.dtype.kind not in "iuf" or (own % 1).any():
        raise UserError(f"Pairs of nodes must be whole numbers of shape (m, 2), not {own.shape}.")
    if own.size and not 0 <= own.min() <= own.max() < nodes:
        raise UserError(
            f"Nodes are numbered from 0 to {nodes - 1}, but the pairs run from {own.min()} to "
            f"{own.max()}."
        )
    return own.astype(np.int64)
