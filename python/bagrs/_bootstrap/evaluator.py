"""What the bootstrap asks of a statistic, built-in or not."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bagrs import _core
from bagrs._bootstrap.checks import Floats, Labels
from bagrs._bootstrap.parts import Part


class Evaluator(Protocol):
    """A statistic bound to its data. Replicates lie on the last axis of every result."""

    name: str
    parts: Sequence[Part]
    estimate: Floats
    component_names: list[str] | None
    verbose: int | None

    def on(self, parts: Sequence[Part]) -> "Evaluator":
        """The same statistic of other data, on one thread and without a progress bar."""

    def replicates(self, count: int) -> Floats: ...

    def jackknife(self, part: int, count: int) -> tuple[Floats, Labels | None]:
        """The values with each unit of a part left out, and the units, unless they are rows.

        The effort is in proportion to that of `count` replicates.
        """

    def closed_form_errors(self, count: int) -> tuple[Floats, Floats] | None:
        """Standard errors of the estimate and of each replicate, if there is a formula."""


def acceleration(evaluator: Evaluator, count: int) -> Floats:
    """BCa's acceleration: a sixth of the skewness of the influence values of all parts."""
    shapes = []
    for index, part in enumerate(evaluator.parts):
        left_out, units = evaluator.jackknife(index, count)
        strata = part.design.labels if units is None else None
        components = left_out.reshape(-1, left_out.shape[-1])
        shapes.append([_core.influence_shape(values, strata) for values in components])

    values = []
    for by_part in zip(*shapes, strict=True):
        whole = math.hypot(*(length for length, _ in by_part))
        values.append(sum((length / whole) ** 3 * cubes for length, cubes in by_part if length) / 6)
    return np.array(values).reshape(evaluator.estimate.shape)
