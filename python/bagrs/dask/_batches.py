"""Batches of trees, each grown on its own sample of the rows of all partitions.

A sample is a set of row numbers in the whole table, fixed by the seed and the batch's number. So
neither the workers nor the bounds between partitions have any say in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import dask
import numpy as np

from bagrs._core import Forest
from bagrs._estimators.arrays import Array
from bagrs._estimators.fitting import Ensemble
from bagrs._estimators.plan import Progress, TreePlan
from bagrs._estimators.weights import read_sample_weight
from bagrs.dask._cluster import Cluster, worker_threads
from bagrs.dask._partitions import Partition
from bagrs.dask._survey import Encoding, Place, Rows

if TYPE_CHECKING:
    from bagrs._core import _GrowthOptions


@dataclass
class Batch:
    forest: Forest
    options: "_GrowthOptions"
    sample: Array  # rising row numbers
    in_bag: Array  # trees by the rows of the sample, packed in bits

    def rows_seen(self, tree: int, start: int, stop: int) -> Array:
        """The rows from `start` to `stop` that are in a tree's bag."""
        first, last = self.sample.searchsorted([start, stop])
        bits = np.unpackbits(self.in_bag[tree, first // 8 : last // 8 + 1])
        return self.sample[first:last].compress(bits[first % 8 :][: last - first])


@dataclass
class Design:
    """What a worker needs to know of a fit."""

    template: Ensemble  # unfitted, and with no `max_samples`: a tree resamples its whole sample
    encoding: Encoding
    seed: int
    n_rows: int
    sample_size: int


def draw_rows(n_rows: int, size: int, seed: int, stream: int) -> Array:
    """Rising row numbers without repeats. Stream 0 is for scoring, and 1 onwards for batches."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[stream]))
    return np.sort(rng.choice(n_rows, size, replace=False, shuffle=False))


def rows_within(rows: Array, start: int, stop: int) -> Array:
    """Those of some rising row numbers that lie from `start` to `stop`."""
    return rows[slice(*rows.searchsorted([start, stop]))]


def grow_batches(
    cluster: Cluster, design: Design, places: list[Place], trees_per_batch: int, progress: Progress
) -> list[Any]:
    """A finished future for each `Batch`.

    One pass over the partitions serves a batch for each worker, which bounds the rows in memory.
    """
    n_trees = int(design.template.n_estimators)
    spans = [range(n_trees)[at : at + trees_per_batch] for at in range(0, n_trees, trees_per_batch)]
    shared = dask.delayed(design, traverse=False)
    futures, n_done = {}, 0
    for first in range(0, len(spans), len(cluster.threads)):
        numbers = range(len(spans))[first : first + len(cluster.threads)]
        samples = [
            dask.delayed(draw_rows)(design.n_rows, design.sample_size, design.seed, number + 1)
            for number in numbers
        ]
        take = dask.delayed(take_samples, nout=len(samples))
        taken = [
            take(shared, at.partition, at.start, at.stop, at.checksum, samples) for at in places
        ]
        inputs = [[shared, *parts] for parts in zip(samples, *taken, strict=True)]
        computing = iter(cluster.client.compute([part for parts in inputs for part in parts]))
        calls = [
            (spans[number].start, spans[number].stop, *(next(computing) for _ in parts))
            for number, parts in zip(numbers, inputs, strict=True)
        ]
        for position, future in cluster.spread(grow_batch, calls):
            if future.status != "finished":
                future.result()  # raises what went wrong
            futures[first + position] = future
            n_done += len(spans[first + position])
            if progress is not None:
                progress(n_done)
        del calls, computing  # frees the samples before the next are drawn
    return [futures[number] for number in range(len(spans))]


def take_samples(
    design: Design,
    partition: Partition,
    start: int,
    stop: int,
    checksum: int,
    samples: Sequence[Array],
) -> list[Rows]:
    """This partition's part of each sample."""
    wanted = [rows_within(sample, start, stop) - start for sample in samples]
    rows = design.encoding.encode(partition, checksum, np.concatenate(wanted))
    bounds = np.cumsum([0, *map(len, wanted)])
    return [
        Rows(rows.matrix[at], rows.targets[at], None if rows.weights is None else rows.weights[at])
        for at in map(slice, bounds, bounds[1:])
    ]


def grow_batch(start: int, stop: int, design: Design, sample: Array, *parts: Rows) -> Batch:
    template, schema = design.template, design.encoding.schema
    matrix = np.concatenate([part.matrix for part in parts])
    targets = design.encoding.targets(np.concatenate([part.targets for part in parts]))
    weights = None
    if given := [part.weights for part in parts if part.weights is not None]:
        if not any(map(np.any, given)):
            raise ValueError(
                f"sample_weight is zero on all {len(matrix)} rows that a batch of trees drew; "
                "drop the rows of weight zero, or raise max_samples"
            )
        weights = read_sample_weight(np.concatenate(given), len(matrix))
    sampling = template._sampling(targets, weights, None, schema.n_columns)
    tree = template._tree_parameters()
    plan = TreePlan(schema, matrix, tree, targets, weights, design.seed, sampling)
    forest = plan.grow(start, stop, worker_threads(template.n_jobs))
    in_bag = [np.packbits(plan.bags.counts(at, at + 1, 1) > 0) for at in range(start, stop)]
    return Batch(forest, plan.options, sample, np.array(in_bag))
