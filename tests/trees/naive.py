"""A naive splitter, which audits a fitted tree by trying every split of every node.

Each criterion is a table of terms, one line per row, and a function that turns the terms' sums
over a set of rows into that set's cost: its weight times its impurity, summed over outputs.
"""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

# Costs that differ by less than this share of the node's own are tied: rounding separates them.
TIE = 1e-9
MOST_LEVELS_ENUMERATED = 10


def gini(y, w):
    terms = w[:, None] * (y[:, None] == np.unique(y))
    return terms, lambda sums: sums.sum(1) - (sums**2).sum(1) / sums.sum(1)


def entropy(y, w):
    def cost(sums):
        return -xlogy(sums, sums / sums.sum(1, keepdims=True)).sum(1) / np.log(2)

    return gini(y, w)[0], cost


def squared_error(y, w):
    centred = y - np.average(y, weights=w)
    terms = np.column_stack([w, w * centred, w * centred**2])
    return terms, lambda sums: sums[:, 2] - sums[:, 1] ** 2 / sums[:, 0]


def poisson(y, w):
    mean = np.average(y, weights=w)

    def cost(sums):
        weight, total, own_log = sums.T
        # A child that predicts a rate of zero is not allowed.
        return np.where(total > 0, own_log - xlogy(total, total / weight / mean), np.inf)

    return np.column_stack([w, w * y, w * xlogy(y, y / mean)]), cost


def absolute_error(y, w):
    """The best centre is one of the targets, so try them all."""
    return w[:, None] * np.abs(y[:, None] - np.unique(y)), lambda sums: sums.min(1)


CLASSIFICATION = {"gini": gini, "entropy": entropy}
REGRESSION = {"squared_error": squared_error, "poisson": poisson, "absolute_error": absolute_error}


class Node:
    """The in-bag rows of one node, and the cost of any way to divide them."""

    def __init__(self, y, w, criterion, min_rows, min_weight):
        self.y, self.w, self.criterion = y, w, criterion
        self.min_rows, self.min_weight = min_rows, min_weight
        terms, self._costs = zip(
            *((CLASSIFICATION | REGRESSION)[criterion](output, w) for output in y.T), strict=True
        )
        self._ends = np.cumsum([2, *(table.shape[1] for table in terms)])
        self._terms = np.column_stack([np.ones(len(w)), w, *terms])
        self.cost = self._cost(self._terms.sum(0, keepdims=True))[0]

    def _cost(self, sums):
        spans = zip(self._costs, self._ends, self._ends[1:], strict=False)
        return sum(cost(sums[:, start:end]) for cost, start, end in spans)

    def _lowest(self, left, right):
        """The lowest cost among the splits, given by their sums, that the leaf limits allow."""
        smaller = np.minimum(left[:, :2], right[:, :2])
        allowed = (smaller[:, 0] >= self.min_rows) & (smaller[:, 1] >= self.min_weight)
        return (self._cost(left) + self._cost(right)).min(initial=np.inf, where=allowed)

    def best_of(self, goes_left):
        """The lowest cost among splits given as a boolean matrix, splits by rows."""
        return self._lowest(goes_left @ self._terms, ~goes_left @ self._terms)

    def best_threshold(self, x):
        """The lowest cost over all cuts of all columns, with missing values on either side."""
        holed = x[:, np.isnan(x).any(0)]
        x = np.column_stack(
            [np.where(np.isnan(x), np.inf, x), np.where(np.isnan(holed), -np.inf, holed)]
        )
        x = x[:, (x != x[0]).any(0)]
        order = np.argsort(x, axis=0)
        ascending = np.take_along_axis(x, order, axis=0)
        cuts = ascending[:-1] < ascending[1:]
        terms = self._terms[order]
        left = terms.cumsum(0)[:-1][cuts]
        right = terms[::-1].cumsum(0)[::-1][1:][cuts]
        return self._lowest(left, right)

    def best_subset(self, column):
        """The lowest cost that is promised for a column of levels, "missing" being one of them."""
        levels, level = np.unique(column, return_inverse=True, equal_nan=True)
        few = len(levels) <= MOST_LEVELS_ENUMERATED
        # The best cut of the order is the best subset, unless some subsets are not allowed.
        limited = self.min_rows > 1 or self.min_weight > 0
        if self._levels_have_an_order() and (limited or not few):
            target = self.y[:, 0] if self.criterion in REGRESSION else self.y[:, 0] == self.y[0, 0]
            means = np.bincount(level, self.w * target) / np.bincount(level, self.w)
            return self.best_threshold(means[level, None].round(12))
        assert few, "no exact answer is promised here"
        subsets = np.arange(1, 2 ** (len(levels) - 1))
        return self.best_of((subsets[:, None] >> level) & 1 == 1)

    def _levels_have_an_order(self):
        if self.y.shape[1] > 1 or self.criterion == "absolute_error":
            return False
        return self.criterion in REGRESSION or len(np.unique(self.y)) == 2

    def best(self, x, categorical):
        """The lowest cost over the columns of `x`; `categorical` is a mask of them."""
        subsets = [self.best_subset(column) for column in x.T[categorical]]
        return min([self.best_threshold(x[:, ~categorical]), *subsets])


def walk(tree, X, rows):
    """Yield each node's number and depth, the `rows` that reach it, and which of them go left."""
    left, right = tree.tree_.children_left, tree.tree_.children_right
    path = tree.decision_path(X).tocsc()
    pending = [(0, 0, rows)]
    while pending:
        node, depth, rows = pending.pop()
        if left[node] < 0:
            yield node, depth, rows, None
            continue
        reached = np.zeros(X.shape[0], dtype=bool)
        reached[path.indices[path.indptr[left[node]] : path.indptr[left[node] + 1]]] = True
        goes_left = reached[rows]
        yield node, depth, rows, goes_left
        pending.append((left[node], depth + 1, rows[goes_left]))
        pending.append((right[node], depth + 1, rows[~goes_left]))


def audit(
    tree,
    X,
    y,
    weights=None,
    *,
    criterion,
    categorical=(),
    every_column=True,
    max_depth=None,
    min_samples_split=2,
    min_samples_leaf=1,
    min_weight_fraction_leaf=0.0,
):
    """Assert that every split is the best, no leaf can be split and each node's figures are right.

    Without `every_column`, a split need only be the best of the column that it uses.
    """
    dense = (X.toarray() if sparse.issparse(X) else X).astype(float)
    y = y.reshape(len(y), -1)
    weights = np.ones(len(y)) if weights is None else weights.astype(float)
    is_categorical = np.isin(np.arange(X.shape[1]), categorical)
    limits = min_samples_leaf, min_weight_fraction_leaf * weights.sum()
    arrays = tree.tree_
    figures = np.zeros((arrays.node_count, 3))

    for number, depth, rows, goes_left in walk(tree, X, np.flatnonzero(weights)):
        x, w, where = dense[rows], weights[rows], f"node {number} of {len(rows)} rows"
        figures[number, :2] = len(rows), w.sum()
        if (y[rows] == y[rows[0]]).all():
            assert goes_left is None, f"{where} is pure but was split"
            continue
        node = Node(y[rows], w, criterion, *limits)
        figures[number, 2] = node.cost / w.sum() / y.shape[1]
        may_split = depth != max_depth and len(rows) >= min_samples_split
        if goes_left is None:
            assert not may_split or node.best(x, is_categorical) == np.inf, f"{where} can be split"
            continue

        assert may_split, f"{where} was split past a limit"
        column = arrays.feature[number]
        if not is_categorical[column]:
            below = x[:, column] <= arrays.threshold[number]
            stated = np.where(np.isnan(x[:, column]), arrays.missing_go_to_left[number], below)
            assert (stated == goes_left).all(), f"{where} does not follow its threshold"
        tried = slice(None) if every_column else [column]
        chosen, best = node.best_of(goes_left[None]), node.best(x[:, tried], is_categorical[tried])
        assert chosen < np.inf, f"{where} has a child that is not allowed"
        assert chosen <= best + TIE * node.cost, (
            f"{where} gains {node.cost - chosen} on column {column}, not {node.cost - best}"
        )

    np.testing.assert_array_equal(arrays.n_node_samples, figures[:, 0])
    np.testing.assert_allclose(arrays.weighted_n_node_samples, figures[:, 1], rtol=1e-6)
    np.testing.assert_allclose(arrays.impurity, figures[:, 2], rtol=1e-6, atol=1e-9 * figures[0, 2])
