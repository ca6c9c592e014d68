"""A library in a process of its own: to cap its vector instructions, or to weigh its memory."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any, Self

import numpy as np
import peers
import psutil
from timing import SHORTEST_SAMPLE, Clocked

SECONDS_BETWEEN_READINGS = 0.001

# What the other process keeps between calls.
_held: dict[str, Any] = {}


def _start(library: str, simd: str | None) -> int:
    if simd:
        os.environ["BAGRS_SIMD"] = simd
    peers.warm_up(library)
    _held["fit"] = peers.LIBRARIES[library]
    return os.getpid()


def _load(*job: Any) -> None:
    _held.update(job=job, predict=None)


def _fit() -> float:
    """The seconds of a fit. A quick one is repeated, since this process has just woken."""
    fits, start = 0, time.perf_counter()
    while not fits or time.perf_counter() - start < SHORTEST_SAMPLE / 2:
        _held["predict"] = None
        _held["predict"] = _held["fit"](*_held["job"])
        fits += 1
    return (time.perf_counter() - start) / fits


def _predict(X: Any) -> np.ndarray:
    return _held["predict"](X)


class Isolated:
    """Load a job once, then fit it on demand."""

    def __init__(self, library: str, simd: str | None = None) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._process = psutil.Process(self._pool.submit(_start, library, simd).result())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def load(self, settings: peers.Settings, X: Any, y: np.ndarray) -> None:
        self._pool.submit(_load, settings, X, y).result()

    def fit(self) -> Clocked:
        seconds = self._pool.submit(_fit).result()
        return Clocked(seconds, lambda X: self._pool.submit(_predict, X).result())

    def fit_memory(self) -> int:
        """How far resident memory rises during a fit, in bytes."""
        before = peak = self._process.memory_info().rss
        fitting = self._pool.submit(_fit)
        while not fitting.done():
            time.sleep(SECONDS_BETWEEN_READINGS)
            peak = max(peak, self._process.memory_info().rss)
        fitting.result()
        return peak - before


def peak_memory(library: str, settings: peers.Settings, X: Any, y: np.ndarray) -> int:
    """The most bytes that a fit holds above the loaded data, in a fresh process."""
    with Isolated(library) as process:
        process.load(settings, X, y)
        return process.fit_memory()
