"""Running jobs that use all of a worker's threads, one job to a worker at a time."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import distributed

from bagrs._runtime import thread_count


def worker_threads(n_jobs: int | None) -> int:
    """The threads for a job on this worker."""
    if n_jobs is None:
        return int(distributed.get_worker().state.nthreads)
    return thread_count(n_jobs)


class Cluster:
    """A client and the workers that it had when the fit began."""

    def __init__(self, client: Any) -> None:
        self.client = distributed.get_client() if client is None else client
        # A cluster that scales on demand has no worker until there is a task.
        self.threads: dict[str | None, int] = self.client.nthreads() or {None: 1}

    def hold(self, payload: bytes) -> Any:
        """A future for `payload` that, unlike scattered data, outlives any worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(bytes, payload, pure=False)

    def spread(
        self, job: Callable[..., Any], calls: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        """Run `job` on each tuple of arguments; yield positions and futures as they finish."""
        waiting = enumerate(calls)
        running: dict[Any, tuple[int, str | None]] = {}
        finishing = distributed.as_completed(loop=self.client.loop)

        def occupy(worker: str | None) -> None:
            if (call := next(waiting, None)) is None:
                return
            # Only a preference, so that the jobs of a dead worker go to the others.
            placement = {"workers": [worker], "allow_other_workers": True} if worker else {}
            future = self.client.submit(job, *call[1], pure=False, **placement)
            running[future] = call[0], worker
            finishing.add(future)

        try:
            for worker in self.threads:
                occupy(worker)
            for future in finishing:
                position, worker = running.pop(future)
                occupy(worker)
                yield position, future
        finally:
            self.client.cancel(list(running))
