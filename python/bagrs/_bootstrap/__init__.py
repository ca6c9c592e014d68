"""The bootstrap helpers. They import neither scikit-learn nor scipy."""

from bagrs._bootstrap.block_length import BlockLengths, optimal_block_length
from bagrs._bootstrap.built_in import quantile, trimmed_mean
from bagrs._bootstrap.empirical import ECDF, ecdf
from bagrs._bootstrap.entry import bootstrap, resample
from bagrs._bootstrap.intervals import ConfidenceInterval
from bagrs._bootstrap.result import BootstrapResult

__all__ = [
    "ECDF",
    "BlockLengths",
    "BootstrapResult",
    "ConfidenceInterval",
    "bootstrap",
    "ecdf",
    "optimal_block_length",
    "quantile",
    "resample",
    "trimmed_mean",
]
