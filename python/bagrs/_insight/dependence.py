"""Partial dependence: choosing the grid, and averaging over it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from bagrs import _core
from bagrs._estimators.arrays import Array, Floats
from bagrs._insight.dependence_result import PartialDependence
from bagrs._insight.tables import named_columns, with_borrowed
from bagrs._table import Column, Schema
from bagrs._table.cells import from_array

if TYPE_CHECKING:
    from bagrs._core import _Matrix
    from bagrs._insight.mixin import InsightMixin


def tree_dependence(
    model: "InsightMixin", X: Any, column: int | str, grid: Any, resolution: int
) -> PartialDependence:
    schema, matrix = model._schema, model._encode(X)
    own = getattr(model, "_member_columns", None)
    if own is None or isinstance(column, str):
        position = schema.position(column)
    else:  # a member of a bag counts only its own columns
        position = int(own[Schema([Column("number")] * len(own), None).position(column)])
    described = schema.columns[position]
    if grid is None:
        points = _default_grid(described, _column_values(matrix, position), resolution)
        values = _decoded(described, points)
    else:
        values, points = _read_grid(described, grid)
    forest = model._trees("partial_dependence")
    means = _core.partial_dependence(
        forest, matrix, position, points, model._hard, model._threads()
    )
    return _result(model, schema.name(position), described, values, points, means)


def learner_dependence(
    model: "InsightMixin", X: Any, column: int | str, grid: Any, resolution: int
) -> PartialDependence:
    """By predicting. The column is filled from a row that holds the value, so its type stays."""
    if grid is not None:
        raise ValueError(
            "a bag of other learners takes its grid from X; for other values, use "
            "sklearn.inspection.partial_dependence with custom_values"
        )
    table: Any = model._encode(X)
    schema = named_columns(model, table, "partial_dependence")
    position = schema.position(column)
    alone, matrix = Schema.learn(_safe_indexing(table, [position], axis=1))
    described, cells = alone.columns[0], _column_values(matrix, 0)
    points = _default_grid(described, cells, resolution)
    if described.pooled:  # to other learners, rare levels are not one level
        points = points[points != len(described.levels)]
    means = []
    for point in points:
        donor = np.argmax(np.isnan(cells) if np.isnan(point) else cells == point)
        filled = with_borrowed(table, [position], np.full(len(cells), donor))
        means.append(model._predict_values(filled).mean(axis=0))
    if not means:
        raise ValueError(f"column {column!r} has no level that is common enough to try")
    values = _decoded(described, points)
    return _result(model, schema.name(position), described, values, points, np.array(means))


def _column_values(matrix: "_Matrix", position: int) -> Floats:
    if not isinstance(matrix, tuple):
        return matrix[:, position].astype(np.float64)
    table = sparse.csr_array(matrix[:3], shape=(len(matrix[2]) - 1, matrix[3]))
    return np.asarray(table[:, [position]].toarray().ravel())


def _default_grid(column: Column, cells: Floats, resolution: int) -> Floats:
    present = np.sort(cells[~np.isnan(cells)])
    if column.kind == "category":
        points = np.arange(len(column.levels) + column.pooled, dtype=np.float64)
    elif len(points := np.unique(present)) > resolution:
        # Values that occur keep integers whole, and mid-quantiles keep outliers off the plot.
        middles = (np.arange(resolution) + 0.5) / resolution
        points = np.unique(present[(middles * len(present)).astype(np.intp)])
        if len(points) < resolution // 2:  # a few common values hide the rest
            distinct = np.unique(present)
            points = np.union1d(points, distinct[(middles[::2] * len(distinct)).astype(np.intp)])
    return np.append(points, np.nan) if len(present) < len(cells) else points


def _read_grid(column: Column, grid: Any) -> tuple[Array, Floats]:
    """The user's values, and the numbers that stand for them."""
    values = np.array(grid)
    if values.dtype.kind == "U":  # or a number or NaN among the text would become text
        values = np.array(grid, dtype=object)
    if values.ndim != 1 or not values.size:
        raise ValueError(f"grid must be a list of at least one value; got shape {values.shape}")
    try:
        points = np.ascontiguousarray(column.encode(from_array(values)), np.float64)
    except ValueError as error:
        raise ValueError(f"grid does not suit the column: {error}") from None
    if np.isinf(points).any():
        raise ValueError("grid contains infinity; use NaN for a missing value")
    if column.kind == "category" and (points < 0).any():
        raise ValueError(f"grid holds {values[points < 0][0]!r}, which is no level of the column")
    return values, points


def _decoded(column: Column, points: Floats) -> Array:
    missing = np.isnan(points)
    if column.kind == "number" or not missing.any():
        return column.decode(points)
    present = column.decode(points[~missing])
    values = np.full(len(points), None, present.dtype if present.dtype.kind in "mM" else object)
    values[~missing] = present
    return values


def _result(
    model: "InsightMixin", name: str, column: Column, grid: Array, points: Floats, means: Floats
) -> PartialDependence:
    if model._classes is None:
        curves = [f"output {output}" for output in range(model.n_outputs_)]
    else:
        curves = [
            str(label) if model.n_outputs_ == 1 else f"output {output}: {label}"
            for output, labels in enumerate(model._classes)
            for label in labels
        ]
    return PartialDependence(
        name,
        grid,
        model._by_output(means),
        column=column,
        points=points,
        curves=list(zip(curves, means.T, strict=True)),
        are_shares=model._classes is not None,
    )
