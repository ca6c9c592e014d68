"""Arrays in a model file: a small JSON object each, with the bytes in an attachment."""

import re
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Little-endian numbers, booleans, text of fixed width and times: none can hold a pointer.
_PLAIN_DTYPE = re.compile(r"[<|]([biu][1248]|f[248]|[SU][1-9]\d*|[mM]8(\[\w+\])?)")


class ArrayWriter:
    """Collects the attachments, which are numbered from 1: the description comes first."""

    def __init__(self) -> None:
        self.attachments: list[bytes] = []

    def add(self, array: NDArray[Any] | None) -> dict[str, Any] | None:
        if array is None:
            return None
        if array.dtype.kind in "OT":
            items = [_plain_item(item) for item in array.ravel().tolist()]
            return {"dtype": "object", "shape": array.shape, "items": items}
        dtype = array.dtype.newbyteorder("<")
        if not _PLAIN_DTYPE.fullmatch(dtype.str):
            raise TypeError(f"a model file cannot hold values of dtype {dtype}; use pickle")
        self.attachments.append(array.astype(dtype, copy=False).tobytes())
        return {"dtype": dtype.str, "shape": array.shape, "attachment": len(self.attachments)}


def _plain_item(item: Any) -> str | int | float:
    item = item.item() if isinstance(item, np.generic) else item
    if type(item) not in (str, int, float, bool):
        raise TypeError(
            f"a model file holds labels that are text or numbers, not {type(item).__name__} such "
            f"as {item!r:.60}; convert them, or use pickle"
        )
    plain: str | int | float = item
    return plain


class ArrayReader:
    """Each attachment serves once, so a file cannot ask for more memory than it accounts for."""

    def __init__(self, attachments: list[bytes]) -> None:
        self._unused = dict(enumerate(attachments, 1))

    def take(self, entry: dict[str, Any]) -> NDArray[Any]:
        if entry["dtype"] == "object":
            return np.fromiter(map(_plain_item, entry["items"]), object).reshape(entry["shape"])
        if not _PLAIN_DTYPE.fullmatch(entry["dtype"]):
            raise ValueError(f"an array has the dtype {entry['dtype']!r:.60}")
        array = np.frombuffer(self._unused.pop(entry["attachment"]), entry["dtype"])
        if array.dtype.kind == "U" and array.view("<u4").max(initial=0) > sys.maxunicode:
            raise ValueError("an array of text is not Unicode")
        return array.astype(array.dtype.newbyteorder("=")).reshape(entry["shape"])

    def take_exactly(self, entry: dict[str, Any], dtype: Any, *shape: int) -> NDArray[Any]:
        array = self.take(entry)
        if array.dtype != dtype or array.shape != shape:
            raise ValueError(
                f"an array of {array.dtype} and shape {array.shape} stands for one of "
                f"{np.dtype(dtype)} and shape {shape}"
            )
        return array

    def take_optional(self, entry: Any, dtype: Any, *shape: int) -> NDArray[Any] | None:
        return None if entry is None else self.take_exactly(entry, dtype, *shape)
