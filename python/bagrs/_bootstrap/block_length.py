"""The automatic choice of a block length."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bagrs import _core
from bagrs._bootstrap.checks import Floats, as_floats
from bagrs._bootstrap.samples import Sample, read_sample


class BlockLengths(NamedTuple):
    """Block lengths, at least 1: numbers for one series, arrays for several columns."""

    stationary: float | Floats
    circular: float | Floats


def optimal_block_length(x: Any) -> BlockLengths:
    """Estimate the best block length for the variance of a mean of dependent data.

    The rule is that of Politis and White (2004), as corrected by Patton, Politis and White (2009).

    Parameters
    ----------
    x : array-like, series or frame
        Finite numbers in time order. Each column is a series of its own.

    Returns
    -------
    BlockLengths
        `stationary` is a mean length. `circular`, once rounded, also serves moving blocks.
    """
    values = as_floats("x", read_sample(x, "x").values)
    if values.ndim == 1:
        return BlockLengths(*_core.block_lengths(values))
    lengths = np.array([_core.block_lengths(row) for row in values.reshape(-1, values.shape[-1])])
    return BlockLengths(*lengths.T.reshape(2, *values.shape[:-1]))


def automatic_length(samples: Sequence[Sample], scheme: str) -> float:
    """The longest of the lengths that the numeric columns call for."""
    columns = [column for sample in samples for column in sample.numeric_columns()]
    if not columns:
        raise ValueError("an automatic block length needs numeric data: give block_length")
    stationary, circular = zip(*map(_core.block_lengths, map(np.array, columns)), strict=True)
    return float(max(stationary) if scheme == "stationary" else math.floor(max(circular) + 0.5))
