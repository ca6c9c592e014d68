"""Array types, and what the estimators do to encoded matrices."""

import zlib
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bagrs._core import fingerprint

if TYPE_CHECKING:
    from bagrs._core import _Matrix

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.uint32]


def row_count(matrix: "_Matrix") -> int:
    return len(matrix[2]) - 1 if isinstance(matrix, tuple) else len(matrix)


def take_rows(matrix: "_Matrix", rows: Array) -> "_Matrix":
    return _from_csr(_to_csr(matrix)[rows]) if isinstance(matrix, tuple) else matrix[rows]


def spread_columns(matrix: "_Matrix", positions: Codes, n_columns: int) -> "_Matrix":
    """A matrix of `n_columns` with these columns at `positions`, and anything elsewhere."""
    sources = np.zeros(n_columns, np.intp)
    sources[positions] = np.arange(len(positions))
    if not isinstance(matrix, tuple):
        dense: Array = matrix.take(sources, axis=1)
        return dense
    kept = np.unique(positions)
    data, indices, indptr, _ = _from_csr(_to_csr(matrix)[:, sources[kept]].sorted_indices())
    return data, kept[indices], indptr, n_columns


def _to_csr(matrix: tuple[Any, ...]) -> Any:
    return sparse.csr_array(matrix[:3], shape=(row_count(matrix), matrix[3]))


def _from_csr(csr: Any) -> tuple[Any, Any, Any, int]:
    return csr.data, csr.indices.astype(np.uint32), csr.indptr.astype(np.uint64), csr.shape[1]


def checksum(*parts: object) -> int:
    """A checksum of arrays and plain values. Numbers count by value, whatever their layout."""
    total = 0
    for part in parts:
        if not isinstance(part, np.ndarray):
            total = zlib.crc32(repr(part).encode(), total)
            continue
        total = zlib.crc32(repr(part.shape).encode(), total)
        if part.dtype.kind not in "biuf":
            total = zlib.crc32(repr(part.tolist()).encode(), total)
        elif part.size:
            cells = part if part.dtype == np.float32 else part.astype(np.float64, copy=False)
            cells = np.require(cells.reshape(len(cells), -1), requirements=["C", "A"])
            total = zlib.crc32(repr(fingerprint(cells, 1)).encode(), total)
    return total
