"""Targets: labels to class numbers on the way in, and predictions to labels on the way out."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bagrs._estimators.arrays import Array, Codes, Floats

# A sample this large nearly always holds every class, which spares sorting the rows.
_LABELS_SAMPLED = 1024


class Targets(NamedTuple):
    """Rows by outputs, as class numbers or finite numbers, with the labels of each output."""

    values: Array
    classes: list[Array] | None

    @property
    def n_outputs(self) -> int:
        return int(self.values.shape[1])

    @property
    def class_counts(self) -> list[int] | None:
        return count_classes(self.classes)


def count_classes(classes: list[Array] | None) -> list[int] | None:
    return None if classes is None else [len(labels) for labels in classes]


def as_array(values: Any, name: str) -> Array:
    """Labels or numbers as an array, without letting numpy hide a missing one."""
    if sparse.issparse(values):
        raise ValueError(f"{name} must be dense; call .toarray() on the sparse matrix")
    if np.ma.is_masked(values):
        raise ValueError(f"Input {name} contains a masked or missing value")
    array = np.asarray(values)
    if array.dtype.kind == "U" and isinstance(values, (list, tuple)):
        # numpy spells a NaN among text as "nan".
        _check_present(dict.fromkeys(np.asarray(values, dtype=object).ravel().tolist()), name)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}")
    return array


def as_floats(values: Any, name: str) -> Floats:
    """A C-ordered copy in doubles."""
    try:
        return np.array(values, np.float64, order="C")
    except (OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


def read_targets(y: Any, n_rows: int, classify: bool) -> Targets:
    """Check and encode y. The result shares no memory with it."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    table = as_array(y, "y")
    if table.ndim not in (1, 2) or 0 in table.shape[1:]:
        raise ValueError(f"y must have one value or one row per row of X; got shape {table.shape}")
    if len(table) != n_rows:
        raise ValueError(
            f"inconsistent numbers of samples: X has {n_rows} rows and y has {len(table)}"
        )
    table = table.reshape(n_rows, -1)
    if not classify:
        return Targets(_as_numbers(table), None)
    codes = np.empty(table.shape, np.uint32)
    classes = []
    for output, column in enumerate(table.T):
        labels, codes[:, output] = encode_labels(column, "y")
        if labels.dtype.kind == "f" and (fractional := labels[labels % 1 != 0]).size:
            raise ValueError(
                f"Unknown label type: continuous. y holds {fractional[0]}, which is no class; "
                "use a regressor to predict numbers"
            )
        classes.append(labels)
    return Targets(codes, classes)


def encode_labels(column: Array, name: str) -> tuple[Array, Codes]:
    """The sorted distinct labels, and the position of each row's label among them."""
    if column.dtype.kind in "OT":
        return _encode_objects(column.tolist(), name)
    if column.dtype.kind in "fmM":
        _check_finite(column, name)
    step = max(1, len(column) // _LABELS_SAMPLED)
    labels = np.unique(column[::step])
    codes = labels.searchsorted(column)
    if step > 1 and (missed := labels.take(codes, mode="clip") != column).any():
        labels = np.union1d(labels, column[missed])
        codes = labels.searchsorted(column)
    return labels, codes.astype(np.uint32)


def _encode_objects(items: list[Any], name: str) -> tuple[Array, Codes]:
    try:
        distinct = dict.fromkeys(items)
        _check_present(distinct, name)
        ordered = sorted(distinct)
    except TypeError as error:
        kinds = sorted({type(item).__name__ for item in items})
        raise ValueError(
            f"Unknown label type: {name} holds {' and '.join(kinds)}, which cannot be sorted"
        ) from error
    numbers = {label: number for number, label in enumerate(ordered)}
    codes = np.fromiter(map(numbers.__getitem__, items), np.uint32, len(items))
    if all(isinstance(label, (int, float, np.number, np.bool_)) for label in ordered):
        return np.array(ordered), codes
    return np.fromiter(ordered, object, len(ordered)), codes


def _check_present(labels: dict[Any, None], name: str) -> None:
    for label in labels:
        # NaN and NaT differ from themselves; pandas' NA answers neither True nor False.
        same = label == label
        if label is None or not (same is True or same is np.True_):
            raise ValueError(f"Input {name} contains NaN or another missing value: {label!r}")


def _check_finite(values: Array, name: str) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        place = np.unravel_index(finite.argmin(), values.shape)
        kind = "NaN" if np.isnan(values[place]) else "infinity"
        raise ValueError(f"Input {name} contains {kind}. The first is in row {place[0]}")


def _as_numbers(table: Array) -> Floats:
    if table.dtype.kind in "mM":
        raise ValueError(f"y must hold numbers; convert its {table.dtype} values to a unit of time")
    numbers = as_floats(table, "y of a regressor")
    _check_finite(numbers, "y")
    return numbers


def renumber(targets: Targets, classes: list[Array]) -> Targets:
    """The same targets, numbered by the classes of an earlier fit."""
    assert targets.classes is not None
    codes = np.empty_like(targets.values)
    for output, (found, known) in enumerate(zip(targets.classes, classes, strict=True)):
        numbers = {label: number for number, label in enumerate(known.tolist())}
        if new := [label for label in found.tolist() if label not in numbers]:
            raise ValueError(f"a warm start cannot add a class; y holds the new label {new[0]!r}")
        lookup = np.array([numbers[label] for label in found.tolist()])
        codes[:, output] = lookup[targets.values[:, output]]
    return Targets(codes, classes)


def split_outputs(values: Floats, classes: list[Array]) -> list[Floats]:
    """The class shares of each output, from the engine's rows-by-width predictions."""
    return np.split(values, np.cumsum([len(labels) for labels in classes[:-1]], dtype=int), axis=1)


def winners(values: Floats, classes: list[Array]) -> Array:
    """Rows by outputs: the number of the likeliest class. A tie goes to the first."""
    return np.column_stack([shares.argmax(axis=1) for shares in split_outputs(values, classes)])


def as_labels(codes: Array, classes: list[Array] | None) -> Array:
    """Rows-by-outputs targets in the form in which y was given."""
    if classes is not None:
        codes = np.column_stack([labels[codes[:, k]] for k, labels in enumerate(classes)])
    return codes[:, 0] if codes.shape[1] == 1 else codes


def as_predictions(values: Floats, classes: list[Array] | None) -> Array:
    """What `predict` returns for the engine's rows-by-width predictions."""
    if classes is None:
        return as_labels(values, None)
    if len(classes) == 1:
        labels: Array = classes[0][values.argmax(1)]
        return labels
    return as_labels(winners(values, classes), classes)


def as_probabilities(values: Floats, classes: list[Array]) -> Floats | list[Floats]:
    """What `predict_proba` returns for the engine's rows-by-width predictions."""
    return values if len(classes) == 1 else split_outputs(values, classes)


def row_losses(values: Floats, targets: Targets, power: int = 2) -> Floats:
    """Each row's error, or its miss to the given power, averaged over outputs."""
    if targets.classes is None:
        losses = np.abs(values - targets.values) ** power
    else:
        losses = winners(values, targets.classes) != targets.values
    return np.asarray(losses.mean(axis=1))


def mean_and_error(losses: Floats, weights: Floats | None) -> tuple[float, float]:
    """The weighted mean of independent losses, and its standard error."""
    shares = np.full(len(losses), 1 / len(losses)) if weights is None else weights / weights.sum()
    mean = (shares * losses).sum()
    return float(mean), float(np.sqrt(np.square(shares * (losses - mean)).sum()))
