"""The trees of an ensemble, each seen as a decision tree of its own."""

from collections.abc import Callable, Sequence
from typing import Any

from bagrs._estimators.tree import DecisionTree


class TreeViews(Sequence[DecisionTree]):
    """A read-only list that makes each tree when it is asked for."""

    def __init__(self, size: int, view: Callable[[int], DecisionTree]) -> None:
        self._members = range(size)
        self._view = view

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._view(member) for member in self._members[index]]
        return self._view(self._members[index])

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)

    def __repr__(self) -> str:
        return f"<{len(self)} trees>"
