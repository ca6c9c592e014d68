"""Fitting and predicting on a Dask cluster. Needs the extra `dask`."""

try:
    from bagrs.dask._fit import fit
    from bagrs.dask._predict import predict
except ModuleNotFoundError as error:
    raise ImportError("bagrs.dask needs Dask: install bagrs with the extra 'dask'") from error

__all__ = ["fit", "predict"]
