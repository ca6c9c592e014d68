"""A fitted model as an ONNX model: inputs, trees, and the outputs of `predict`."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from bagrs._core import Forest, __version__
from bagrs._persistence.onnx.graph import Graph
from bagrs._persistence.onnx.inputs import add_inputs
from bagrs._persistence.onnx.trees import add_trees


def export(model: Any, forest: Forest) -> onnx.ModelProto:
    graph = Graph()
    graph.model.graph.name = type(model).__name__
    graph.model.producer_version = __version__
    classes, n_outputs = model._classes, model.n_outputs_
    ends = accumulate((len(labels) for labels in classes or []), initial=0)
    spans = [slice(*pair) for pair in pairwise(ends)]
    width = spans[-1].stop if spans else n_outputs

    matrix, places = add_inputs(graph, model._schema, getattr(model, "_member_columns", None))
    sums = add_trees(graph, forest, matrix, places, width, spans if model._hard else [])
    means = graph.apply("Div", sums, graph.constant(float(len(forest))))
    if classes is not None:
        for output, (labels, span) in enumerate(zip(classes, spans, strict=True)):
            shares = graph.columns(means, span.start, span.stop)
            _add_class_outputs(graph, shares, labels, f"_{output}" if n_outputs > 1 else "")
    elif n_outputs == 1:
        graph.output("prediction", graph.apply("Squeeze", means, graph.integers([1])), np.float64)
    else:
        graph.output("prediction", means, np.float64, n_outputs)
    return graph.model


def _add_class_outputs(graph: Graph, shares: str, labels: NDArray[Any], suffix: str) -> None:
    if labels.dtype.kind in "biuf":
        labels = labels.astype(labels.dtype.newbyteorder("="))
    else:
        labels = np.array([str(label) for label in labels], object)
    winners = graph.apply("ArgMax", shares, axis=1, keepdims=0)
    winning_labels = graph.apply("Gather", graph.constant(labels), winners)
    graph.output("label" + suffix, winning_labels, labels.dtype)
    graph.output("probabilities" + suffix, shares, np.float64, len(labels))
