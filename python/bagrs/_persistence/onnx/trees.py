"""A forest as a `TreeEnsemble` node.

A leaf of that operator adds one weight to one target, which suits a number or a whole vote. If any
leaf holds more, each tree instead reports a row number in a table of leaf values, and a loop adds
those rows up.
"""

import math
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from bagrs._core import Forest
from bagrs._persistence.onnx.graph import ML_DOMAIN, Graph, tensor_type

if TYPE_CHECKING:
    from bagrs._core import _TreeArrays

_GREATER, _MEMBER = 3, 6
# onnxruntime 1.32 rewrites sets within 0 to 30 as chains of tests and merges neighbouring chains,
# which sends some rows the wrong way. A member that no cell can equal keeps each set a set.
_NO_LEVEL = -2.0
# The most that protobuf can take for the entries of one split, and of one leaf.
_BYTES_PER_SPLIT, _BYTES_PER_LEAF = 32, 13


def add_trees(
    graph: Graph,
    forest: Forest,
    matrix: str,
    places: NDArray[np.int64],
    width: int,
    votes: list[slice],
) -> str:
    """Rows by `width`: the sum of the trees. In each span of `votes`, the leader takes all."""
    splits, leaves = _Splits(graph, places), _Leaves(graph, width)
    for index in range(len(forest)):
        tree = _with_a_split(forest.tree_arrays(index))
        splits.add(tree)
        values = tree["value"][tree["children_left"] < 0]
        for span in votes:
            shares = values[:, span]
            shares[:] = np.arange(shares.shape[1]) == shares.argmax(axis=1)[:, None]
        leaves.add(values)

    entries = np.concatenate(leaves.entries)
    if leaves.mixed:
        counts = [len(part) for part in leaves.entries]
        targets, weights = np.repeat(np.arange(len(forest)), counts), entries
    elif width == 1:
        targets, weights = np.zeros_like(entries), entries
    else:
        targets, weights = entries, np.ones_like(entries)
    lists = {name: np.concatenate(parts) for name, parts in splits.lists.items()}
    sums = graph.apply(
        "TreeEnsemble",
        matrix,
        domain=ML_DOMAIN,
        n_targets=len(forest) if leaves.mixed else width,
        leaf_weights=weights.astype(np.float64),
        nodes_modes=lists.pop("nodes_modes").astype(np.uint8),
        nodes_splits=lists.pop("nodes_splits"),
        membership_values=np.array(splits.members) if splits.members else None,
    )
    graph.add_integer_lists(lists | {"leaf_targetids": targets})
    return _sum_of_rows(graph, sums, leaves.table()) if leaves.mixed else sums


def _with_a_split(tree: "_TreeArrays") -> "_TreeArrays":
    """A lone leaf becomes a split with that leaf on both sides, since a root must be a split."""
    if len(tree["feature"]) > 1:
        return tree
    return {
        **tree,
        "children_left": np.array([1, -1, -1]),
        "children_right": np.array([2, -1, -1]),
        "feature": np.zeros(3, np.intp),
        "threshold": np.zeros(3),
        "missing_go_to_left": np.ones(3, np.uint8),
        "value": tree["value"].repeat(3, axis=0),
    }


class _Splits:
    """The operator's lists that describe splits. Its true branch is the right child."""

    def __init__(self, graph: Graph, places: NDArray[np.int64]) -> None:
        self.lists: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.members: list[float] = []
        self._graph, self._places = graph, places
        self._splits = self._leaves = 0

    def add(self, tree: "_TreeArrays") -> None:
        is_leaf = tree["children_left"] < 0
        nodes = np.flatnonzero(~is_leaf)
        self._graph.claim(_BYTES_PER_SPLIT * len(nodes))
        # Splits and leaves are numbered apart, across all trees.
        leaf_numbers = self._leaves + is_leaf.cumsum()
        numbers = np.where(is_leaf, leaf_numbers, self._splits + (~is_leaf).cumsum()) - 1
        left, right = tree["children_left"][nodes], tree["children_right"][nodes]
        # A set may not be empty. Where only missing values go right, no number passes infinity.
        level_sets = {node: levels for node, levels in tree["right_levels"].items() if levels}
        thresholds = tree["threshold"][nodes]
        for name, values in {
            "tree_roots": numbers[:1],
            "nodes_featureids": self._places[tree["feature"][nodes]],
            "nodes_modes": np.where(np.isin(nodes, list(level_sets)), _MEMBER, _GREATER),
            "nodes_splits": np.where(np.isnan(thresholds), np.inf, thresholds),
            "nodes_missing_value_tracks_true": tree["missing_go_to_left"][nodes] == 0,
            "nodes_truenodeids": numbers[right],
            "nodes_trueleafs": is_leaf[right],
            "nodes_falsenodeids": numbers[left],
            "nodes_falseleafs": is_leaf[left],
        }.items():
            self.lists[name].append(values)
        for _, levels in sorted(level_sets.items()):
            members = [*levels, _NO_LEVEL, math.nan]
            self._graph.claim(8 * len(members))
            self.members += members
        self._splits += len(nodes)
        self._leaves += len(nodes) + 1


class _Leaves:
    """Each leaf's entry: its number if predictions have width one, else its row in `table`."""

    def __init__(self, graph: Graph, width: int) -> None:
        self.entries: list[NDArray[Any]] = []
        self.mixed: list[NDArray[np.float64]] = []
        self._graph, self._width, self._rows = graph, width, width

    def add(self, values: NDArray[np.float64]) -> None:
        self._graph.claim(_BYTES_PER_LEAF * len(values))
        if self._width == 1:
            self.entries.append(values[:, 0])
            return
        rows = values.argmax(axis=1)
        is_mixed = (np.count_nonzero(values, axis=1) != 1) | (values.max(axis=1) != 1)
        if is_mixed.any():
            distinct, which = np.unique(values[is_mixed], axis=0, return_inverse=True)
            self._graph.claim(distinct.nbytes)
            self.mixed.append(distinct)
            rows[is_mixed] = self._rows + which.ravel()
            self._rows += len(distinct)
        self.entries.append(rows)

    def table(self) -> NDArray[np.float64]:
        """A row for a whole vote for each class, then the mixed leaves."""
        self._graph.claim(8 * self._width**2)
        return np.concatenate([np.eye(self._width), *self.mixed])


def _sum_of_rows(graph: Graph, row_numbers: str, table: NDArray[np.float64]) -> str:
    """Adding tree by tree keeps memory small, and rounds as bagrs does, so that ties fall alike."""
    width = table.shape[1]
    step = helper.make_graph(
        [
            helper.make_node("Gather", [graph.constant(table), "leaf"], ["value"]),
            helper.make_node("Add", ["before", "value"], ["after"]),
        ],
        "add_one_tree",
        [tensor_type("before", np.float64, width), tensor_type("leaf", np.int64)],
        [tensor_type("after", np.float64, width)],
    )
    rows = graph.apply("Shape", row_numbers, end=1)
    shape = graph.apply("Concat", rows, graph.integers([width]), axis=0)
    zeros = graph.apply("ConstantOfShape", shape, value=np.zeros(1))
    by_tree = graph.apply("Transpose", graph.apply("Cast", row_numbers, to=onnx.TensorProto.INT64))
    return graph.apply("Scan", zeros, by_tree, body=step, num_scan_inputs=1)
