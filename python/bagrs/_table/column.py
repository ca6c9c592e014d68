"""What was learned about one column, and how its cells become numbers."""

import datetime as dt
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bagrs._table.cells import (
    SECONDS_PER_DAY,
    Cells,
    Kind,
    Labelled,
    Measured,
    Value,
    as_labelled,
    from_seconds,
    read_label,
)
from bagrs._table.text import kind_of_text, parse

MAX_LEVELS = 2**24

# A split can sort levels of one or two rows by their target, which looks perfect and predicts
# nothing. So in a column of more than `MANY_LEVELS`, those with under `MIN_ROWS` share one level.
# A column of noise with ten rows a level cost bagged trees 3.5 points on spambase at `MIN_ROWS` 5
# and 0.4 at 10, while adult, king_county_houses and diabetes130 lost nothing.
MANY_LEVELS = 32
MIN_ROWS = 10

_UNSEEN = -1
_PLURAL = {
    "number": "numbers",
    "boolean": "booleans",
    "date": "dates",
    "duration": "durations",
    "category": "text",
}


@dataclass(frozen=True)
class Column:
    """How one column is encoded.

    Numbers stay as they are, booleans are 0 and 1, dates are seconds since 1970 in UTC and
    durations are seconds. A category is its position in `levels`. If `pooled`, one more level
    follows these and stands for every other value. The remaining fields only help to describe a
    tree: whether any training cell was missing, and whether all were whole days.
    """

    kind: Kind
    levels: tuple[Value, ...] = ()
    pooled: bool = False
    had_missing: bool = field(default=False, compare=False)
    whole_days: bool = field(default=False, compare=False)

    @staticmethod
    def learn(
        cells: Cells, categorical: bool, counted: NDArray[np.bool_] | None
    ) -> tuple["Column", NDArray[Any]]:
        """The column that describes `cells`, and the cells encoded.

        Only the `counted` rows (None for all) decide which levels are rare.
        """
        if isinstance(cells, Measured) and not categorical:
            column, values = Column(cells.kind), cells.values
        else:
            cells = as_labelled(cells)
            read = [read_label(label) for label in cells.labels]
            kind = "category" if categorical or cells.is_categorical else _common_kind(read)
            column = _learn_levels(cells, read, counted) if kind == "category" else Column(kind)
            values = column._encode_labels(cells, read)
        had_missing = math.isnan(values.min())
        whole_days = (
            column.kind in ("date", "duration") and not (values % SECONDS_PER_DAY > 0).any()
        )
        return Column(column.kind, column.levels, column.pooled, had_missing, whole_days), values

    def encode(self, cells: Cells) -> NDArray[Any]:
        """The numbers that stand for `cells`."""
        if isinstance(cells, Measured) and self.kind != "category":
            if not self._accepts(cells.kind) and not np.isnan(cells.values).all():
                raise ValueError(
                    f"it held {_PLURAL[self.kind]} at fit, but now holds {_PLURAL[cells.kind]}"
                )
            return cells.values
        cells = as_labelled(cells)
        read = [read_label(label) for label in cells.labels]
        if self._holds_only_words:
            # Most likely the user's own codes: taking them all as unseen would hide the mistake.
            present = [item for item in read if item]
            if present and all(kind == "number" for kind, _ in present):
                raise ValueError(
                    f"it held text such as {self.levels[0]!r} at fit, "
                    f"but now holds numbers such as {present[0][1]!r}"
                )
        return self._encode_labels(cells, read)

    @property
    def level_count(self) -> int:
        """The number of levels that the engine sees, or 0 for a column on a scale."""
        return max(1, len(self.levels) + self.pooled) if self.kind == "category" else 0

    def decode(self, encoded: NDArray[Any]) -> NDArray[Any]:
        """The values that encoded, non-missing numbers stand for."""
        if self.kind == "category":
            return np.array([*self.levels, "(other)"], dtype=object)[encoded.astype(np.intp)]
        if self.kind in ("date", "duration"):
            return from_seconds(encoded, self.kind)
        return encoded > 0.5 if self.kind == "boolean" else encoded

    def show(self, number: float, digits: int = 6) -> str:
        """An encoded value or a threshold as a person would write it."""
        if self.kind == "category":
            return str(self.decode(np.array([number]))[0])
        if self.whole_days:
            number -= number % SECONDS_PER_DAY
        if self.kind == "date":
            moment = self.decode(np.array([number]))[0]
            return str(np.datetime_as_string(moment, unit="auto")).replace("T", " ")
        if self.kind == "duration" and abs(number) < dt.timedelta.max.total_seconds():
            span = str(dt.timedelta(seconds=abs(number))).removesuffix(", 0:00:00")
            return "-" * (number < 0) + span
        return show_number(number, digits)

    def _accepts(self, kind: Kind) -> bool:
        return kind == self.kind or {kind, self.kind} == {"number", "boolean"}

    def _encode_labels(
        self, cells: Labelled, read: list[tuple[Kind, Value] | None]
    ) -> NDArray[np.float64]:
        if self.kind != "category":
            return cells.spread([self._measure(*item) if item else math.nan for item in read])
        code, other = self._codes.get, len(self.levels) if self.pooled else _UNSEEN
        return cells.spread([code(_as_level(*item), other) if item else math.nan for item in read])

    def _measure(self, kind: Kind, value: Value) -> float:
        if self._accepts(kind):
            return float(value)
        number = parse(value, self.kind) if kind == "category" else None
        if number is None:
            found = f"the text {value!r:.60}" if kind == "category" else _PLURAL[kind]
            raise ValueError(
                f"expected {_PLURAL[self.kind]}, but found {found}. "
                "Convert the column, with NaN or None for what is missing"
            )
        return number

    @cached_property
    def _codes(self) -> dict[Value, int]:
        # A file reader gives 7 or "7" depending on the other rows of the file, so both match.
        codes: dict[Value, int] = {}
        for code, level in enumerate(self.levels):
            twin = parse(level, "number") if isinstance(level, str) else str(level)
            if twin is not None:
                codes[twin] = code
        return codes | {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _holds_only_words(self) -> bool:
        words = all(isinstance(level, str) for level in self._codes)
        return bool(self.levels) and words and not self.pooled


def show_number(number: float, digits: int) -> str:
    """`number` to `digits` significant digits, but with all of a whole part that fits a float."""
    if 10.0 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:.1f}".removesuffix(".0")
    return f"{number:.{digits}g}"


def _common_kind(read: list[tuple[Kind, Value] | None]) -> Kind:
    kinds = {item[0] for item in read if item}
    if kinds <= {"number", "boolean"}:
        return "boolean" if kinds == {"boolean"} else "number"
    if kinds <= {"number", "boolean", "category"}:
        return kind_of_text({item[1] for item in read if item})
    # Dates or durations: anything else among them is refused when the cells are encoded.
    return "date" if "date" in kinds else "duration"


def _learn_levels(
    cells: Labelled, read: list[tuple[Kind, Value] | None], counted: NDArray[np.bool_] | None
) -> Column:
    if len(read) <= MANY_LEVELS and not cells.is_categorical:
        # Every label occurs and none can be pooled, so the rows need no counting.
        present = counts = [1] * len(read)
    else:
        present = _tally(cells.codes, len(read))
        counts = present if counted is None else _tally(cells.codes[counted], len(read))
    rows: dict[Value, int] = {}
    for item, is_present, count in zip(read, present, counts, strict=True):
        if item and is_present:
            level = _as_level(*item)
            rows[level] = rows.get(level, 0) + count
    fewest = MIN_ROWS if sum(map(bool, rows.values())) > MANY_LEVELS else 0
    kept = [level for level, count in rows.items() if count >= fewest]
    # Sorting makes the numbering independent of the rows' order and of the library.
    kept.sort(key=lambda level: (isinstance(level, str), level))
    column = Column("category", tuple(kept), pooled=len(kept) < len(rows))
    if column.level_count > MAX_LEVELS:
        raise ValueError(f"it has {column.level_count:,} levels; the limit is {MAX_LEVELS:,}")
    return column


def _tally(codes: NDArray[np.integer], n_labels: int) -> Any:
    return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=n_labels + 1)[1:].tolist()


def _as_level(kind: Kind, value: Value) -> Value:
    if kind in ("date", "duration"):
        return Column(kind).show(float(value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
