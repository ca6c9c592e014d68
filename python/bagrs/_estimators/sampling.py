"""From an ensemble's parameters to the arguments of its bags."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import bagrs
from bagrs._estimators.arrays import Codes
from bagrs._estimators.parameters import BLOCK_SCHEMES, count_of
from bagrs._estimators.targets import Targets, as_array, encode_labels

_MOST_DRAWS = 2**31 - 1


def row_sampling(parameters: Mapping[str, Any], targets: Targets, groups: Any) -> dict[str, Any]:
    """The keywords of `Bags` that say how rows are drawn."""
    n_rows = len(targets.values)
    scheme, replace = parameters["scheme"], bool(parameters["bootstrap"])
    max_samples, block_length = parameters["max_samples"], parameters["block_length"]
    n_draws = n_rows if max_samples is None else count_of(max_samples, n_rows)
    if n_draws > (_MOST_DRAWS if replace else n_rows):
        limit = f"the limit is {_MOST_DRAWS}" if replace else f"X has {n_rows} and bootstrap=False"
        raise ValueError(f"max_samples={max_samples!r} asks for {n_draws} rows, but {limit}")
    if scheme is None:
        scheme = "iid" if groups is None else "cluster"
    if scheme not in BLOCK_SCHEMES and block_length not in ("auto", None):
        raise ValueError(
            f"block_length={block_length!r} needs one of the schemes {BLOCK_SCHEMES}; "
            f"the scheme is {scheme!r}"
        )
    if groups is not None and scheme not in ("cluster", "stratified"):
        raise ValueError(f"groups serve the schemes 'cluster' and 'stratified', not {scheme!r}")

    if not replace and n_draws == n_rows and scheme != "balanced":
        if scheme != "iid":
            raise ValueError(
                f"scheme {scheme!r} has nothing to draw when bootstrap=False gives every member "
                "every row; set bootstrap=True, or max_samples below 1.0"
            )
        return {"scheme": None}
    sampling = {"scheme": scheme, "n_draws": n_draws, "replace": replace}
    if scheme in BLOCK_SCHEMES:
        automatic = block_length in ("auto", None)
        sampling["block_length"] = _block_length(scheme, targets) if automatic else block_length
    elif groups is not None:
        sampling["groups"] = read_groups(groups, n_rows)
    elif scheme == "cluster":
        raise ValueError("scheme 'cluster' needs each row's group: call fit(X, y, groups=...)")
    elif scheme in ("stratified", "balanced"):
        sampling["groups"] = _class_strata(scheme, targets)
    return sampling


def read_groups(groups: Any, n_rows: int) -> Codes:
    labels = as_array(groups, "groups")
    if labels.shape != (n_rows,):
        raise ValueError(
            f"groups must have one label for each of {n_rows} rows; got shape {labels.shape}"
        )
    return encode_labels(labels, "groups")[1]


def _class_strata(scheme: str, targets: Targets) -> Codes:
    if targets.classes is None:
        remedy = "; call fit(X, y, groups=...) with the strata" if scheme == "stratified" else ""
        raise ValueError(f"scheme {scheme!r} draws within classes, which a regressor lacks{remedy}")
    if targets.n_outputs == 1:
        return targets.values.ravel()
    return np.unique(targets.values, axis=0, return_inverse=True)[1].ravel().astype(np.uint32)


def _block_length(scheme: str, targets: Targets) -> float:
    """The longest of the outputs' automatic lengths. Classes count as commonest or not."""
    longest = 1.0
    for series in targets.values.T:
        if targets.classes is not None:
            series = (series == np.bincount(series).argmax()).astype(np.float64)
        lengths = bagrs.optimal_block_length(series)
        length = lengths.stationary if scheme == "stationary" else lengths.circular
        longest = max(longest, float(length))
    return float(min(longest if scheme == "stationary" else round(longest), len(targets.values)))


def why_no_row_is_left_out(scheme: str | None) -> str | None:
    if scheme is None:
        return "with bootstrap=False and no max_samples below 1.0, every member sees every row"
    if scheme == "bayesian":
        return "scheme 'bayesian' gives every row some weight in every member"
    return None
