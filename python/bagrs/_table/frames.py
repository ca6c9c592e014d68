"""Data frames: polars, pyarrow and the others that narwhals knows, and pandas."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from bagrs._table.cells import Cells, Labelled, Measured, from_array
from bagrs._table.source import Source, Sparse, dense

if TYPE_CHECKING:
    from bagrs._core import _Matrix


def open_frame(X: Any) -> Source | None:
    """The source that reads `X`, or None if it is not a frame."""
    if nw.dependencies.is_pandas_dataframe(X):
        names, dtypes = _checked_names(X.columns.tolist()), set(X.dtypes.tolist())
        if dtypes and all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
            return Sparse(X.sparse.to_coo(), names)
        return _Pandas(X, names, dtypes)
    if type(X).__name__ == "RecordBatch":
        X = nw.dependencies.get_pyarrow().table(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"X is a lazy {type(X).__name__}: collect or compute it first")
    return _Narwhals(frame) if isinstance(frame, nw.DataFrame) else None


def _checked_names(names: list[Any]) -> list[str] | None:
    is_text = [isinstance(name, str) for name in names]
    if not any(is_text):
        return None
    if not all(is_text):
        raise TypeError(
            "Feature names are only supported if all input features have string names, but X has "
            f"a column named {names[is_text.index(False)]!r}. Use X.columns.astype(str)."
        )
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"column names must be unique, but X has {count} named {name!r}")
    return [str(name) for name in names]


class _Pandas(Source):
    """Read directly: narwhals has no `factorize`, nor a type for columns of mixed objects."""

    def __init__(self, frame: Any, names: list[str] | None, dtypes: set[Any]) -> None:
        super().__init__(frame.shape, names)
        self._frame, self._dtypes = frame, dtypes

    def numbers(self) -> "_Matrix | None":
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in self._dtypes):
            return dense(self._frame.to_numpy())
        return None

    def columns(self) -> Iterator[Cells]:
        return (_pandas_cells(series) for _, series in self._frame.items())


def _pandas_cells(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_array(series.to_numpy())
    if dtype.name == "category":
        return Labelled(series.array.codes, dtype.categories.tolist(), is_categorical=True)
    if hasattr(dtype, "pyarrow_dtype"):
        return _narwhals_cells(nw.from_native(series.array.__arrow_array__(), series_only=True))
    if getattr(dtype, "storage", None) == "pyarrow" and dtype.type is str:
        return _arrow_text(series.array.__arrow_array__())
    if dtype.kind in "biuf":
        kind: Any = "boolean" if dtype.kind == "b" else "number"
        return Measured(kind, series.to_numpy(dtype=np.float64, na_value=np.nan))
    if getattr(dtype, "tz", None) is not None:
        return from_array(series.dt.tz_convert(None).to_numpy())
    try:
        codes, labels = series.array.factorize()
    except TypeError:
        return from_array(series.to_numpy())
    return Labelled(codes, np.asarray(labels, dtype=object).tolist())


def _arrow_text(chunks: Any) -> Labelled:
    """One pass of hashing, in which a null is a label like any other."""
    encoded = chunks.dictionary_encode(null_encoding="encode").combine_chunks()
    labels = encoded.dictionary.to_numpy(zero_copy_only=False).tolist()
    return Labelled(encoded.indices.to_numpy(), labels)


class _Narwhals(Source):
    def __init__(self, frame: "nw.DataFrame[Any]") -> None:
        super().__init__(frame.shape, _checked_names(frame.columns))
        self._frame = frame

    def numbers(self) -> "_Matrix | None":
        if all(dtype in (nw.Float32, nw.Float64) for dtype in self._frame.schema.dtypes()):
            return dense(self._frame.to_numpy())
        return None

    def columns(self) -> Iterator[Cells]:
        return map(_narwhals_cells, self._frame.iter_columns())


def _narwhals_cells(series: "nw.Series[Any]") -> Cells:
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        return _factorize(_without_dictionary(series))._replace(is_categorical=True)
    if dtype == nw.String:
        text = series.cast(nw.String)
        is_arrow = text.implementation.is_pyarrow()
        return _arrow_text(text.to_native()) if is_arrow else _factorize(text)
    if dtype == nw.Boolean:
        return Measured("boolean", series.cast(nw.Float64).to_numpy())
    if dtype == nw.Decimal:
        # By way of text, since the libraries' direct casts round differently.
        series = series.cast(nw.String).cast(nw.Float64)
    elif dtype in (nw.Int128, nw.UInt128):
        series = series.cast(nw.Float64)
    elif dtype.is_nested():
        raise TypeError(f"its cells are of type {dtype}; give each part a column of its own")
    return from_array(series.to_numpy())


def _without_dictionary(series: "nw.Series[Any]") -> "nw.Series[Any]":
    if series.implementation.is_pyarrow():
        native = series.to_native()  # whose levels need not be text
        plain: nw.Series[Any] = nw.from_native(
            native.cast(native.type.value_type), series_only=True
        )
        return plain
    return series.cast(nw.String)


def _factorize(series: "nw.Series[Any]") -> Labelled:
    labels = series.unique().drop_nulls().to_list()
    if not labels:
        return Labelled(np.full(len(series), -1), labels)
    if series.implementation.is_polars():
        # An enum is stored as these very codes, and casting is quicker than replacing.
        enum = series.to_native().cast(nw.dependencies.get_polars().Enum(labels))
        return Labelled(enum.to_physical().cast(int).fill_null(-1).to_numpy(), labels)
    codes = series.replace_strict(labels, range(len(labels)), return_dtype=nw.Int32)
    return Labelled(codes.fill_null(-1).to_numpy(), labels)
