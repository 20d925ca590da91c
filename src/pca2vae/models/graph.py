"""The graph autoencoder (section 4.6.2; Kipf and Welling, 2016), on sparse edges."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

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
from pca2vae.models.common.layers import Network
from pca2vae.models.common.neural import NeuralModel
from pca2vae.training.hardware import pick_device, training_on
from pca2vae.training.loop import train
from pca2vae.training.run import Terms

# Every code is scaled to this length. Otherwise nodes with few neighbours get short codes, and
# so low scores for all their links.
CODE_NORM = 2.0
# Avoids a division by zero where a code is all zero.
SQUARED_NORM_FLOOR = 1e-6
NEEDS_EDGES = "A graph autoencoder needs edges: fit(X, edges=E), or the command `pca2vae links`."


def normalized_adjacency(edges: Tensor, n_nodes: int, dtype: torch.dtype) -> Tensor:
    """D^-1/2 (A + I) D^-1/2: (edges, 2) -> sparse (nodes, nodes).

    A is the adjacency matrix of the undirected graph, and D holds the degrees of A + I.
    """
    self_loops = torch.arange(n_nodes, device=edges.device).expand(2, -1)
    indices = torch.cat([edges.T, edges.T.flip(0), self_loops], dim=1)
    sources, targets = indices
    inverse_sqrt_degree = torch.bincount(sources, minlength=n_nodes).to(dtype).rsqrt()
    weights = inverse_sqrt_degree[sources] * inverse_sqrt_degree[targets]
    shape = (n_nodes, n_nodes)
    return torch.sparse_coo_tensor(indices, weights, shape, check_invariants=False).coalesce()


class GraphNetwork(Network):
    """Graph convolutions as the encoder, and an inner product as the decoder.

    The rows that the training loop passes in are edges: pairs of node numbers, held as floats.
    """

    # The graph that it is trained on. These two exist during training only.
    node_features: Tensor  # (nodes, features)
    train_edges: Tensor  # (edges, 2)
    # The first layer standardizes its input as (x - mean) / scale.
    mean: Tensor  # (features,)
    scale: Tensor  # ()

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Linear(inputs, outputs, bias=False) for inputs, outputs in pairwise(widths)
        )
        for weight in self.layers.parameters():
            nn.init.xavier_uniform_(weight)
        self.offset = nn.Parameter(torch.zeros(()))
        self.register_buffer("mean", torch.zeros(widths[0]))
        self.register_buffer("scale", torch.ones(()))

    def attach_graph(self, node_features: Tensor, train_edges: Tensor) -> None:
        """Hold the graph to train on, and fit the first layer's standardization to its nodes."""
        # Buffers move to the device with the network. These are not saved with it.
        self.register_buffer("node_features", node_features, persistent=False)
        self.register_buffer("train_edges", train_edges, persistent=False)
        self.mean.copy_(node_features.mean(dim=0))
        squared_distances = (node_features - self.mean).square().sum(dim=1)
        typical_distance = float(squared_distances.mean().sqrt())
        self.scale.fill_(typical_distance or 1.0)

    def encode_nodes(self, x: Tensor, edges: Tensor) -> Tensor:
        """The code of every node: (nodes, features) and (edges, 2) -> (nodes, k)."""
        # H' = relu(A H W), with A normalized and no ReLU after the last layer
        adjacency = normalized_adjacency(edges, len(x), x.dtype)
        first_layer, *later_layers = self.layers
        # ((x - mean) / scale) W, rearranged so that x is not copied at each step
        hidden = (first_layer(x) - first_layer(self.mean)) / self.scale
        hidden = torch.sparse.mm(adjacency, hidden)
        for layer in later_layers:
            hidden = torch.sparse.mm(adjacency, layer(hidden.relu()))
        scaled = CODE_NORM * hidden
        norm = (hidden.square().sum(dim=1, keepdim=True) + SQUARED_NORM_FLOOR).sqrt()
        return scaled / norm

    def link_logits(self, z: Tensor, pairs: Tensor) -> Tensor:
        """z_i . z_j + offset for each pair (i, j): (nodes, k) and (pairs, 2) -> (pairs,)."""
        z_i = z.index_select(0, pairs[:, 0])
        z_j = z.index_select(0, pairs[:, 1])
        return (z_i * z_j).sum(dim=1) + self.offset


class GraphAutoencoder(NeuralModel):
    """Graph convolutions give each node a code, and two codes' inner product scores their link.

    ``hidden=()`` is its linear counterpart. ``validation_fraction`` is a share of the edges.

    hide: the share of the edges that each step hides from the encoder.
    """

    n_components: int = 16
    hidden: Sequence[int] = (256,)
    epochs: int | None = 100
    batch_size: int | str | None = None
    precision: str = "float32"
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
        """Fit to a graph: ``X`` is (nodes, features), and ``edges`` is (edges, 2) row numbers.

        An edge may be given in either direction. One from a node to itself is ignored.
        """
        if edges is None:
            raise UserError(NEEDS_EDGES)
        X = self._training_rows(_to_dense(X), preprocessing)
        check_amount("hide", self.hide, below=1)
        if self.batch_size or self.record_every or self.precision not in ("float32", "float64"):
            raise UserError(
                "A graph is trained on all its edges at once, in float32 or float64, and records "
                "no curve."
            )
        # A code also describes the node's neighbours, so it may be longer than the node's features.
        super().check(len(X), max(X.shape[1], self.n_components))
        pairs = _undirected_edges(edges, len(X))
        if len(pairs) < 2:
            raise UserError("A graph needs at least two edges between different nodes.")

        self._node_features = np.nan_to_num(X)  # until ``initialize`` hands them to the network
        with training_on(pick_device(self.device)):
            run = self._start(pairs, groups=None)
            train(run)
            self._keep_network(run)
        network = self.network_
        self.codes_ = network.encode_nodes(network.node_features, network.train_edges).numpy()
        del network.node_features, network.train_edges
        self._check_finite(self.codes_)
        self.n_components_ = self.n_components
        return self

    def build(self, features: int) -> GraphNetwork:
        """A graph convolution to each width of ``hidden``, and one to the code."""
        return GraphNetwork([features, *self.hidden, self.n_components])

    def initialize(
        self, network: GraphNetwork, X: np.ndarray, rows: np.ndarray, generator: np.random.Generator
    ) -> None:
        """Give the network its graph. ``X[rows]`` are the training edges."""
        self.edges_ = X[rows]
        node_features = torch.tensor(self._node_features, dtype=self._dtype)
        del self._node_features
        network.attach_graph(node_features, torch.tensor(self.edges_))

    def draw(
        self, network: GraphNetwork, x: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """For each edge, a random pair of nodes, and whether the encoder may see the edge."""
        uniform = torch.rand(len(x), 3, generator=generator, dtype=x.dtype)
        n_nodes = len(network.node_features)
        # The clamp catches a product that rounds up.
        random_pairs = (uniform[:, :2] * n_nodes).long().clamp(max=n_nodes - 1)
        return random_pairs, uniform[:, 2] >= self.hide

    def loss(
        self, network: GraphNetwork, x: Tensor, random_pairs: Tensor, is_seen: Tensor
    ) -> Terms:
        """The cross-entropy of telling the edges ``x`` from as many random pairs of nodes."""
        # The encoder sees only some edges, so that it learns to predict edges that it cannot see.
        edges = x.long()
        z = network.encode_nodes(network.node_features, edges[is_seen])
        # L = mean -log sigmoid(logit) over edges + mean -log(1 - sigmoid(logit)) over random pairs
        links = softplus(-network.link_logits(z, edges)).mean()
        others = softplus(network.link_logits(z, random_pairs)).mean()
        return {"loss": links + others, "links": links, "others": others}

    def validation_errors(
        self, network: GraphNetwork, x: Tensor, random_pairs: Tensor, is_seen: Tensor
    ) -> Tensor:
        """The loss of each validation edge, when the encoder sees all the training edges."""
        z = network.encode_nodes(network.node_features, network.train_edges)
        links = softplus(-network.link_logits(z, x.long()))
        return links + softplus(network.link_logits(z, random_pairs))

    def transform(self, X: ArrayLike, edges: ArrayLike | None = None) -> np.ndarray:
        """The nodes' codes in the fitted graph or, with ``edges``, in another graph."""
        rows = self._checked(_to_dense(X))
        if edges is not None:
            pairs = _undirected_edges(edges, len(rows))
        elif len(rows) == len(self.codes_):
            pairs = self.edges_
        else:
            raise UserError(
                f"The fitted graph has {len(self.codes_):,} nodes, not {len(rows):,}. For another "
                "graph, pass its edges."
            )
        x = torch.tensor(np.nan_to_num(rows), dtype=self._dtype)
        codes = self.network_.encode_nodes(x, torch.tensor(pairs))
        return codes.numpy().astype(rows.dtype)

    def link_scores(self, pairs: ArrayLike) -> np.ndarray:
        """Score pairs of nodes from 0 to 1, higher for a likelier edge: (pairs, 2) -> (pairs,)."""
        check_is_fitted(self)
        node_pairs = torch.tensor(_checked_pairs(pairs, len(self.codes_)))
        logits = self.network_.link_logits(torch.tensor(self.codes_), node_pairs)
        return expit(logits.double().numpy())

    def check(self, rows: int, features: int) -> None:
        """Refuse to be fitted to rows alone, as a job would."""
        raise UserError(NEEDS_EDGES)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self.transform(X)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        raise UserError("A graph autoencoder decodes links, not features. Use link_scores.")


def _to_dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def _undirected_edges(edges: ArrayLike, n_nodes: int) -> np.ndarray:
    """Each distinct edge once, with the smaller node number first.

    Self-loops are left out, since ``normalized_adjacency`` gives every node exactly one.
    """
    ordered = np.sort(_checked_pairs(edges, n_nodes), axis=1)
    is_self_loop = ordered[:, 0] == ordered[:, 1]
    return np.unique(ordered[~is_self_loop], axis=0)


def _checked_pairs(pairs: ArrayLike, n_nodes: int) -> np.ndarray:
    """``pairs`` as (pairs, 2) integers, each of which is the number of a node."""
    pairs = np.asarray(pairs)
    has_two_columns = pairs.ndim == 2 and pairs.shape[1] == 2
    is_numeric = pairs.dtype.kind in "iuf"
    if not has_two_columns or not is_numeric or (pairs % 1).any():
        raise UserError(f"Pairs of nodes must be whole numbers of shape (m, 2), not {pairs.shape}.")
    if pairs.size and (pairs.min() < 0 or pairs.max() >= n_nodes):
        raise UserError(
            f"Nodes are numbered from 0 to {n_nodes - 1}, but the pairs run from {pairs.min()} to "
            f"{pairs.max()}."
        )
    return pairs.astype(np.int64)
