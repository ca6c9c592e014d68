"""A fitted tree as scikit-learn's parallel arrays."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from bagrs._estimators.arrays import Array

if TYPE_CHECKING:
    from bagrs._core import _TreeArrays


class TreeStructure:
    """The nodes of one tree in depth-first order. The arrays are a read-only copy.

    Attributes
    ----------
    children_left, children_right : ndarray of int
        Node numbers, or -1 at a leaf.
    feature : ndarray of int
        The column that is split, or -2 at a leaf.
    threshold : ndarray of float
        Values up to this go left. Infinite for a split on missingness, NaN for one on levels.
    right_levels : dict
        For each split on levels, the level numbers that go right. All others go left.
    missing_go_to_left, impurity, n_node_samples, weighted_n_node_samples : ndarray
    value : ndarray of shape (nodes, outputs, most classes)
        Class shares, or the predicted number.
    node_count, n_leaves, max_depth, n_features, n_outputs, max_n_classes : int
    """

    def __init__(self, arrays: "_TreeArrays", widths: list[int], n_features: int) -> None:
        self.children_left = arrays["children_left"]
        self.children_right = arrays["children_right"]
        self.feature = arrays["feature"]
        self.threshold = arrays["threshold"]
        self.right_levels = arrays["right_levels"]
        self.missing_go_to_left = arrays["missing_go_to_left"]
        self.impurity = arrays["impurity"]
        self.n_node_samples = arrays["n_node_samples"]
        self.weighted_n_node_samples = arrays["weighted_n_node_samples"]
        self.node_count = self.capacity = len(self.feature)
        self.n_leaves = (self.node_count + 1) // 2
        self.n_features = n_features
        self.n_outputs = len(widths)
        self.n_classes = np.array(widths, np.intp)
        self.max_n_classes = max(widths)
        self.value = pad_outputs(arrays["value"], widths)
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    @cached_property
    def max_depth(self) -> int:
        return int(self.compute_node_depths().max()) - 1

    def compute_node_depths(self) -> Array:
        """The number of nodes from the root to each node, both included."""
        depths = np.empty(self.node_count, np.int64)
        level, depth = np.zeros(1, np.intp), 1
        while level.size:
            depths[level] = depth
            splits = level[self.children_left[level] >= 0]
            level = np.concatenate([self.children_left[splits], self.children_right[splits]])
            depth += 1
        return depths

    def paths_to(self, leaves: Array) -> Any:
        """Sparse rows by nodes: ones along the way from the root to each of these leaves."""
        splits = np.flatnonzero(self.children_left >= 0)
        parents = np.full(self.node_count, -1)
        parents[self.children_left[splits]] = parents[self.children_right[splits]] = splits
        ends = np.cumsum(self.compute_node_depths()[leaves])
        visited = np.empty(ends[-1], np.intp)
        nodes, places = leaves, ends - 1
        while nodes.size:
            visited[places] = nodes
            below_root = nodes > 0
            nodes, places = parents[nodes[below_root]], places[below_root] - 1
        as_array = get_config()["sparse_interface"] == "sparray"
        return (sparse.csr_array if as_array else sparse.csr_matrix)(
            (np.ones(len(visited), np.intp), visited, np.append(0, ends)),
            shape=(len(leaves), self.node_count),
        )


def pad_outputs(values: Array, widths: list[int]) -> Array:
    """Rows by width as rows by outputs by classes, with zeros where an output has fewer."""
    padded = np.zeros((len(values), len(widths), max(widths)))
    padded[:, np.arange(max(widths)) < np.array(widths)[:, None]] = values
    return padded
