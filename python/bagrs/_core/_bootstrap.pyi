from collections.abc import Callable, Sequence
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

# Every array here is one-dimensional and contiguous.
_Floats: TypeAlias = NDArray[np.float64]
_Labels: TypeAlias = NDArray[np.uint32] | None
_Words: TypeAlias = NDArray[np.uint64]

@final
class Resamples:
    """The numbered resamples of one seed."""

    def __new__(
        cls, scheme: str, rows: int, labels: _Labels, block_length: float | None, seed: int
    ) -> Resamples: ...
    def keep_size(self) -> bool: ...
    def rows(self, replicate: int) -> NDArray[np.intp]: ...
    def gather(self, first: int, column: _Words, out: _Words) -> None: ...
    def weights(self, first: int, out: _Floats) -> None: ...

@final
class Statistic:
    """A built-in. `data` is columns laid end to end, and so are the results for each."""

    def __new__(cls, name: str, parameter: float) -> Statistic: ...
    def estimate(self, data: _Floats, rows: int) -> _Floats: ...
    def replicates(
        self,
        data: _Floats,
        resamples: Resamples,
        count: int,
        threads: int,
        progress: Callable[[int], None] | None,
    ) -> _Floats: ...
    def jackknife(self, data: _Floats, rows: int, units: _Labels, threads: int) -> _Floats: ...

def replicate_spread(replicates: _Floats, estimate: float) -> tuple[float, float, float, float]:
    """Standard error, bias, mean squared error, and the share below the estimate."""

def replicate_quantiles(replicates: _Floats, levels: Sequence[float]) -> list[float]: ...
def influence_shape(left_out: _Floats, strata: _Labels) -> tuple[float, float]:
    """The length of a jackknife's influence values, and the sum of their cubes at length one."""

def block_lengths(series: _Floats) -> tuple[float, float]:
    """Stationary and circular."""
