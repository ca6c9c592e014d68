"""`bagrs.dask.fit`."""

from typing import Any, TypeVar

import dask

from bagrs._estimators.fitting import Ensemble
from bagrs._estimators.parameters import is_integer
from bagrs.dask._cluster import Cluster
from bagrs.dask._partitioned import fit_partitions
from bagrs.dask._whole import RemoteGrower

_Estimator = TypeVar("_Estimator", bound=Ensemble)


def fit(
    estimator: _Estimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    client: Any = None,
    trees_per_batch: int = 10,
    max_oob_rows: int = 10_000_000,
) -> _Estimator:
    """Fit an ensemble of trees on a Dask cluster.

    The model depends neither on the number of workers nor on any that die. If the fit fails or is
    interrupted, the estimator stays as it was.

    Parameters
    ----------
    estimator : a bagrs forest, or a bag of trees
    X : array, frame or sparse matrix; or Dask array or frame
        With data in memory, the workers share out the trees, and the model has the same bits as
        after `estimator.fit`. With a Dask collection, each batch of trees grows on its own sample
        of `estimator.max_samples` rows from all partitions.
    y, sample_weight : array-like, or Dask array, series or frame
        Matched to the rows of X by position.
    groups : array-like, optional
        As in `estimator.fit`, for data in memory only.
    client : distributed.Client, optional
        The default is the current client.
    trees_per_batch : int
        With a Dask collection, the trees that share a sample. Fewer make a model that has seen more
        rows, at the cost of more passes over the data.
    max_oob_rows : int
        With a Dask collection, the most rows in `oob_`, which holds a prediction for each. Of a
        longer table, a random sample of this size is scored.

    Returns
    -------
    estimator
        The same object, fitted. It no longer needs Dask.
    """
    if not isinstance(estimator, Ensemble):
        raise TypeError(f"estimator must be a bagrs forest or bag, got {type(estimator).__name__}")
    for name, count in (("trees_per_batch", trees_per_batch), ("max_oob_rows", max_oob_rows)):
        if not is_integer(count) or count < 1:
            raise ValueError(f"{name} must be a positive integer, got {count!r}")
    cluster = Cluster(client)
    if not dask.is_dask_collection(X):
        plan = estimator._prepare(X, y, sample_weight, groups)
        return estimator._run(plan, RemoteGrower(cluster, plan, estimator.n_jobs))
    if groups is not None:
        raise ValueError("groups needs all rows in memory, not a Dask array or frame")
    fit_partitions(estimator, (X, y, sample_weight), cluster, trees_per_batch, max_oob_rows)
    return estimator
