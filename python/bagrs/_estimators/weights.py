"""Row weights, from `sample_weight` and `class_weight`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bagrs._estimators.arrays import Array, Floats
from bagrs._estimators.targets import Targets, as_array, as_floats


def read_sample_weight(sample_weight: Any, n_rows: int) -> Floats | None:
    """Checked weights in memory of their own, or None if all rows weigh the same."""
    if sample_weight is None:
        return None
    weights = as_floats(as_array(sample_weight, "sample_weight"), "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have one number for each of {n_rows} rows; "
            f"got shape {weights.shape}"
        )
    return _checked(weights, "sample_weight")


def _checked(weights: Floats, name: str) -> Floats | None:
    least, most = weights.min(), weights.max()
    if not (least >= 0 and most < np.inf):
        raise ValueError(
            f"{name} must be finite and not negative; got {most if least >= 0 else least}"
        )
    if most == 0:
        raise ValueError(f"{name} makes every weight zero; at least one must be positive")
    if least == most:
        return None
    if most > np.finfo(np.float64).max / len(weights):
        raise ValueError(f"{name} reaches {most}, too large to add up; scale it down")
    return weights


def with_class_weight(
    class_weight: Any, targets: Targets, weights: Floats | None, balance_weights: bool
) -> Floats | None:
    """Multiply `weights` by the weight of each row's class, in every output.

    "balanced" evens out the classes' total weights if `balance_weights`, else their row counts.
    """
    if class_weight is None or targets.classes is None:
        return weights
    per_output = class_weight
    if isinstance(class_weight, str):
        per_output = [class_weight] * targets.n_outputs
    elif isinstance(class_weight, Mapping):
        per_output = [class_weight]
    if len(per_output) != targets.n_outputs:
        raise ValueError(
            f"class_weight must have a dict for each of {targets.n_outputs} outputs; "
            f"got {class_weight!r}"
        )
    product = np.ones(len(targets.values)) if weights is None else weights.copy()
    for rule, labels, codes in zip(per_output, targets.classes, targets.values.T, strict=True):
        if isinstance(rule, Mapping):
            factors = _stated_factors(rule, labels)
        elif rule in ("balanced", "balanced_subsample"):
            totals = np.bincount(codes, weights if balance_weights else None, len(labels))
            present = totals > 0
            factors = np.zeros(len(labels))
            factors[present] = totals[present].mean() / totals[present]
        else:
            raise ValueError(f"a list as class_weight must hold dicts; got {rule!r}")
        product *= factors[codes]
    return _checked(product, "class_weight")


def _stated_factors(stated: Mapping[Any, float], labels: Array) -> Floats:
    known = labels.tolist()
    strangers = [label for label in stated if label not in known]
    # A fold may lack a class, so a stranger is a slip only when some class has no weight.
    if strangers and any(label not in stated for label in known):
        raise ValueError(f"class_weight names {strangers[0]!r}, which is not among {known}")
    return as_floats([stated.get(label, 1.0) for label in known], "class_weight")
