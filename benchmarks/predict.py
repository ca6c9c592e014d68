"""Time prediction beside the peers, each with its own model and its test error in brackets."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
import peers
import timing
import workloads
from workloads import Workload

BATCH_ROWS = 20_000

# Converting a forest for onnxruntime is slow, which keeps these models modest.
WORKLOADS = [
    Workload("continuous", "forest", 100, shape=(1_000, 10)),
    Workload("continuous", "forest", 20, shape=(50_000, 28), form="float32"),
    Workload("few-valued", "forest", 30, classes=0, shape=(5_000, 200), form="float32"),
    Workload("spambase", "forest", 100),
    Workload("magic", "forest", 100, form="float32"),
    Workload("letters", "forest", 20, classes=26),
    Workload("california", "bagging", 20, classes=0),
]


def row_by_row(predict: peers.Predict, X: np.ndarray) -> Callable[[], np.ndarray]:
    """A new row for each call: one row over and over would keep its paths in the cache."""
    rows = itertools.cycle(list(X[:, None]))
    return lambda: predict(next(rows))


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--peers", nargs="*", choices=peers.PEERS, default=peers.PEERS)
    args = parser.parse_args()

    libraries = ["bagrs", *args.peers]
    batches = timing.RaceTable(f"Predict {BATCH_ROWS:,} rows, {args.threads} threads", libraries)
    single_rows = {}
    for job in workloads.jobs(WORKLOADS, args):
        models = {
            library: peers.LIBRARIES[library](job.settings, job.X, job.y)
            for library in libraries
            if peers.can_fit(library, job.settings)
        }
        errors = {library: job.error(predict) for library, predict in models.items()}
        batch = np.resize(job.X_test, (BATCH_ROWS, job.X.shape[1]))
        timings = timing.race(
            {library: partial(predict, batch) for library, predict in models.items()}, budget=0.4
        )
        batches.add(
            job.name,
            {name: timing.Timing(timings[name].seconds, errors[name]) for name in timings},
            note=str,
        )
        single_rows[job.name] = timing.race(
            {library: row_by_row(predict, job.X_test) for library, predict in models.items()},
            warm_up=True,
        )
    batches.summarise()

    table = timing.RaceTable("Predict one row from an array", libraries)
    for name, timings in single_rows.items():
        table.add(name, timings)
    table.summarise()


if __name__ == "__main__":
    main()
