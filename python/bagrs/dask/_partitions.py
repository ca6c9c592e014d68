"""Dask arrays and frames as lists of row partitions that line up."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from bagrs._estimators.arrays import Array, checksum
from bagrs._estimators.targets import as_array


class Partition(NamedTuple):
    """One partition in a worker's memory."""

    X: Any
    y: Array
    weights: Array | None

    def checksum(self) -> int:
        """Enough to notice rows that come in another order when they are computed again."""
        return checksum(self.y, self.weights)


def by_rows(X: Any) -> Any:
    """A Dask table whose every block has all the columns."""
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but has {X.ndim} dimensions")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) else X


def row_partitions(client: Any, X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """A delayed `Partition` for each partition of X that has rows."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    tables = _Blocks(client, by_rows(X))
    if tables.n_rows == 0:
        raise ValueError("X has no rows in any partition")
    targets = _Blocks.beside(tables, client, y, "y")
    weights = None
    if sample_weight is not None:
        weights = _Blocks.beside(tables, client, sample_weight, "sample_weight")
    return [
        dask.delayed(line_up)(
            table, targets.rows(start, stop), weights and weights.rows(start, stop)
        )
        for table, (start, stop) in zip(tables.blocks, pairwise(tables.bounds), strict=True)
        if stop > start
    ]


def line_up(X: Any, y: Array, weights: Array | None) -> Partition:
    if X.shape[0] != len(y):
        raise ValueError(f"a partition of X should have {len(y)} rows, but has {X.shape[0]}")
    if weights is not None and weights.ndim != 1:
        raise ValueError(f"sample_weight must have one number a row; got shape {weights.shape}")
    return Partition(X, y, None if weights is None else np.asarray(weights, np.float64))


class _Blocks:
    """The delayed blocks of a collection, and the rows that each holds.

    Rows are matched by number, never by block: Dask merges the partitions of a narrow selection,
    so even two parts of one frame come in different blocks.
    """

    def __init__(self, client: Any, collection: Any, name: str = "X") -> None:
        is_array = isinstance(collection, da.Array)
        self.name = name
        self.blocks = list(collection.to_delayed().ravel() if is_array else collection.to_delayed())
        if is_array and not np.isnan(collection.shape[0]):
            lengths = collection.chunks[0]
        else:
            lengths = client.compute([*map(dask.delayed(len), self.blocks)], sync=True)
        self.bounds: list[int] = np.cumsum([0, *lengths]).tolist()
        self.n_rows = self.bounds[-1]

    @classmethod
    def beside(cls, tables: "_Blocks", client: Any, values: Any, name: str) -> "_Blocks":
        """The blocks of something that has an entry for each row of X."""
        if not dask.is_dask_collection(values):
            array = np.atleast_1d(as_array(values, name))
            values = da.from_array(array, chunks=tables.n_rows // len(tables.blocks) + 1)
        own = cls(client, by_rows(values) if values.ndim > 1 else values, name)
        if own.n_rows != tables.n_rows:
            raise ValueError(
                f"inconsistent numbers of samples: X has {tables.n_rows} rows "
                f"and {name} has {own.n_rows}"
            )
        return own

    def rows(self, start: int, stop: int) -> Any:
        """A delayed array of the rows from `start` to `stop`."""
        first, last = bisect_right(self.bounds, start) - 1, bisect_left(self.bounds, stop)
        pieces = [
            (self.blocks[at], max(0, start - self.bounds[at]), stop - self.bounds[at])
            for at in range(first, last)
            if self.bounds[at + 1] > self.bounds[at]
        ]
        return dask.delayed(join_rows)(pieces, self.name)


def join_rows(pieces: list[tuple[Any, int, int]], name: str) -> Array:
    cut = [getattr(block, "iloc", block)[start:stop] for block, start, stop in pieces]
    return np.concatenate([as_array(piece, name) for piece in cut])
