"""The inputs of an exported model, and the nodes that turn categories into level numbers."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bagrs._persistence.onnx.graph import ML_DOMAIN, Graph
from bagrs._table import Schema
from bagrs._table.column import Column

_UNSEEN = -1.0
# A level's key and number, and their tags and lengths in protobuf, beside its text.
_BYTES_PER_LEVEL = 16


def add_inputs(
    graph: Graph, schema: Schema, taken: NDArray[Any] | None
) -> tuple[str, NDArray[np.int64]]:
    """The matrix that the trees read, and where in it each of the table's columns lies.

    A member of a bag takes only the columns `taken`.
    """
    taken = np.arange(schema.n_columns) if taken is None else taken
    is_text = np.array([_is_text(schema.columns[position]) for position in taken])
    parts: list[str] = []
    places = np.zeros(schema.n_columns, np.int64)
    width = 0
    for name, dtype, chosen in (("X", np.float64, ~is_text), ("text", object, is_text)):
        positions = taken[chosen].tolist()
        if not positions:
            continue
        source = graph.input(name, dtype, len(positions))
        names = json.dumps([schema.name(position) for position in positions])
        graph.claim(len(names))
        graph.model.metadata_props.add(key=name, value=names)
        if name == "X":
            parts.append(source)
            places[positions] = range(len(positions))
            width = len(positions)
        else:
            source = _stripped(graph, source)
        for at, position in enumerate(positions):
            if (column := schema.columns[position]).kind == "category":
                parts.append(_level_numbers(graph, graph.columns(source, at, at + 1), column))
                places[position] = width
                width += 1
    return parts[0] if len(parts) == 1 else graph.apply("Concat", *parts, axis=1), places


def _is_text(column: Column) -> bool:
    """Whether the column is a category whose levels doubles cannot be relied on to tell apart."""
    numbers = [not isinstance(level, str) and abs(level) < 2**53 for level in column.levels]
    return column.kind == "category" and not (numbers and all(numbers))


def _stripped(graph: Graph, text: str) -> str:
    """The cells without the spaces around them, as bagrs reads them."""
    start, last = graph.integers([0]), graph.integers([-1])
    # Splitting zero times strips. It gives no column if all cells are blank, hence the extra one.
    extra = graph.constant(np.array(["x"], object))
    cells = graph.apply("Concat", graph.apply("Reshape", text, last), extra, axis=0)
    column = graph.apply("StringSplit", cells, outputs=2, maxsplit=0)
    column = graph.apply("Slice", column, start, last)
    return graph.apply("Reshape", column, graph.apply("Shape", text), allowzero=1)


def _level_numbers(graph: Graph, cells: str, column: Column) -> str:
    spell: Any = str if _is_text(column) else float
    numbers = {spell(level): float(number) for number, level in enumerate(column.levels)}
    numbers["" if spell is str else math.nan] = math.nan
    graph.claim(sum(len(str(key).encode()) + _BYTES_PER_LEVEL for key in numbers))
    return graph.apply(
        "LabelEncoder",
        cells,
        domain=ML_DOMAIN,
        keys_tensor=np.array(list(numbers), object if spell is str else np.float64),
        values_tensor=np.array(list(numbers.values())),
        default_tensor=np.array([float(len(column.levels)) if column.pooled else _UNSEEN]),
    )
