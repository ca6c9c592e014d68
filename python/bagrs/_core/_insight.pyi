from collections.abc import Sequence
from typing import final

from bagrs._core import Bags, Forest, _Codes, _Floats, _Matrix, _Targets

@final
class Juries:
    """The rows that judge each member: those out of its bag whose weight is positive."""

    def __new__(cls, bags: Bags, weights: _Floats, seed: int | None) -> Juries: ...
    @staticmethod
    def are_uneven(bags: Bags) -> bool:
        """Whether the bags leave some rows out more often than others by design."""
    def ring(self, member: int) -> _Codes:
        """The rows in random order, or none if there is but one. Each borrows from the next."""

@final
class Permutations:
    """Trees and their training rows. `group_of` is `n_groups` for a column that stays put."""

    def __new__(cls, forest: Forest, x: _Matrix, juries: Juries) -> Permutations: ...
    def error_increases(
        self,
        y: _Targets,
        classes: Sequence[int] | None,
        group_of: _Codes,
        n_groups: int,
        threads: int,
    ) -> _Floats:
        """Trees by groups: the rise in error rate or squared error; NaN if the ring is empty."""
    def predictions(
        self, member: int, group_of: _Codes, n_groups: int, hard: bool
    ) -> tuple[_Floats, _Codes, _Codes, _Floats]:
        """The ring's predictions; then the group, place and prediction of each change of leaf."""

def partial_dependence(
    forest: Forest, x: _Matrix, column: int, grid: _Floats, hard: bool, threads: int
) -> _Floats:
    """Grid values by width."""

def proximity(forest: Forest, x: _Matrix, y: _Matrix | None, threads: int) -> _Floats:
    """Rows of `x` by rows of `y`, flattened."""

def nearest_rows(
    forest: Forest, x: _Matrix, y: _Matrix | None, k: int, threads: int
) -> tuple[_Floats, _Codes, _Codes]:
    """The proximities, their rows of `y`, and how many belong to each row of `x`."""

def shap_values(forest: Forest, x: _Matrix, hard: bool, threads: int) -> _Floats:
    """One line of `width` values for each cell of `x`, row after row."""

def expected_value(forest: Forest, hard: bool, threads: int) -> _Floats: ...
