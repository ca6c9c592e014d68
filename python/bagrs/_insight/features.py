"""The columns, or named groups of columns, whose importance is wanted."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from bagrs._estimators.arrays import Codes
from bagrs._table import Schema


class Layer(NamedTuple):
    """Groups that share no column, and so can be measured in one walk."""

    groups: list[int]
    group_of: Codes  # each column's place in `groups`, or `len(groups)` if it is in none


def read_features(features: Any, schema: Schema) -> tuple[list[str], list[list[int]]]:
    """The name of each group, and the positions of its columns."""
    if features is None:
        columns = range(schema.n_columns)
        return [schema.name(column) for column in columns], [[column] for column in columns]
    if isinstance(features, Mapping):
        groups = [_positions(group, schema) for group in features.values()]
        names = [str(name) for name in features]
    else:
        groups = [_positions(group, schema) for group in _listed(features)]
        names = [" + ".join(map(schema.name, group)) for group in groups]
    if not groups or not all(groups):
        raise ValueError(f"features must name at least one column in each group; got {features!r}")
    return names, groups


def layers(groups: list[list[int]], n_columns: int) -> Iterator[Layer]:
    """Divide the groups among layers: one layer, unless groups overlap."""
    waiting = list(range(len(groups)))
    while waiting:
        place_of: dict[int, int] = {}
        taken: list[int] = []
        postponed = []
        for group in waiting:
            if place_of.keys().isdisjoint(groups[group]):
                place_of.update(dict.fromkeys(groups[group], len(taken)))
                taken.append(group)
            else:
                postponed.append(group)
        group_of = np.full(n_columns, len(taken), np.uint32)
        group_of[list(place_of)] = list(place_of.values())
        yield Layer(taken, group_of)
        waiting = postponed


def _listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _positions(group: Any, schema: Schema) -> list[int]:
    return sorted({schema.position(column) for column in _listed(group)})
