"""How rows are resampled: a scheme with its groups, block length and seed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bagrs import _core
from bagrs._bootstrap.checks import Floats, Labels, Rows, Seed, check_choice, check_number
from bagrs._bootstrap.samples import read_sample

GROUP_SCHEMES = ("stratified", "cluster")
BLOCK_SCHEMES = ("stationary", "circular", "moving")
SCHEMES = ("iid", *GROUP_SCHEMES, "poisson", "bayesian", *BLOCK_SCHEMES)
# The schemes that draw rows or clusters independently, which is what a jackknife assumes.
JACKKNIFE_SCHEMES = ("iid", *GROUP_SCHEMES, "poisson")


@dataclass(frozen=True)
class Design:
    """The numbered resamples of `size` rows. `labels` number the groups from 0 without gaps."""

    scheme: str
    size: int
    labels: Labels | None
    block_length: float | None
    seed: int

    @cached_property
    def resamples(self) -> "_core.Resamples":
        return _core.Resamples(self.scheme, self.size, self.labels, self.block_length, self.seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Design, (self.scheme, self.size, self.labels, self.block_length, self.seed)

    def weights(self, first: int, count: int) -> Floats:
        """Bayesian weights, one row for each of `count` replicates."""
        weights = np.empty((count, self.size))
        self.resamples.weights(first, weights.reshape(-1))
        return weights

    def within(self, replicate: int, rows: Rows) -> "Design":
        """The design that resamples a replicate's `rows` again."""
        labels = None if self.labels is None else self.labels[rows]
        if self.scheme == "cluster":
            # A cluster that was drawn twice is now two clusters.
            labels = (np.cumsum(self._opens_cluster[rows]) - 1).astype(np.uint32)
        # Streams hash their seed, so neighbouring seeds share nothing.
        return replace(
            self, size=len(rows), labels=labels, seed=(self.seed + 1 + replicate) % 2**64
        )

    @cached_property
    def _opens_cluster(self) -> Rows:
        assert self.labels is not None
        flags = np.zeros(self.size, dtype=np.intp)
        flags[np.unique(self.labels, return_index=True)[1]] = 1
        return flags

    def jackknife_units(self, most: int) -> Labels | None:
        """Labels of at most `most` sets of rows to leave out in turn; None for single rows."""
        clusters = self.labels if self.scheme == "cluster" else None
        count = self.size if clusters is None else int(clusters.max()) + 1
        if count <= most:
            return clusters
        order = np.random.default_rng(self.seed).permutation(count)
        if self.scheme == "stratified" and self.labels is not None:
            # Dealt out stratum by stratum, every set gets the same share of each.
            order = order[np.argsort(self.labels[order], kind="stable")]
        units = np.empty(count, dtype=np.uint32)
        units[order] = np.arange(count) % most
        return units if clusters is None else units[clusters]


def choose_scheme(scheme: str | None, groups: Any, block_length: Any) -> str:
    """The scheme's name, checked against the arguments that belong to only some schemes."""
    if scheme is None:
        scheme = "iid" if groups is None else "cluster"
    check_choice("scheme", scheme, SCHEMES)
    if groups is not None and scheme not in GROUP_SCHEMES:
        raise ValueError(f"groups are for the schemes {GROUP_SCHEMES}, not {scheme!r}")
    if not is_automatic(block_length):
        check_number("block_length", block_length)
        if scheme not in BLOCK_SCHEMES:
            raise ValueError(f"block_length is for the schemes {BLOCK_SCHEMES}, not {scheme!r}")
    return scheme


def check_blocks(scheme: str, block_length: Any, size: int) -> None:
    """One fixed block would put every row in every resample, and give an error of zero."""
    if scheme in ("circular", "moving") and block_length == size:
        raise ValueError(f"block_length {size} makes the whole series one block")


def is_automatic(block_length: Any) -> bool:
    return block_length is None or (isinstance(block_length, str) and block_length == "auto")


def draw_seeds(rng: Seed, count: int) -> list[int]:
    generator = np.random.default_rng(rng)
    return [int(generator.integers(2**64, dtype=np.uint64)) for _ in range(count)]


def number_groups(groups: Any, size: int, kept: Rows | None = None) -> Labels | None:
    """Number the groups of the `kept` rows in order of appearance, however they are spelled."""
    if groups is None:
        return None
    sample = read_sample(groups, "groups")
    if sample.values.shape != (size,):
        shape = sample.values.shape[::-1]
        raise ValueError(f"groups must have one label for each of {size} rows, got shape {shape}")
    if kept is not None:
        sample = sample.take(kept)
    if (missing := sample.missing()).any():
        raise ValueError(f"groups has a missing label in row {missing.argmax()}")
    numbers: dict[Any, int] = {}
    codes = [numbers.setdefault(label, len(numbers)) for label in sample.values.tolist()]
    return np.array(codes, dtype=np.uint32)
