"""Data that no worker can hold: survey the partitions, grow the batches, score the rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bagrs._estimators.base import Classifier
from bagrs._estimators.fitting import Ensemble
from bagrs._estimators.growth import Growth
from bagrs._estimators.oob import OutOfBagReport
from bagrs._estimators.parameters import BLOCK_SCHEMES, count_of
from bagrs._estimators.plan import Plan, TreePlan
from bagrs._runtime import progress_bar
from bagrs.dask._accounts import out_of_bag_report
from bagrs.dask._batches import Design, grow_batches
from bagrs.dask._cluster import Cluster
from bagrs.dask._partitions import by_rows, row_partitions
from bagrs.dask._survey import survey

if TYPE_CHECKING:
    from bagrs._core import _GrowthOptions

# The suggested sample takes a tenth of a worker's memory as doubles. Its pieces, its coded copy,
# the trees and the partitions on their way through need the rest.
_SAMPLES_PER_WORKER = 10
_MEMORY_IF_UNLIMITED = 4 << 30
_MOST_ROWS_SUGGESTED = 1_000_000


def fit_partitions(
    estimator: Ensemble,
    data: tuple[Any, Any, Any],
    cluster: Cluster,
    trees_per_batch: int,
    max_oob_rows: int,
) -> None:
    """Fit `estimator` on X, y and sample_weight. A failure leaves it as it was."""
    estimator._check_parameters()
    marked = estimator._tree_parameters()["categorical_features"]
    _refuse_what_needs_all_rows(estimator)
    if estimator.max_samples is None:
        raise ValueError(
            "a fit on a Dask array or frame needs max_samples, the rows that each batch of trees "
            f"draws; try max_samples={_suggested_size(cluster, data[0]):_}"
        )
    partitions = row_partitions(cluster.client, *data)
    encoding, places = survey(cluster.client, partitions, marked, isinstance(estimator, Classifier))
    n_rows = places[-1].stop
    if (sample_size := count_of(estimator.max_samples, n_rows)) > n_rows:
        raise ValueError(
            f"max_samples={estimator.max_samples!r} asks for {sample_size} rows, but X has {n_rows}"
        )
    # Workers need not unpickle the user's metric or random state.
    template = estimator._draft()
    template.__dict__.update(max_samples=None, oob_score=False, random_state=None)
    design = Design(template, encoding, estimator._choose_seed(), n_rows, sample_size)
    with progress_bar(int(estimator.n_estimators), TreePlan.unit, estimator.verbose) as progress:
        futures = grow_batches(cluster, design, places, trees_per_batch, progress)
    report = None
    if estimator.oob_score:
        report = out_of_bag_report(cluster.client, design, places, futures, max_oob_rows)

    batches = cluster.client.gather(futures)
    growth = _FinishedGrowth(_Summary(design, batches[0].options, report), report)
    for batch in batches:
        growth.add(batch.forest)
    draft = estimator._draft()
    # Without these checksums, the methods that would rebuild the bags refuse.
    draft._fingerprint = draft._recipe = None
    draft._finish(growth, None if estimator.oob_score else "oob_score is False")
    estimator._adopt(draft)


def _refuse_what_needs_all_rows(estimator: Ensemble) -> None:
    refusals = {
        "n_estimators='auto'": estimator.n_estimators == "auto",
        "a warm start": estimator._resumes(),
        "keep_targets=True": getattr(estimator, "keep_targets", False),
        f"scheme {estimator.scheme!r}": estimator.scheme in ("cluster", *BLOCK_SCHEMES),
    }
    for option, is_asked_for in refusals.items():
        if is_asked_for:
            raise ValueError(f"{option} needs all rows in memory, not a Dask array or frame")


def _suggested_size(cluster: Cluster, X: Any) -> int:
    workers = cluster.client.scheduler_info(n_workers=-1)["workers"].values()
    limits = [worker["memory_limit"] for worker in workers if worker["memory_limit"]]
    row_bytes = 8 * (by_rows(X).shape[1] + 1)
    rows = min(limits, default=_MEMORY_IF_UNLIMITED) // (_SAMPLES_PER_WORKER * row_bytes)
    rows = max(1, min(rows, _MOST_ROWS_SUGGESTED))
    rows -= rows % 10 ** (len(str(rows)) - 1)
    # The length of a frame is not known without reading it.
    is_known = isinstance(X.shape[0], int)
    return int(min(rows, X.shape[0]) if is_known else rows)


class _Summary(TreePlan):
    """What a fitted model keeps of its plan. It has no X, and its bags only count the rows."""

    def __init__(
        self, design: Design, options: "_GrowthOptions", report: OutOfBagReport | None
    ) -> None:
        encoding = design.encoding
        values = np.zeros((1, encoding.n_outputs)) if report is None else report._targets
        targets, n_columns = encoding.targets(values), encoding.schema.n_columns
        Plan.__init__(self, targets, None, n_columns, design.seed, {"scheme": "iid"})
        self.schema, self.options, self._design = encoding.schema, options, design

    def describe(self, size: int) -> dict[str, str]:
        design = self._design
        lines = {"Rows per batch": f"{design.sample_size:,} of {design.n_rows:,}"}
        if design.template.scheme not in (None, "iid"):
            lines["Scheme"] = design.template.scheme
        return super().describe(size) | lines


class _FinishedGrowth(Growth):
    """A growth whose accounts were kept on the workers."""

    def __init__(self, plan: _Summary, report: OutOfBagReport | None) -> None:
        super().__init__(plan, accounts=None, threads=1)
        self._report = report

    def report(self, settings: dict[str, str]) -> OutOfBagReport | None:
        if self._report is not None:
            self._report._settings = settings
        return self._report
