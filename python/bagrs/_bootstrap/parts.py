"""Samples sorted into parts: each part is resampled independently of the others."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bagrs._bootstrap.block_length import automatic_length
from bagrs._bootstrap.checks import Rows, Seed, check_choice
from bagrs._bootstrap.design import (
    BLOCK_SCHEMES,
    Design,
    check_blocks,
    choose_scheme,
    draw_seeds,
    is_automatic,
    number_groups,
)
from bagrs._bootstrap.samples import Sample, is_several, read_sample


class Part(NamedTuple):
    """Samples that share their rows, and how those rows are resampled."""

    samples: Sequence[Sample]
    design: Design

    def resampled(self, replicate: int) -> "Part":
        rows = self.design.resamples.rows(replicate)
        samples = [sample.take(rows) for sample in self.samples]
        return Part(samples, self.design.within(replicate, rows))


def read_parts(
    data: Any,
    *,
    scheme: str | None,
    groups: Any,
    block_length: Any,
    paired: bool | None,
    nan_policy: str,
    rng: Seed,
) -> list[Part]:
    """Check the arguments of `bootstrap` that describe the data."""
    check_choice("nan_policy", nan_policy, ("raise", "omit", "propagate"))
    scheme = choose_scheme(scheme, groups, block_length)
    sets = _pair([read_sample(item) for item in (data if is_several(data) else [data])], paired)
    if len(sets) == 1 or groups is None:
        groups = [groups] * len(sets)
    elif not is_several(groups) or len(groups) != len(sets):
        raise ValueError(f"groups must be a tuple of {len(sets)} arrays, one for each sample")

    parts = []
    for samples, labels, seed in zip(sets, groups, draw_seeds(rng, len(sets)), strict=True):
        kept = _complete_rows(samples, nan_policy)
        size = len(samples[0]) if kept is None else len(kept)
        if size < 2:
            after = "" if kept is None else " that are not missing"
            raise ValueError(f"a sample needs at least 2 observations{after}, got {size}")
        labels = number_groups(labels, len(samples[0]), kept)
        check_blocks(scheme, block_length, size)
        if scheme == "cluster" and labels is not None and not labels.any():
            raise ValueError("scheme 'cluster' needs at least 2 groups, got 1")
        if scheme == "stratified" and labels is not None and labels.max() + 1 == size:
            raise ValueError(f"each of the {size} strata has one row, so no resample would differ")
        if kept is not None:
            samples = [sample.take(kept) for sample in samples]
        length = None
        if scheme in BLOCK_SCHEMES:
            automatic = is_automatic(block_length)
            length = automatic_length(samples, scheme) if automatic else float(block_length)
        parts.append(Part(samples, Design(scheme, size, labels, length, seed)))
    return parts


def _pair(samples: list[Sample], paired: bool | None) -> list[list[Sample]]:
    if paired not in (None, True, False):
        raise ValueError(f"paired must be True, False or None, got {paired!r}")
    sizes = [len(sample) for sample in samples]
    equal = len(set(sizes)) == 1
    if paired is None and equal and len(samples) > 1:
        raise ValueError(
            f"the {len(samples)} samples have {sizes[0]} rows each: pass paired=True if their rows "
            "belong together or paired=False if they are independent. "
            "For one sample with several columns, pass an array or a frame"
        )
    if paired and not equal:
        raise ValueError(f"paired samples must have the same length, got {sizes}")
    return [samples] if paired else [[sample] for sample in samples]


def _complete_rows(samples: list[Sample], nan_policy: str) -> Rows | None:
    """The rows to keep, or None for all."""
    if nan_policy == "propagate":
        return None
    missing = samples[0].missing()
    for sample in samples[1:]:
        missing |= sample.missing()
    if not missing.any():
        return None
    if nan_policy == "raise":
        raise ValueError(
            f"data has a missing value (NaN) in row {missing.argmax()}, and in {missing.sum()} "
            "rows in all: pass nan_policy='omit' to drop them"
        )
    return np.flatnonzero(~missing)
