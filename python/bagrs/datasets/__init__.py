"""Example data that ships with the package."""

import gzip
from importlib.resources import files
from typing import Any

import numpy as np

__all__ = ["load_spambase"]


def load_spambase(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load Spambase: 4,601 e-mails, each with 57 numbers and the label "Ham" or "Spam".

    The rows are sorted by class, so shuffle them before splitting. The data is by Hopkins, Reeber,
    Forman and Suermondt (UCI Machine Learning Repository, doi:10.24432/C53G6X), under CC BY 4.0.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return ``(data, target)`` alone.
    as_frame : bool, default=False
        Give the data as a pandas frame and the target as a series. Needs pandas.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        ``data``, ``target``, ``feature_names``, ``target_names``, ``DESCR`` and ``frame`` (data
        and target together, or None without `as_frame`).

    Examples
    --------
    >>> from bagrs.datasets import load_spambase
    >>> X, y = load_spambase(return_X_y=True)
    >>> X.shape, int((y == "Spam").sum())
    ((4601, 57), 1813)
    """
    folder = files(__name__)
    header, *rows = gzip.decompress((folder / "spambase.csv.gz").read_bytes()).decode().splitlines()
    names = header.split(",")[:-1]
    data: Any = np.loadtxt(rows, delimiter=",", usecols=range(len(names)))
    target: Any = np.array([row.rpartition(",")[2] for row in rows])
    frame = None
    if as_frame:
        import pandas as pd

        data, target = pd.DataFrame(data, columns=names), pd.Series(target, name="target")
        frame = data.assign(target=target)
    if return_X_y:
        return data, target

    from sklearn.utils import Bunch

    return Bunch(
        data=data,
        target=target,
        frame=frame,
        feature_names=names,
        target_names=np.array(["Ham", "Spam"]),
        DESCR=(folder / "spambase.md").read_text(encoding="utf-8"),
    )
