"""How a call runs: its threads and its progress bar."""

import functools
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

_SECONDS_BEFORE_BAR = 2.0


@functools.cache
def _usable_cores() -> int:
    # joblib honours CPU affinity and container quotas; asking it takes half a millisecond.
    from joblib import cpu_count

    return int(cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for. Negative values count back from all cores."""
    if n_jobs is None:
        cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return max(1, min(_usable_cores(), int(cap))) if cap.isdecimal() else _usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max(1, _usable_cores() + 1 + int(n_jobs))


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(
    total: int | None, unit: str, verbose: int | None
) -> Iterator[Callable[[int], None] | None]:
    """Yield a function to call with the units done, or None if no bar is wanted.

    With `verbose=None` the bar appears after two seconds, in a terminal or notebook only.
    """
    if not (_someone_is_watching() if verbose is None else verbose):
        yield None
        return

    start = time.monotonic()
    bar: Any = None

    def report(done: int) -> None:
        nonlocal bar
        if bar is None:
            if not verbose and time.monotonic() - start < _SECONDS_BEFORE_BAR:
                return
            from tqdm import tqdm

            bar = tqdm(total=total, initial=done, unit=unit, leave=bool(verbose))
        bar.update(done - bar.n)

    try:
        report(0)
        yield report
        if bar is not None and total is not None:
            report(total)
    finally:
        if bar is not None:
            bar.close()
