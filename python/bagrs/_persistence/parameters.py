"""An estimator's class and parameters as JSON. Only the classes listed here can be loaded."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sklearn.tree

from bagrs import _estimators
from bagrs._persistence.arrays import ArrayReader, ArrayWriter

MODELS = {name: getattr(_estimators, name) for name in _estimators.__all__}
# The trees that `Bagging*` takes as a pattern for the engine's own.
PATTERNS = {name: kind for name, kind in MODELS.items() if name.startswith("DecisionTree")} | {
    f"sklearn.{shape}Tree{task}": getattr(sklearn.tree, f"{shape}Tree{task}")
    for shape in ("Decision", "Extra")
    for task in ("Classifier", "Regressor")
}


def describe_estimator(
    estimator: Any, known: dict[str, type], seed: int | None, arrays: ArrayWriter
) -> dict[str, Any]:
    """A random generator is stored as the `seed` that it gave, and a metric function as True."""
    name = next((name for name, kind in known.items() if type(estimator) is kind), None)
    if name is None:
        raise TypeError(
            f"a model file holds only bagrs's classes; use pickle for {type(estimator).__name__}"
        )
    given = estimator.get_params(deep=False)
    if isinstance(given["random_state"], np.random.Generator | np.random.RandomState):
        given["random_state"] = seed
    if callable(given.get("oob_score")):
        given["oob_score"] = True
    parameters = {key: _describe(value, arrays) for key, value in given.items()}
    return {"class": name, "parameters": parameters}


def rebuild_estimator(entry: dict[str, Any], known: dict[str, type], arrays: ArrayReader) -> Any:
    if entry["class"] not in known:
        raise ValueError(f"it names the unknown class {entry['class']!r:.60}")
    parameters = {key: _rebuild(value, arrays) for key, value in entry["parameters"].items()}
    return known[entry["class"]](**parameters)


def _describe(value: Any, arrays: ArrayWriter) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        return {"array": arrays.add(value)}
    if hasattr(value, "get_params"):
        return {"estimator": describe_estimator(value, PATTERNS, None, arrays)}
    if isinstance(value, Mapping):
        return {"pairs": [_describe(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        items = [_describe(item, arrays) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    raise TypeError(f"a model file cannot hold the parameter value {value!r:.60}; use pickle")


def _rebuild(entry: Any, arrays: ArrayReader) -> Any:
    match entry:
        case list():
            return [_rebuild(item, arrays) for item in entry]
        case {"tuple": items}:
            return tuple(_rebuild(items, arrays))
        case {"pairs": pairs}:
            return dict(_rebuild(pairs, arrays))
        case {"array": array}:
            return arrays.take(array)
        case {"estimator": estimator}:
            return rebuild_estimator(estimator, PATTERNS, arrays)
        case dict():
            raise ValueError(f"a parameter has the unknown form {entry!r:.60}")
    return entry
