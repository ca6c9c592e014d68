"""A fit that is prepared but not yet run: checked data, and what each member is to be."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from bagrs._core import Bags, Forest, OutOfBag, fingerprint
from bagrs._estimators.arrays import Floats, checksum
from bagrs._estimators.parameters import growth_options, monotonic_directions
from bagrs._estimators.targets import Targets

if TYPE_CHECKING:
    from bagrs._core import _Matrix
    from bagrs._table import Schema

Progress: TypeAlias = Callable[[int], None] | None


class Plan(ABC):
    """Any range of members can be grown from a plan, in any process. It pickles.

    `sample_weight` weighs the out-of-bag figures. `sampling` holds the keywords of `Bags`, whose
    weights include those of the classes.
    """

    unit = "member"  # on the progress bar

    def __init__(
        self,
        targets: Targets,
        sample_weight: Floats | None,
        n_columns: int,
        seed: int,
        sampling: dict[str, Any],
    ) -> None:
        self.targets = targets
        self.sample_weight = sample_weight
        self.seed = seed
        self.sampling = sampling
        self.bags = Bags(len(targets.values), n_columns, seed, **sampling)

    @abstractmethod
    def grow(self, start: int, stop: int, threads: int, progress: Progress = None) -> Any:
        """Members `start` to `stop`. `progress` hears how many of them are done."""

    @abstractmethod
    def join(self, parts: Sequence[Any]) -> Any:
        """The members of consecutive calls to `grow`, as if from one."""

    @abstractmethod
    def account(self, accounts: OutOfBag, members: Any, start: int, threads: int) -> None:
        """Add what members `start` onwards predict for the rows that they left out."""

    @abstractmethod
    def fingerprint(self, threads: int) -> int:
        """A checksum of X."""

    @abstractmethod
    def describe(self, size: int) -> dict[str, str]:
        """The lines about the members in the out-of-bag report."""

    def recipe(self) -> int:
        """A checksum of all else that the bags and the out-of-bag figures depend on."""
        return checksum(
            self.targets.values,
            self.sample_weight,
            self.seed,
            *self.sampling,
            *self.sampling.values(),
        )


class TreePlan(Plan):
    """Trees for the Rust engine. `tree` holds the checked parameters of a decision tree."""

    unit = "tree"

    def __init__(
        self,
        schema: "Schema",
        matrix: "_Matrix",
        tree: Mapping[str, Any],
        targets: Targets,
        sample_weight: Floats | None,
        seed: int,
        sampling: dict[str, Any],
    ) -> None:
        super().__init__(targets, sample_weight, schema.n_columns, seed, sampling)
        self.schema = schema
        self.matrix = matrix
        weights = sampling["weights"]
        used = targets.values if weights is None else targets.values[weights > 0]
        if tree["criterion"] == "poisson":
            _check_counts(used)
        self.options = growth_options(
            tree,
            len(used),
            sampling.get("columns_per_member", schema.n_columns),
            monotonic_directions(tree["monotonic_cst"], schema.level_counts, targets),
        )

    def grow(self, start: int, stop: int, threads: int, progress: Progress = None) -> Forest:
        return Forest.grow(
            self.matrix,
            self.schema.level_counts,
            self.targets.values,
            self.targets.class_counts,
            self.bags,
            self.options,
            start,
            stop,
            threads,
            progress,
        )

    def join(self, parts: Sequence[Forest]) -> Forest:
        return parts[0] if len(parts) == 1 else Forest.join(parts)

    def account(self, accounts: OutOfBag, members: Forest, start: int, threads: int) -> None:
        accounts.add_trees(members, self.matrix, self.bags, start, threads)

    def fingerprint(self, threads: int) -> int:
        return fingerprint(self.matrix, threads)

    def describe(self, size: int) -> dict[str, str]:
        return {
            "Trees": f"{size:,}",
            "Columns per split": f"{self.options['columns_per_split']} of {self.schema.n_columns}",
            "Least rows per leaf": str(self.options["min_samples_leaf"]),
        }


def _check_counts(values: Floats) -> None:
    if values.min() < 0:
        raise ValueError(f"criterion 'poisson' needs y that is not negative; got {values.min()}")
    if not np.any(values):
        raise ValueError("criterion 'poisson' needs some positive y; all are 0")
