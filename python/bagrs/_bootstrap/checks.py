"""Types and argument checks that the bootstrap helpers share."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.uint32]
Rows: TypeAlias = NDArray[np.intp]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value


def check_count(name: str, value: object, least: int) -> int:
    if (
        not isinstance(value, Integral)
        or isinstance(value, bool)
        or not least <= int(value) < 2**31
    ):
        raise ValueError(f"{name} must be an integer from {least} to {2**31 - 1}, got {value!r}")
    return int(value)


def check_number(name: str, value: object) -> float:
    if not isinstance(value, Real) or isinstance(value, bool):
        raise ValueError(f"{name} must be a number, got {value!r}")
    return float(value)


def check_confidence(value: object) -> float:
    level = check_number("confidence_level", value)
    if not 0 < level < 1:
        raise ValueError(f"confidence_level must be between 0 and 1, such as 0.95, got {value!r}")
    return level


def as_floats(name: str, values: Any) -> Floats:
    """`values` as an array of float64. Text, dates and complex numbers are refused."""
    array = np.asarray(values)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, got values of type {array.dtype}")
    if array.dtype.kind == "O":
        text = next((item for item in array.flat if isinstance(item, str | bytes)), None)
        if text is not None:
            raise ValueError(f"{name} must hold real numbers, got the text {text!r}")
    try:
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
