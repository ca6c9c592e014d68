"""The columns of a training table, and the encoding of any table like it."""

import warnings
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import NDArray

from bagrs._table.cells import Cells, Kind
from bagrs._table.column import Column
from bagrs._table.source import MAX_COLUMNS, MAX_ROWS, Source, is_ready, open_table

if TYPE_CHECKING:
    from bagrs._core import _Matrix

_NUMBER = Column("number")
_NUMBER_OR_MISSING = Column("number", had_missing=True)
_NAMES_LISTED = 5


class Schema:
    """The names and kinds of a table's columns, and the levels of its categories."""

    def __init__(self, columns: list[Column], names: list[str] | None) -> None:
        self.columns = columns
        self.names = names
        self.n_columns = len(columns)
        self.level_counts = [0 if column is _NUMBER else column.level_count for column in columns]
        self._all_numbers = all(column.kind in ("number", "boolean") for column in columns)

    @classmethod
    def learn(
        cls, X: Any, categorical_features: Any = None, sample_weight: Any = None
    ) -> tuple["Schema", "_Matrix"]:
        """The schema of `X`, and `X` encoded.

        `categorical_features` (names, positions or a mask) adds to the columns that are
        categories by their type. Rows whose `sample_weight` is 0 make no level less rare; checking
        the weights is left to the caller.
        """
        source = open_table(X)
        marked = _marked_positions(categorical_features, source)
        if not marked and (matrix := source.numbers()) is not None:
            columns = [_NUMBER] * source.n_columns
            for position in _columns_with_nan(matrix):
                columns[position] = _NUMBER_OR_MISSING
            return cls(columns, source.names), matrix

        columns = []
        weights = np.asarray(sample_weight)
        counted = weights != 0 if weights.shape == (source.n_rows,) else None

        def learn_column(position: int, cells: Cells) -> NDArray[Any]:
            column, values = Column.learn(cells, position in marked, counted)
            columns.append(column)
            return values

        matrix = _by_column(source, source.names, learn_column)
        return cls(columns, source.names), matrix

    def encode(self, X: Any, owner: str = "bagrs") -> "_Matrix":
        """`X` as the engine takes it. Messages call the model `owner`."""
        if (
            type(X) is np.ndarray
            and self._all_numbers
            and self.names is None
            and X.shape[1:] == (self.n_columns,)
            and 0 < len(X) <= MAX_ROWS
            and is_ready(X)
        ):
            return X
        source = open_table(X)
        self._check_columns(source, owner)
        if self._all_numbers and (matrix := source.numbers()) is not None:
            return matrix
        return _by_column(source, self.names, lambda at, cells: self.columns[at].encode(cells))

    def name(self, position: int) -> str:
        """A column's name for display: x0, x1, ... if the table had none."""
        return f"x{position}" if self.names is None else self.names[position]

    def position(self, column: Any) -> int:
        """The position of a column given by name or position."""
        return _position(column, self.names, self.n_columns)

    def to_state(self) -> dict[str, Any]:
        """The schema as data that JSON can hold."""
        described = [
            [at, each.kind, list(each.levels), each.pooled, each.had_missing, each.whole_days]
            for at, each in enumerate(self.columns)
            if each.kind != "number" or each.had_missing
        ]
        return {"n_columns": self.n_columns, "names": self.names, "columns": described}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Schema":
        """The inverse of `to_state`. Raises ValueError if `state` is damaged."""
        try:
            n_columns, names = state["n_columns"], state["names"]
            if not 0 < n_columns <= MAX_COLUMNS:
                raise ValueError(f"{n_columns} columns")
            if names is not None and [type(name) for name in names] != [str] * n_columns:
                raise ValueError("the names do not match the columns")
            columns = [_NUMBER] * n_columns
            for position, kind, levels, *flags in state["columns"]:
                plain_levels = all(isinstance(level, str | int | float) for level in levels)
                if kind not in get_args(Kind) or not plain_levels:
                    raise ValueError(f"column {position} is of no known kind")
                columns[position] = Column(kind, tuple(levels), *map(bool, flags))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"the description of the columns is damaged: {error}") from error
        return cls(columns, None if names is None else list(names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema.from_state, (self.to_state(),)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Schema):
            return NotImplemented
        return self.names == other.names and self.columns == other.columns

    def _check_columns(self, source: Source, owner: str) -> None:
        # scikit-learn's checks, and its users' warning filters, expect these very words.
        if self.names and source.names and self.names != source.names:
            raise ValueError(_name_mismatch(self.names, source.names))
        if source.n_columns != self.n_columns:
            raise ValueError(
                f"X has {source.n_columns} features, but {owner} is expecting "
                f"{self.n_columns} features as input."
            )
        if self.names and not source.names:
            message = "X does not have valid feature names, but {} was fitted with feature names"
            warnings.warn(message.format(owner), stacklevel=4)
        elif source.names and not self.names:
            message = "X has feature names, but {} was fitted without feature names"
            warnings.warn(message.format(owner), stacklevel=4)


def _by_column(
    source: Source, names: list[str] | None, encode: Callable[[int, Cells], NDArray[Any]]
) -> NDArray[np.float64]:
    columns = source.columns()
    matrix = np.empty((source.n_rows, source.n_columns), order="F")
    for position in range(source.n_columns):
        try:
            matrix[:, position] = encode(position, next(columns))
        except (TypeError, ValueError, OverflowError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            name = names[position] if names else position
            raise kind(f"column {name!r} of X: {error}") from None
    return matrix


def _columns_with_nan(matrix: "_Matrix") -> list[int]:
    positions: NDArray[np.integer]
    if isinstance(matrix, tuple):
        positions = np.unique(matrix[1][np.isnan(matrix[0])])
    elif np.isnan(matrix.min()):  # one quick pass, with no temporary, settles the usual case
        positions = np.flatnonzero(np.isnan(matrix.min(axis=0)))
    else:
        return []
    return list(positions.tolist())


def _marked_positions(marked: Any, source: Source) -> set[int]:
    if marked is None:
        return set()
    if isinstance(marked, str) or not isinstance(marked, Iterable):
        raise ValueError(
            "categorical_features must be None or a list of names, positions or booleans, "
            f"got {marked!r}"
        )
    items = list(marked)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != source.n_columns:
            raise ValueError(
                f"categorical_features is a mask of {len(items)} values, "
                f"but X has {source.n_columns} columns"
            )
        return {position for position, item in enumerate(items) if item}
    try:
        return {_position(item, source.names, source.n_columns) for item in items}
    except ValueError as error:
        raise ValueError(f"categorical_features: {error}") from None


def _position(column: Any, names: list[str] | None, n_columns: int) -> int:
    if isinstance(column, str):
        if names is None:
            raise ValueError(f"X has no column names, so give {column!r} by its position")
        if column not in names:
            raise ValueError(f"X has no column named {column!r}")
        return names.index(column)
    if isinstance(column, bool) or not isinstance(column, Integral):
        raise ValueError(f"a column is given by name or position, got {column!r}")
    if not -n_columns <= int(column) < n_columns:
        raise ValueError(f"there is no column {column} among the {n_columns} of X")
    return int(column) % n_columns


def _name_mismatch(fitted: list[str], given: list[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    for heading, names in (
        ("Feature names unseen at fit time:", sorted(set(given) - set(fitted))),
        ("Feature names seen at fit time, yet now missing:", sorted(set(fitted) - set(given))),
    ):
        if names:
            listed = names[:_NAMES_LISTED] + ["..."] * (len(names) > _NAMES_LISTED)
            lines += [heading, *(f"- {name}" for name in listed)]
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join(lines) + "\n"
