"""The words for a tree's nodes: what leads to each, and what it predicts."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bagrs._table import Column
from bagrs._table.column import show_number

if TYPE_CHECKING:
    from bagrs._core import _TreeArrays

_CLASSES_LISTED = 3
_ALL_DIGITS = 17


class Wording:
    """Describes nodes in the user's own names. `classes` has the labels of each output."""

    def __init__(
        self,
        tree: "_TreeArrays",
        columns: Sequence[Column],
        names: Sequence[Any],
        classes: Sequence[Sequence[Any]] | None,
        digits: int,
    ) -> None:
        self.tree = tree
        self.classes = classes
        self._columns = columns
        self._names = names
        self._digits = digits
        thresholds = defaultdict(set)
        for at, threshold in zip(tree["feature"].tolist(), tree["threshold"].tolist(), strict=True):
            if at >= 0 and np.isfinite(threshold):
                thresholds[at].add(threshold)
        self._threshold_digits = {
            at: _digits_to_tell_apart(values, digits) for at, values in thresholds.items()
        }

    def conditions(self, node: int, max_levels: int | None) -> tuple[str, str]:
        """What sends a row to the left child of `node`, and what sends it to the right."""
        at = int(self.tree["feature"][node])
        column, name = self._columns[at], _one_line(self._names[at])
        threshold = float(self.tree["threshold"][node])
        missing_left = bool(self.tree["missing_go_to_left"][node])
        levels = self.tree["right_levels"].get(node)

        if levels:
            left, right = _level_tests(column, levels, max_levels)
        elif not np.isfinite(threshold):
            absent, present = f"{name} is missing", f"{name} is not missing"
            return (absent, present) if missing_left else (present, absent)
        elif column.kind == "boolean":
            left, right = "is false", "is true"
        else:
            shown = column.show(threshold, self._threshold_digits[at])
            left, right = f"<= {shown}", f"> {shown}"
        suffix = " or missing" if column.had_missing else ""
        return (
            f"{name} {left}{suffix * missing_left}",
            f"{name} {right}{suffix * (not missing_left)}",
        )

    def rows(self, node: int) -> str:
        """How many training rows reached `node`."""
        count = int(self.tree["n_node_samples"][node])
        return f"{count:,} row{'s' * (count != 1)}"

    def prediction(self, node: int) -> str:
        """The class or the number that `node` predicts, for each output."""
        if self.classes is None:
            values = self.tree["value"][node].tolist()
            return "; ".join(show_number(value, self._digits) for value in values)
        return "; ".join(
            _one_line(labels[shares.argmax()]) for labels, shares in self._outputs(node)
        )

    def shares(self, node: int) -> str:
        """The shares of the commonest classes in `node`; empty for regression."""
        described = []
        for labels, shares in self._outputs(node):
            commonest = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
            listed = sorted(commonest[:_CLASSES_LISTED])
            parts = [f"{_one_line(labels[at])} {_percent(shares[at])}" for at in listed]
            if len(commonest) > len(listed):
                parts.append(f"others {_percent(shares[commonest[_CLASSES_LISTED:]].sum())}")
            described.append(", ".join(parts))
        return "; ".join(described)

    def _outputs(self, node: int) -> list[tuple[Sequence[Any], Any]]:
        outputs, start = [], 0
        for labels in self.classes or ():
            outputs.append((labels, self.tree["value"][node, start : start + len(labels)]))
            start += len(labels)
        return outputs


def _level_tests(column: Column, codes: list[int], max_levels: int | None) -> tuple[str, str]:
    # The left child also takes the levels that the node never saw, so only "not" describes it.
    shown = [_level(column.show(code)) for code in sorted(codes)[:max_levels]]
    if len(codes) == 1:
        return f"is not {shown[0]}", f"is {shown[0]}"
    if len(codes) > len(shown):
        shown.append(f"and {len(codes) - len(shown):,} more")
    listed = "{" + ", ".join(shown) + "}"
    return f"not in {listed}", f"in {listed}"


def _level(text: str) -> str:
    is_ambiguous = text == "missing" or any(mark in text for mark in ",{}")
    return f'"{_one_line(text)}"' if is_ambiguous else _one_line(text)


def _one_line(value: object) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))


def _percent(share: float) -> str:
    """A whole percentage that never rounds a mixed node to a pure one."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"


def _digits_to_tell_apart(values: set[float], fewest: int) -> int:
    for digits in range(fewest, _ALL_DIGITS):
        if len({show_number(value, digits) for value in values}) == len(values):
            return digits
    return _ALL_DIGITS
