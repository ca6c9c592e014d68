"""Agreeing on a column across partitions.

Each partition boils the column down to a few cells from which `Column.learn` learns what it would
from all of them. So the rules for kinds and rare levels are those of a local fit.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bagrs._table.cells import SECONDS_PER_DAY, Cells, Labelled, Measured, as_labelled, read_label
from bagrs._table.column import MIN_ROWS, Column


class Digest(NamedTuple):
    """Cells that stand for a column. `has_all_values` is false if some numbers were dropped."""

    cells: Cells
    has_all_values: bool


def digest(cells: Cells, categorical: bool) -> Digest:
    if isinstance(cells, Labelled) or categorical:
        return Digest(_few_of_each([as_labelled(cells)]), True)
    telling = _telling_values(cells)
    return Digest(telling, bool(np.isnan(telling.values).all()))


def merge_digests(digests: Sequence[Digest]) -> Digest:
    parts = [each.cells for each in digests]
    has_all_values = all(each.has_all_values for each in digests)
    measured = [part for part in parts if isinstance(part, Measured)]
    if len(measured) == len(parts) and len({part.kind for part in measured}) == 1:
        joined = Measured(measured[0].kind, np.concatenate([part.values for part in measured]))
        return Digest(_telling_values(joined), has_all_values)
    return Digest(_few_of_each([as_labelled(part) for part in parts]), has_all_values)


def learn_column(whole: Digest, categorical: bool) -> Column:
    column = Column.learn(whole.cells, categorical, None)[0]
    if column.kind == "category" and not whole.has_all_values:
        raise ValueError(
            "it holds numbers in some partitions and text in others; give it one dtype, "
            "or list it in categorical_features"
        )
    return column


def _telling_values(cells: Measured) -> Measured:
    """A missing value, a present one, and a time of day, each if there is any."""
    values = cells.values
    telling = [values.min(), np.fmax.reduce(values)]
    if cells.kind in ("date", "duration"):
        telling.append(values[np.argmax(values % SECONDS_PER_DAY > 0)])
    return Measured(cells.kind, np.array(telling))


def _few_of_each(parts: Sequence[Labelled]) -> Labelled:
    """Every value as often as it occurs, up to the count at which a level stops being rare."""
    labels: dict[Any, Any] = {}
    counts: dict[Any, int] = {}
    for part in parts:
        tally = np.bincount(np.add(part.codes, 1, dtype=np.intp), minlength=len(part.labels) + 1)
        for label, count in zip([None, *part.labels], tally.tolist(), strict=True):
            if count:
                value = read_label(label)
                labels.setdefault(value, label)
                counts[value] = min(MIN_ROWS, counts.get(value, 0) + count)
    codes = np.repeat(np.arange(len(counts)), list(counts.values()))
    return Labelled(codes, list(labels.values()), any(part.is_categorical for part in parts))
