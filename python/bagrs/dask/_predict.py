"""`bagrs.dask.predict`."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd

from bagrs._estimators.arrays import Array
from bagrs._estimators.base import Model
from bagrs._estimators.targets import as_predictions
from bagrs.dask._partitions import by_rows


def predict(model: Model, X: Any, method: str = "predict") -> Any:
    """Predict a Dask array or frame partition by partition, lazily.

    Parameters
    ----------
    model : a fitted bagrs estimator
        It need not have been fitted on Dask.
    X : Dask array or frame
    method : {"predict", "predict_proba", "predict_log_proba"}

    Returns
    -------
    Dask array, series or frame
        An array for an array. For a frame, a series or frame with its index; the columns of
        probabilities are the classes.
    """
    if not isinstance(model, Model):
        raise TypeError(f"model must be a bagrs estimator, got {type(model).__name__}")
    if not dask.is_dask_collection(X):
        raise TypeError(
            f"X must be a Dask array or frame; call model.predict on {type(X).__name__}"
        )
    model._check_fitted()
    empty, X = _no_predictions(model, method), by_rows(X)
    if X.shape[1] != model.n_features_in_:
        raise ValueError(f"X has {X.shape[1]} features, but the model has {model.n_features_in_}")
    # A copy, so that refitting the model does not change a result that is yet to be computed.
    fitted = model._draft()
    fitted.__dict__.update(model.__getstate__())
    if getattr(fitted, "n_jobs", 1) is None:
        fitted.n_jobs = 1  # Dask runs a partition on each of its threads
    if "_oob" in vars(fitted):
        fitted._oob = "they were not sent to the workers"
    shared = dask.delayed(fitted, traverse=False)
    if isinstance(X, da.Array):
        layout: dict[str, Any] = {"drop_axis": 1}
        if empty.ndim == 2:
            layout = {"chunks": (X.chunks[0], empty.shape[1:])}
        return X.map_blocks(predict_block, shared, method, dtype=empty.dtype, meta=empty, **layout)
    meta = _with_index(empty, X._meta.index, model, method)
    return X.map_partitions(predict_partition, shared, method, meta=meta)


def predict_block(X: Any, model: Model, method: str) -> Array:
    values: Array = getattr(model, method)(X) if X.shape[0] else _no_predictions(model, method)
    return values


def predict_partition(X: Any, model: Model, method: str) -> Any:
    return _with_index(predict_block(X, model, method), X.index, model, method)


def _no_predictions(model: Model, method: str) -> Array:
    """What `method` would return for no rows."""
    classes = model._classes
    width = model.n_outputs_ if classes is None else sum(map(len, classes))
    if method == "predict":
        return as_predictions(np.empty((0, width)), classes)
    if method not in ("predict_proba", "predict_log_proba"):
        raise ValueError(
            f"method must be 'predict', 'predict_proba' or 'predict_log_proba', got {method!r}"
        )
    if classes is None or len(classes) > 1:
        raise ValueError(f"method {method!r} needs a classifier with one output")
    return np.empty((0, width))


def _with_index(values: Array, index: Any, model: Model, method: str) -> Any:
    # Stated, or pandas would infer one type for text and another for an empty partition.
    dtype = object if values.dtype.kind in "OUT" else values.dtype
    if values.ndim == 1:
        return pd.Series(values, index, dtype, name="prediction")
    return pd.DataFrame(values, index, None if method == "predict" else model.classes_, dtype)
