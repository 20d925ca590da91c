"""Extremely randomized trees, grown by scikit-learn and kept as arrays that a file can hold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.tree import ExtraTreeRegressor

N_PARTS = 8  # the rows are dealt into so many parts, and each tree leaves some of them out
PARTS_LEFT_OUT = 2
N_TREES = 32
MIN_SPLIT = 10  # rows in a node. The shares of many levels need more: one for each target
MAX_INPUTS = 10  # tried at each split
MAX_SPLIT_TARGETS = 4  # more are mixed at random into this many, which bounds the time


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, one tree after another."""

    roots: np.ndarray  # (trees,)
    inputs: np.ndarray  # (nodes,): the input that a node looks at
    thresholds: np.ndarray  # (nodes,)
    children: np.ndarray  # (nodes, 2): for an input up to the threshold, and above. -1 at a leaf
    means: np.ndarray  # (nodes, targets): at a leaf, of its rows

    @classmethod
    def fit(
        cls, X: np.ndarray, y: np.ndarray, parts: np.ndarray, generator: np.random.Generator
    ) -> tuple[Self, np.ndarray]:
        """The forest, and each row's prediction by the trees that left its part out."""
        X = X.astype(np.float32)
        n_targets = y.shape[1]
        grower = ExtraTreeRegressor(
            min_samples_split=max(MIN_SPLIT, n_targets), max_features=MAX_INPUTS
        )
        held_out = np.zeros_like(y)
        roots, trees = [0], []
        for index in range(N_TREES):
            is_out = (parts + index) % N_PARTS < PARTS_LEFT_OUT
            mixed = y
            if n_targets > MAX_SPLIT_TARGETS:
                mixed = y @ generator.standard_normal((n_targets, MAX_SPLIT_TARGETS))
            grower.set_params(random_state=generator.integers(2**32))
            tree = grower.fit(X[~is_out], mixed[~is_out]).tree_

            leaves = tree.apply(X)
            means = np.zeros((tree.node_count, n_targets))
            np.add.at(means, leaves[~is_out], y[~is_out])
            means /= tree.n_node_samples[:, None]
            held_out[is_out] += means[leaves[is_out]] / (N_TREES * PARTS_LEFT_OUT / N_PARTS)
            children = np.column_stack([tree.children_left, tree.children_right])
            children = np.where(children < 0, -1, children + roots[-1])
            trees.append((tree.feature, tree.threshold, children, means))
            roots.append(roots[-1] + tree.node_count)
        types = (np.int16, np.float32, np.int32, np.float32)
        nodes = [np.concatenate(each).astype(t) for *each, t in zip(*trees, types, strict=True)]
        return cls(np.array(roots[:-1]), *nodes), held_out

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The mean over the trees: (rows, inputs) -> (rows, targets)."""
        X = X.astype(np.float32)
        nodes = np.tile(self.roots, (len(X), 1))
        while (is_inner := self.children[nodes, 0] >= 0).any():
            rows, inner = is_inner.nonzero()[0], nodes[is_inner]
            is_above = X[rows, self.inputs[inner]] > self.thresholds[inner]
            nodes[is_inner] = self.children[inner, is_above.astype(int)]
        return sum((self.means[leaves] for leaves in nodes.T), np.zeros(1)) / len(self.roots)
