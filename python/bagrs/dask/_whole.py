"""Data that fit in memory: every worker has all rows and grows some of the trees."""

import pickle
from itertools import pairwise

from bagrs._core import Forest
from bagrs._estimators.plan import Progress, TreePlan
from bagrs.dask._cluster import Cluster, worker_threads

# More jobs even out the workers and move the progress bar, but each codes the table anew.
_JOBS_PER_WORKER = 4


class RemoteGrower:
    """Stands in for `TreePlan.grow`. A tree depends only on its number, not on where it grows."""

    def __init__(self, cluster: Cluster, plan: TreePlan, n_jobs: int | None) -> None:
        self._cluster = cluster
        self._n_jobs = n_jobs
        # As plain bytes: the arrays that Dask unpacks from a message need not be aligned.
        self._plan = cluster.hold(pickle.dumps(plan, protocol=4))

    def __call__(
        self, plan: TreePlan, start: int, stop: int, threads: int, progress: Progress
    ) -> Forest:
        workers, size = self._cluster.threads, stop - start
        n_jobs = max(1, min(_JOBS_PER_WORKER * len(workers), size // max(workers.values())))
        bounds = [start + size * job // n_jobs for job in range(n_jobs + 1)]
        calls = [(self._plan, *span, self._n_jobs) for span in pairwise(bounds)]
        parts: dict[int, Forest] = {}
        for position, future in self._cluster.spread(grow_trees, calls):
            parts[position] = future.result()
            if progress is not None:
                progress(sum(map(len, parts.values())))
        return plan.join([parts[position] for position in range(n_jobs)])


def grow_trees(pickled_plan: bytes, start: int, stop: int, n_jobs: int | None) -> Forest:
    plan: TreePlan = pickle.loads(pickled_plan)
    return plan.grow(start, stop, worker_threads(n_jobs))
