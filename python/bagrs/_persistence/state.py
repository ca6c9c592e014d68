"""What a model file says of a model beside its trees.

Every field is named here and in docs/format.md, and version 1 must open forever. When an
estimator's private attributes change, this module translates; the fields stay.
"""

import json
from typing import Any

import numpy as np

from bagrs._core import Bags, Forest, __version__, forest_shape
from bagrs._estimators.base import Classifier
from bagrs._estimators.oob import OutOfBagReport
from bagrs._estimators.targets import count_classes
from bagrs._estimators.tree import DecisionTree
from bagrs._persistence.arrays import ArrayReader, ArrayWriter
from bagrs._persistence.parameters import MODELS, describe_estimator, rebuild_estimator
from bagrs._table import Schema

Entry = dict[str, Any]

_GROWTH_FIELDS = (
    "criterion",
    "random_thresholds",
    "columns_per_split",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
    "monotonic",
)
_BAG_FIELDS = (
    "scheme",
    "n_draws",
    "replace",
    "block_length",
    "columns_per_member",
    "replace_columns",
)
_LEAF_TARGET_DTYPES = {"values": np.float64, "bounds": np.uint32, "entries": np.uint32}
_LEFT_OUT = "the model was saved with oob=False"


def describe(model: Any, oob: bool) -> list[bytes]:
    """The attachments of a file: a description in JSON, then the arrays that it refers to."""
    arrays = ArrayWriter()
    entry = describe_estimator(model, MODELS, getattr(model, "_seed", None), arrays) | {
        "written_by": __version__,
        "table": model._schema.to_state(),
        "classes": model._classes and [arrays.add(labels) for labels in model._classes],
        "hard_voting": model._hard,
        "growth": {name: model._options[name] for name in _GROWTH_FIELDS},
    }
    if isinstance(model, DecisionTree):
        entry["member_columns"] = arrays.add(model._member_columns)
    else:
        entry |= _describe_ensemble(model, oob, arrays)
    return [json.dumps(entry, separators=(",", ":")).encode(), *arrays.attachments]


def rebuild(forest: Forest, attachments: list[bytes]) -> Any:
    """The inverse of `describe`. Whatever the attachments hold, the only error is ValueError."""
    try:
        return _rebuild(forest, json.loads(attachments[0]), ArrayReader(attachments[1:]))
    except LookupError as error:
        raise ValueError(f"the model file is damaged: something is missing ({error})") from None
    except (ArithmeticError, AttributeError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"the model file is damaged: {error}") from None


def _rebuild(forest: Forest, entry: Entry, arrays: ArrayReader) -> Any:
    model = rebuild_estimator(entry, MODELS, arrays)
    n_columns, n_outputs, class_counts = forest_shape(forest)
    classes = entry["classes"] and [arrays.take(labels).ravel() for labels in entry["classes"]]
    if entry["table"]["n_columns"] != n_columns:
        raise ValueError(f"the table does not have the trees' {n_columns} columns")
    if count_classes(classes) != class_counts or isinstance(model, Classifier) != bool(classes):
        raise ValueError("the classes do not match the trees")
    model._set_columns(Schema.from_state(entry["table"]))
    model._set_outputs(classes, n_outputs)
    model._forest, model._hard = forest, bool(entry["hard_voting"])
    model._options = {name: entry["growth"][name] for name in _GROWTH_FIELDS}
    if not isinstance(model, DecisionTree):
        _rebuild_ensemble(model, entry, arrays)
    elif len(forest) != 1:
        raise ValueError(f"a single tree comes with {len(forest)} trees")
    elif (given := entry["member_columns"]) is not None:
        columns = arrays.take_exactly(given, np.uint32, given["shape"][0])
        if columns.max() >= n_columns:
            raise ValueError(f"a tree takes column {columns.max()} of {n_columns}")
        model._narrow_to(columns)
    return model


def _describe_ensemble(model: Any, oob: bool, arrays: ArrayWriter) -> Entry:
    (n_rows, _, seed), sampling = model._bags.__getnewargs_ex__()
    report = model._oob if oob or isinstance(model._oob, str) else _LEFT_OUT
    kept = vars(model).get("_leaf_targets")
    return {
        "n_rows": n_rows,
        "seed": seed,
        "bags": {name: sampling[name] for name in _BAG_FIELDS}
        | {name: arrays.add(sampling[name]) for name in ("groups", "weights", "balance")},
        "x_checksum": model._fingerprint,
        "fit_checksum": model._recipe,
        "oob": report if isinstance(report, str) else _describe_report(report, arrays),
        "oob_score": model._oob_score if oob else None,
        "leaf_targets": kept and {name: arrays.add(kept[name]) for name in _LEAF_TARGET_DTYPES},
    }


def _rebuild_ensemble(model: Any, entry: Entry, arrays: ArrayReader) -> None:
    n_rows, bags = entry["n_rows"], entry["bags"]
    model._seed, model._scheme = entry["seed"], bags["scheme"]
    model._bags = Bags(
        n_rows,
        model.n_features_in_,
        model._seed,
        groups=arrays.take_optional(bags["groups"], np.uint32, n_rows),
        weights=arrays.take_optional(bags["weights"], np.float64, n_rows),
        balance=arrays.take_optional(bags["balance"], np.uint32, n_rows, model.n_outputs_),
        **{name: bags[name] for name in _BAG_FIELDS},
    )
    model._fingerprint, model._recipe = entry["x_checksum"], entry["fit_checksum"]
    oob = entry["oob"]
    model._oob = oob if isinstance(oob, str) else _rebuild_report(model, oob, n_rows, arrays)
    model._oob_score = None if entry["oob_score"] is None else float(entry["oob_score"])
    if (kept := entry["leaf_targets"]) is not None:
        model._leaf_targets = {
            name: arrays.take_exactly(kept[name], dtype, *kept[name]["shape"])
            for name, dtype in _LEAF_TARGET_DTYPES.items()
        }


def _describe_report(report: OutOfBagReport, arrays: ArrayWriter) -> Entry:
    return {
        "targets": arrays.add(report._targets),
        "weights": arrays.add(report._weights),
        "values": arrays.add(report._values),
        "spread": arrays.add(report._spread),
        "counts": arrays.add(report.counts),
        "curve": arrays.add(report.curve),
        "settings": report._settings,
    }


def _rebuild_report(model: Any, entry: Entry, n_rows: int, arrays: ArrayReader) -> OutOfBagReport:
    counts, by_output = count_classes(model._classes), (n_rows, model.n_outputs_)
    targets = arrays.take_exactly(entry["targets"], np.uint32 if counts else np.float64, *by_output)
    if counts and (targets >= counts).any():
        raise ValueError("an out-of-bag row has an unknown class")
    width = sum(counts) if counts else model.n_outputs_
    return OutOfBagReport(
        targets=targets,
        classes=model._classes,
        weights=arrays.take_optional(entry["weights"], np.float64, n_rows),
        values=arrays.take_exactly(entry["values"], np.float64, n_rows, width),
        spread=None if counts else arrays.take_exactly(entry["spread"], np.float64, *by_output),
        counts=arrays.take_exactly(entry["counts"], np.uint32, n_rows),
        curve=arrays.take_exactly(entry["curve"], np.float64, len(model)),
        settings={name: str(text) for name, text in entry["settings"].items()},
    )
