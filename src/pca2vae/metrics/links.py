"""Link prediction: how well scores tell a graph's held-out edges from unconnected pairs."""

import numpy as np
from scipy.stats import rankdata

from pca2vae.errors import UserError

SAMPLED_PAIRS = 20_000  # a sample stands for the unconnected pairs, whose number is quadratic


def sample_non_edges(edges: np.ndarray, nodes: int, generator: np.random.Generator) -> np.ndarray:
    """Draw pairs of different nodes that are not in ``edges``: (pairs, 2).

    ``nodes`` is the number of nodes. In ``edges`` and in the result, the lower node comes first.
    """
    pairs = np.sort(generator.integers(nodes, size=(SAMPLED_PAIRS, 2)), axis=1)
    is_self_loop = pairs[:, 0] == pairs[:, 1]
    is_edge = np.isin(_pair_ids(pairs, nodes), _pair_ids(edges, nodes))
    non_edges = pairs[~is_self_loop & ~is_edge]
    if len(non_edges) == 0:
        raise UserError("Every pair of rows is an edge, so there is nothing to predict.")
    return non_edges


def _pair_ids(pairs: np.ndarray, nodes: int) -> np.ndarray:
    """One number for each pair: its index in the flattened adjacency matrix."""
    return pairs[:, 0].astype(np.int64) * nodes + pairs[:, 1]


def misranked_share(edge_scores: np.ndarray, non_edge_scores: np.ndarray) -> np.ndarray:
    """For each edge, the share of the non-edges that score higher. Its mean is 1 - AUC."""
    all_scores = np.concatenate([edge_scores, non_edge_scores])
    rank_among_all = rankdata(all_scores)[: len(edge_scores)]
    # rank among all - rank among the edges = the non-edges that score lower, a tie counting half
    lower_non_edges = rank_among_all - rankdata(edge_scores)
    return 1 - lower_non_edges / len(non_edge_scores)
