"""The first pass over the partitions: their sizes, and the columns and classes of the whole."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np

from bagrs._estimators.arrays import Array, take_rows
from bagrs._estimators.targets import Targets, encode_labels, read_targets, renumber
from bagrs._estimators.weights import read_sample_weight
from bagrs._table import Schema
from bagrs._table.schema import _marked_positions
from bagrs._table.source import Sparse, open_table
from bagrs.dask._columns import Digest, digest, learn_column, merge_digests
from bagrs.dask._partitions import Partition

_MERGED_AT_ONCE = 16


@dataclass
class Findings:
    """What some partitions hold."""

    names: list[str] | None
    marked: set[int]  # the columns in `categorical_features`
    columns: list[Digest]
    classes: list[Array] | None
    n_outputs: int
    weight_range: Array


@dataclass
class Rows:
    """Encoded rows of one partition or of several."""

    matrix: Array
    targets: Array
    weights: Array | None


@dataclass
class Encoding:
    """What all partitions agree on."""

    schema: Schema
    classes: list[Array] | None
    n_outputs: int
    is_weighted: bool

    def encode(self, partition: Partition, checksum: int, rows: Array) -> Rows:
        """Some rows of a partition, which had this checksum in the first pass."""
        if partition.checksum() != checksum:
            raise ValueError(
                "a partition changed between two passes over the data, as it may after a shuffle "
                "or an unseeded draw; write the data to files and fit on those"
            )
        targets = read_targets(partition.y, len(partition.y), self.classes is not None)
        if self.classes is not None:
            targets = renumber(targets, self.classes)
        matrix: Any = take_rows(self.schema.encode(partition.X), rows)
        weights = partition.weights if self.is_weighted else None
        return Rows(matrix, targets.values[rows], None if weights is None else weights[rows])

    def targets(self, values: Array) -> Targets:
        return Targets(np.require(values, requirements=["C", "A"]), self.classes)


@dataclass
class Place:
    """A partition, and which rows of the whole it holds."""

    partition: Any  # delayed
    start: int
    stop: int
    checksum: int


def survey(
    client: Any, partitions: list[Any], categorical_features: Any, classify: bool
) -> tuple[Encoding, list[Place]]:
    marks = [dask.delayed(measure)(partition) for partition in partitions]
    level = [dask.delayed(examine)(each, categorical_features, classify) for each in partitions]
    while len(level) > 1:
        starts = range(0, len(level), _MERGED_AT_ONCE)
        level = [dask.delayed(merge)(level[at : at + _MERGED_AT_ONCE]) for at in starts]
    whole, *measures = client.compute([*level, *marks], sync=True)
    places, start = [], 0
    for partition, (length, checksum) in zip(partitions, measures, strict=True):
        places.append(Place(partition, start, start + length, checksum))
        start += length
    return _agree(whole), places


def measure(partition: Partition) -> tuple[int, int]:
    return len(partition.y), partition.checksum()


def examine(partition: Partition, categorical_features: Any, classify: bool) -> Findings:
    source = open_table(partition.X)
    if isinstance(source, Sparse):
        raise TypeError("the partitions of X are sparse; pass dense ones, or one sparse matrix")
    marked = _marked_positions(categorical_features, source)
    cells, columns = source.columns(), []
    for position in range(source.n_columns):
        with _naming_column(source.names, position):
            columns.append(digest(next(cells), position in marked))
    targets = read_targets(partition.y, source.n_rows, classify)
    weight_range = _range_of(np.ones(1) if partition.weights is None else partition.weights)
    return Findings(source.names, marked, columns, targets.classes, targets.n_outputs, weight_range)


def merge(parts: Sequence[Findings]) -> Findings:
    first = parts[0]
    for part in parts:
        if (part.names, len(part.columns)) != (first.names, len(first.columns)):
            found = [each.names or len(each.columns) for each in (first, part)]
            raise ValueError(f"the partitions of X differ in columns: {found[0]} and {found[1]}")
    columns = [merge_digests(each) for each in zip(*(part.columns for part in parts), strict=True)]
    by_output = zip(*(part.classes or [] for part in parts), strict=True)
    classes = [encode_labels(np.concatenate(labels), "y")[0] for labels in by_output]
    weight_range = _range_of(np.concatenate([part.weight_range for part in parts]))
    return Findings(
        first.names, first.marked, columns, classes or None, first.n_outputs, weight_range
    )


def _agree(whole: Findings) -> Encoding:
    columns = []
    for position, column in enumerate(whole.columns):
        with _naming_column(whole.names, position):
            columns.append(learn_column(column, position in whole.marked))
    is_weighted = read_sample_weight(whole.weight_range, 2) is not None
    return Encoding(Schema(columns, whole.names), whole.classes, whole.n_outputs, is_weighted)


def _range_of(weights: Array) -> Array:
    return np.array([weights.min(), weights.max()])


@contextmanager
def _naming_column(names: list[str] | None, position: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"column {names[position] if names else position!r} of X: {error}") from None
