"""Dask arrays and frames as lists of row partitions that line up."""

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


def row_partitions(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """A delayed `Partition` for each partition of X."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    X = by_rows(X)
    tables, targets = _blocks(X), _blocks(_divided_like(X, y, "y"))
    weights = [None] * len(tables)
    if sample_weight is not None:
        weights = _blocks(_divided_like(X, sample_weight, "sample_weight"))
    return [dask.delayed(line_up)(*parts) for parts in zip(tables, targets, weights, strict=True)]


def line_up(X: Any, y: Any, weights: Any) -> Partition:
    y = as_array(y, "y")
    if weights is not None:
        weights = np.asarray(as_array(weights, "sample_weight"), np.float64)
        if weights.ndim != 1:
            raise ValueError(f"sample_weight must have one number a row; got shape {weights.shape}")
    for name, values in (("y", y), ("sample_weight", weights)):
        if values is not None and len(values) != X.shape[0]:
            raise ValueError(
                f"a partition has {X.shape[0]} rows in X and {len(values)} in {name}; "
                "take both from one frame, or partition them alike"
            )
    return Partition(X, y, weights)


def _blocks(collection: Any) -> list[Any]:
    blocks = collection.to_delayed()
    return list(blocks.ravel() if isinstance(collection, da.Array) else blocks)


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    if isinstance(collection, da.Array) and not np.isnan(collection.shape[0]):
        return tuple(collection.chunks[0])
    return None


def _lengths(collection: Any) -> tuple[int, ...]:
    known = _known_lengths(collection)
    return known or tuple(dask.compute(*map(dask.delayed(len), _blocks(collection))))


def _divided_like(X: Any, values: Any, name: str) -> Any:
    """`values` with the partitions of X. Rows are counted only if there is no other way."""
    if not dask.is_dask_collection(values):
        values = da.from_array(np.atleast_1d(as_array(values, name)), chunks=-1)
    if values.ndim == 2:
        values = by_rows(values)
    if _known_lengths(values) is None:
        if values.npartitions == X.npartitions:
            return values
        is_array = isinstance(values, da.Array)
        values = values.copy().compute_chunk_sizes() if is_array else values.to_dask_array(True)
    lengths = _lengths(X)
    if sum(lengths) != len(values):
        raise ValueError(
            f"inconsistent numbers of samples: X has {sum(lengths)} rows "
            f"and {name} has {len(values)}"
        )
    return values.rechunk({0: lengths})
