"""Link prediction: how well a graph's held-out edges are told from pairs that are no edges."""

import numpy as np
from scipy.stats import rankdata

from pca2vae.errors import UserError

NON_EDGES = 20_000


def sample_non_edges(edges: np.ndarray, nodes: int, generator: np.random.Generator) -> np.ndarray:
    """Random pairs of different nodes that ``edges``, each in ascending order, does not hold."""
    pairs = np.sort(generator.integers(nodes, size=(NON_EDGES, 2)), axis=1)
    pairs = pairs[(pairs[:, 0] < pairs[:, 1]) & ~np.isin(pairs @ [nodes, 1], edges @ [nodes, 1])]
    if not len(pairs):
        raise UserError("Every pair of rows is an edge, so there is nothing to predict.")
    return pairs


def misranked_share(of_edges: np.ndarray, of_others: np.ndarray) -> np.ndarray:
    """For each edge, the share of the other pairs that score higher. Its mean is 1 - AUC."""
    ranks = rankdata(np.concatenate([of_edges, of_others]))[: len(of_edges)]
    return 1 - (ranks - rankdata(of_edges)) / len(of_others)
