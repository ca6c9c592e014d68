"""Out-of-bag accounts, kept partition by partition and then joined."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np

from bagrs._core import OutOfBag
from bagrs._estimators.arrays import Array, Floats
from bagrs._estimators.oob import OutOfBagReport, scored_rows
from bagrs._table.source import dense
from bagrs.dask._batches import Batch, Design, draw_rows, rows_within
from bagrs.dask._partitions import Partition
from bagrs.dask._survey import Place


@dataclass
class Accounts:
    """One partition's part of the report."""

    per_row: dict[str, Any]  # arrays or None, by their names in `OutOfBagReport`
    losses: Floats  # after each tree, the weighted loss of the rows that have a prediction
    scored_weights: Floats  # and the weight of those rows


def out_of_bag_report(
    client: Any, design: Design, places: list[Place], batches: list[Any], most_rows: int
) -> OutOfBagReport | None:
    """The report, without its settings; None if there is no row to score."""
    shared, chosen = dask.delayed(design, traverse=False), None
    if design.n_rows > most_rows:
        chosen = dask.delayed(draw_rows)(design.n_rows, most_rows, design.seed, 0)
    score = dask.delayed(score_partition)
    tasks = [
        score(shared, at.partition, at.start, at.stop, at.checksum, chosen, batches)
        for at in places
    ]
    parts: list[Accounts] = [part for part in client.compute(tasks, sync=True) if part]
    per_row: dict[str, Any] = {
        name: None if first is None else np.concatenate([part.per_row[name] for part in parts])
        for name, first in parts[0].per_row.items()
    }
    if not scored_rows(per_row["counts"], per_row["weights"]).any():
        return None
    losses = np.sum([part.losses for part in parts], axis=0)
    with np.errstate(invalid="ignore"):
        curve = losses / np.sum([part.scored_weights for part in parts], axis=0)
    return OutOfBagReport(**per_row, classes=design.encoding.classes, curve=curve, settings={})


def score_partition(
    design: Design,
    partition: Partition,
    start: int,
    stop: int,
    checksum: int,
    chosen: Array | None,
    batches: Sequence[Batch],
) -> Accounts | None:
    numbers = np.arange(start, stop) if chosen is None else rows_within(chosen, start, stop)
    if len(numbers) == 0:
        return None
    rows = design.encoding.encode(partition, checksum, numbers - start)
    matrix, targets = dense(rows.matrix), design.encoding.targets(rows.targets)
    hard = design.template._votes_hard()
    accounts = OutOfBag(targets.values, targets.class_counts, rows.weights, hard)
    is_scored, scored_weights = np.zeros(len(numbers), bool), []
    for batch in batches:
        for tree in range(len(batch.forest)):
            left_out = ~np.isin(numbers, batch.rows_seen(tree, start, stop), kind="table")
            # One thread: Dask runs as many partitions at once as the worker has threads.
            values = batch.forest.slice(tree, tree + 1).predict(matrix, hard, 1)
            accounts.add_member(np.flatnonzero(left_out).astype(np.uint32), values[left_out])
            is_scored |= left_out
            scored_weights.append(
                (is_scored if rows.weights is None else rows.weights[is_scored]).sum()
            )
    per_row = {
        "targets": targets.values,
        "weights": rows.weights,
        "values": accounts.predictions(),
        "spread": accounts.spread() if targets.classes is None else None,
        "counts": accounts.counts(),
    }
    weights = np.array(scored_weights, np.float64)
    return Accounts(per_row, np.where(weights > 0, accounts.curve() * weights, 0.0), weights)
