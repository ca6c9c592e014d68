"""A column's cells in one of two forms, whichever library they came from."""

import datetime as dt
import math
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypeAlias
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

Kind: TypeAlias = Literal["number", "boolean", "date", "duration", "category"]
Value: TypeAlias = str | int | float

SECONDS_PER_DAY = 86_400

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_MISSING_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Measured(NamedTuple):
    """Cells on a scale, NaN where missing. Dates and durations are in seconds."""

    kind: Kind
    values: NDArray[Any]


class Labelled(NamedTuple):
    """Cells as positions in a list of Python objects, -1 where missing.

    Work in Python is then done once per distinct value, not once per row. Only if
    `is_categorical` may a label that is not a missing value belong to no row.
    """

    codes: NDArray[np.integer]
    labels: Sequence[Any]
    is_categorical: bool = False

    def spread(self, per_label: Sequence[float]) -> NDArray[np.float64]:
        """Give each row the number of its label."""
        return np.array([*per_label, math.nan], dtype=np.float64).take(self.codes)


Cells: TypeAlias = Measured | Labelled


def from_array(values: NDArray[Any]) -> Cells:
    """The cells of a one-dimensional array."""
    if isinstance(values, np.ma.MaskedArray):
        return _hide(from_array(values.data), np.ma.getmaskarray(values))
    kind = values.dtype.kind
    if kind in "biuf":
        return Measured("boolean" if kind == "b" else "number", values)
    if kind in "Mm":
        return Measured("date" if kind == "M" else "duration", _seconds(values))
    if kind == "c":
        raise ValueError("Complex data not supported")
    objects = values.tolist()
    try:
        position = {label: code for code, label in enumerate(dict.fromkeys(objects))}
    except TypeError:
        # Something is unhashable, and `read_label` will say what.
        return Labelled(np.arange(len(objects)), objects)
    codes = np.fromiter(map(position.__getitem__, objects), np.intp, len(objects))
    return Labelled(codes, list(position))


def _hide(cells: Cells, mask: NDArray[np.bool_]) -> Cells:
    if isinstance(cells, Measured):
        return cells._replace(values=np.where(mask, np.nan, cells.values))
    shown = np.zeros(len(cells.labels), dtype=bool)
    shown[cells.codes[~mask]] = True
    labels = [label if keep else None for label, keep in zip(cells.labels, shown, strict=True)]
    return Labelled(np.where(mask, -1, cells.codes), labels)


def _seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Seconds, with the same bits for the same moment whatever the unit."""
    unit, step = np.datetime_data(times.dtype)
    if unit not in _TICKS_PER_SECOND or step != 1:
        unit = "ns" if unit in ("ms", "us", "ns", "ps", "fs", "as") else "s"
        times = times.astype(f"{times.dtype.kind}8[{unit}]")
    whole, rest = np.divmod(times.astype(np.int64), _TICKS_PER_SECOND[unit])
    return np.where(np.isnat(times), np.nan, whole + rest / _TICKS_PER_SECOND[unit])


def from_seconds(seconds: NDArray[Any], kind: Kind) -> NDArray[Any]:
    """Dates or durations to the microsecond, NaT where `seconds` is NaN."""
    ticks = np.round(np.asarray(seconds, dtype=np.float64) * 1e6)
    return ticks.astype("M8[us]" if kind == "date" else "m8[us]")


def as_labelled(cells: Cells) -> Labelled:
    """The same cells by distinct value."""
    if isinstance(cells, Labelled):
        return cells
    distinct, codes = np.unique(cells.values, return_inverse=True)
    if cells.kind in ("date", "duration"):
        return Labelled(codes, list(from_seconds(distinct, cells.kind)))
    return Labelled(codes, distinct.tolist())


def read_label(label: Any) -> tuple[Kind, Value] | None:
    """What one Python object is, and its plain value; None if it is missing."""
    if isinstance(label, str):
        # Text that looks the same is the same, however it is spaced or its accents are stored.
        text = unicodedata.normalize("NFC", " ".join(label.split()))
        return ("category", text) if text else None
    if type(label).__name__ in _MISSING_TYPES:
        return None
    if isinstance(label, bool | np.bool_):
        return "boolean", bool(label)
    if isinstance(label, np.datetime64 | np.timedelta64):
        seconds = float(_seconds(np.array([label]))[0])
        kind: Kind = "date" if isinstance(label, np.datetime64) else "duration"
        return None if math.isnan(seconds) else (kind, seconds)
    if isinstance(label, Integral):
        return "number", int(label)
    if isinstance(label, Real | Decimal):
        number = float(label)
        if math.isinf(number):
            raise ValueError("it contains infinity; use NaN for a missing value")
        return None if math.isnan(number) else ("number", number)
    return _read_rarer_label(label)


def _read_rarer_label(label: Any) -> tuple[Kind, Value] | None:
    if hasattr(label, "to_timestamp"):  # a pandas Period
        label = label.to_timestamp()
    if isinstance(label, dt.date | dt.timedelta) and hasattr(label, "asm8"):
        return read_label(label.asm8)  # pandas' subclasses carry nanoseconds
    if isinstance(label, dt.date):
        moment = label if isinstance(label, dt.datetime) else dt.datetime.combine(label, dt.time())
        return "date", _span(moment.replace(tzinfo=moment.tzinfo or dt.UTC) - _EPOCH)
    if isinstance(label, dt.timedelta):
        return "duration", _span(label)
    if isinstance(label, dt.time):
        return "duration", _span(dt.datetime.combine(_EPOCH, label, dt.UTC) - _EPOCH)
    if isinstance(label, bytes):
        return read_label(label.decode(errors="backslashreplace"))
    if isinstance(label, UUID) or type(label).__name__ == "Interval":
        return "category", str(label)
    if isinstance(label, complex | np.complexfloating):
        raise ValueError("Complex data not supported")
    raise TypeError(
        "each cell of the argument must be a string, a number, a date or missing, "
        f"not {type(label).__name__}: {label!r:.60}"
    )


def _span(span: dt.timedelta) -> float:
    # Summed as in `_seconds`, so that objects and arrays agree to the bit.
    return span.days * SECONDS_PER_DAY + span.seconds + span.microseconds / 10**6
