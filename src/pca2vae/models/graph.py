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

# Every code is scaled to this length. Otherwise nodes with few neighbours get short codes, and
# so low scores for all their links.
CODE_NORM = 2.0
# Avoids a division by zero where a code is all zero.
SQUARED_NORM_FLOOR = 1e-6
NEEDS_EDGES = "A graph autoencoder needs edges: fit(X, edges=E), or the command `pca2vae links`."


def normalized_adjacency(edges: Tensor, n_nodes: int) -> Tensor:
    """D^-1/2 (A + I) D^-1/2: (edges, 2) -> sparse (nodes, nodes).

    A is the adjacency matrix of the undirected graph, and D holds the degrees of A + I.
    """
    self_loops = torch.arange(n_nodes, device=edges.device).expand(2, -1)
    indices = torch.cat([edges.T, edges.T.flip(0), self_loops], dim=1)
    sources, targets = indices
    inverse_sqrt_degree = torch.bincount(sources, minlength=n_nodes).rsqrt()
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

    def __init__(self, widths: Sequence[int], edge_dropout: float) -> None:
        super().__init__()
        self.edge_dropout = edge_dropout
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
        adjacency = normalized_adjacency(edges, len(x)).to(x.dtype)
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

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """Uniform numbers for each edge: two that pick a random pair, and one for edge dropout."""
        uniform = torch.rand(rows, 3, generator=generator, device=generator.device)
        return uniform[:, :2], uniform[:, 2]

    def loss(self, x: Tensor, pair_uniform: Tensor, dropout_uniform: Tensor) -> Terms:
        """The cross-entropy of telling the edges ``x`` from as many random pairs of nodes."""
        # The encoder sees only some edges, so that it learns to predict edges that it cannot see.
        edges = x.long()
        z = self.encode_nodes(self.node_features, edges[dropout_uniform >= self.edge_dropout])
        random_pairs = _random_pairs(pair_uniform, len(z))
        # L = mean -log sigmoid(logit) over edges + mean -log(1 - sigmoid(logit)) over random pairs
        edge_loss = softplus(-self.link_logits(z, edges)).mean()
        random_pair_loss = softplus(self.link_logits(z, random_pairs)).mean()
        return Terms(edge_loss + random_pair_loss, links=edge_loss, others=random_pair_loss)

    def score(self, x: Tensor, pair_uniform: Tensor, dropout_uniform: Tensor) -> Tensor:
        """The loss of each validation edge, when the encoder sees all the training edges."""
        z = self.encode_nodes(self.node_features, self.train_edges)
        random_pairs = _random_pairs(pair_uniform, len(z))
        edge_losses = softplus(-self.link_logits(z, x.long()))
        return edge_losses + softplus(self.link_logits(z, random_pairs))


def _random_pairs(uniform: Tensor, n_nodes: int) -> Tensor:
    """Numbers in [0, 1) as node numbers. The clamp catches a product that rounds up."""
    return (uniform * n_nodes).long().clamp(max=n_nodes - 1)


@dataclass(repr=False, eq=False)
class GraphAutoencoder(NeuralModel):
    """Graph convolutions give each node a code, and two codes' inner product scores their link.

    ``hidden=()`` is its linear counterpart. ``validation_fraction`` is a share of the edges.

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
        """Fit to a graph: ``X`` is (nodes, features), and ``edges`` is (edges, 2) row numbers.

        An edge may be given in either direction. One from a node to itself is ignored.
        """
        if edges is None:
            raise UserError(NEEDS_EDGES)
        # It exists during the fit only. ``_start`` reads it, and ``check`` takes its
        # presence to mean that edges were given.
        self._node_features = np.empty(0)
        try:
            self._node_features = self._check_fit_input(_to_dense(X), preprocessing).astype(
                np.float32
            )
            pairs = _undirected_edges(edges, len(self._node_features))
            if len(pairs) < 2:
                raise UserError("A graph needs at least two edges between different nodes.")
            (error,) = fit_networks([self], [pairs.astype(np.float32)])
            if error:
                raise error
        finally:
            del self._node_features
        return self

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
        network = cast(GraphNetwork, self.network_)
        x = torch.tensor(np.nan_to_num(rows), dtype=torch.float32)
        with torch.no_grad():
            codes = network.encode_nodes(x, torch.tensor(pairs))
        return codes.numpy().astype(rows.dtype)

    def link_scores(self, pairs: ArrayLike) -> np.ndarray:
        """Score pairs of nodes from 0 to 1, higher for a likelier edge: (pairs, 2) -> (pairs,)."""
        check_is_fitted(self)
        network = cast(GraphNetwork, self.network_)
        node_pairs = torch.tensor(_checked_pairs(pairs, len(self.codes_)))
        logits = network.link_logits(torch.tensor(self.codes_), node_pairs)
        return expit(logits.double().numpy())

    def check(self, rows: int, features: int) -> None:
        """Also refuse a fit without edges, in mini-batches, or in a lower precision."""
        if not hasattr(self, "_node_features"):
            raise UserError(NEEDS_EDGES)
        check_amount("hide", self.hide, below=1)
        if self.batch_size is not None or self.precision != "float32":
            raise UserError("A graph is trained on all its edges at once, in float32.")
        # A code also describes the node's neighbours, so it may be longer than the node's features.
        super().check(rows, max(features, self.n_components))

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self.transform(X)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        raise UserError("A graph autoencoder decodes links, not features. Use link_scores.")

    def _network(self, features: int) -> Network:
        return GraphNetwork([features, *self.hidden, self.n_components], edge_dropout=self.hide)

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        """Give the network its graph. ``X`` holds the training edges."""
        self.edges_ = X.astype(np.int64)
        node_features = torch.from_numpy(np.nan_to_num(self._node_features))
        cast(GraphNetwork, network).attach_graph(node_features, torch.tensor(self.edges_))

    def _store_codes(self, X: np.ndarray) -> list[np.ndarray]:
        """Keep the code of every node, and drop the network's copy of the graph."""
        network = cast(GraphNetwork, self.network_)
        self.codes_ = network.encode_nodes(network.node_features, network.train_edges).numpy()
        del network.node_features, network.train_edges
        return [self.codes_]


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
