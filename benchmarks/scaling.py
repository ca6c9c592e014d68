"""How a fit scales: with out-of-bag accounts, threads and rows, in time and in memory."""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import peers
import timing
import workloads
from isolated import peak_memory
from workloads import Job, Workload

OVERHEADS = [
    Workload("spambase", "bagging", 100),
    Workload("spambase", "forest", 100),
    Workload("continuous", "forest", 100, shape=(50_000, 28), form="float32"),
    Workload("few-valued", "forest", 100, classes=0, shape=(30_000, 20)),
    Workload("letters", "forest", 100, classes=26),
    Workload("california", "bagging", 100, classes=0),
]
GROWTH = [
    Workload("continuous", "forest", 8, shape=(100_000, 28), form="float32"),
    Workload("continuous", "forest", 8, shape=(1_000_000, 28), form="float32"),
    Workload("continuous", "bagging", 4, classes=0, shape=(500_000, 10)),
]
MODEL_DOMINATES = [
    Workload("continuous", "forest", 100, classes=0, shape=(30_000, 5)),
    Workload("continuous", "forest", 100, classes=8, shape=(20_000, 8)),
]
DATA_DOMINATES = [
    Workload("continuous", "forest", 2, shape=(200_000, 200), form="float32"),
    Workload("few-valued", "bagging", 2, shape=(200_000, 100), form="float32"),
    Workload("mostly-zero", "forest", 2, shape=(50_000, 500)),
]


def fitter(job: Job, rows: int | None = None, **changes: Any) -> Callable[[], Any]:
    return partial(peers.fit_bagrs, replace(job.settings, **changes), job.X[:rows], job.y[:rows])


def seconds(*calls: Callable[[], Any]) -> list[float]:
    timings = timing.race(dict(zip("abc", calls, strict=False)), budget=4, rounds=15, keep=type)
    return [result.seconds for result in timings.values()]


def serial_share(job: Job) -> float:
    """By Amdahl's law, from the time that cores sat idle, which includes the last tree's tail."""
    wall, cpu = time.perf_counter(), time.process_time()
    model = fitter(job, oob=True)()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    del model
    return (job.settings.threads * wall - cpu) / (job.settings.threads - 1) / cpu


def overheads(args: argparse.Namespace) -> None:
    speed_up = f"{args.threads} threads against one"
    table = timing.Table("OOB and threads", "Workload", "Fit", "OOB adds", speed_up, "Serial share")
    for job in workloads.jobs(OVERHEADS, args):
        plain, oob, alone = seconds(
            fitter(job), fitter(job, oob=True), fitter(job, oob=True, threads=1)
        )
        serial = statistics.median(serial_share(job) for _ in range(5))
        shares = f"{oob / plain - 1:.0%}", f"{alone / oob:.2f}", f"{serial:.1%}"
        table.row(job.name, timing.duration(plain), *shares)


def growth(args: argparse.Namespace) -> None:
    table = timing.Table("Ten times the rows", "Workload", "A tenth of the rows", "All", "Ratio")
    for job in workloads.jobs(GROWTH, args):
        tenth, whole = seconds(fitter(job, len(job.y) // 10), fitter(job))
        table.row(job.name, timing.duration(tenth), timing.duration(whole), f"{whole / tenth:.1f}")


def memory(args: argparse.Namespace) -> None:
    def peak(library: str, job: Job) -> int:
        return peak_memory(library, job.settings, job.X, job.y)

    for dominant, cases, beside, yardstick in (
        ("model", MODEL_DOMINATES, "scikit-learn", partial(peak, "scikit-learn")),
        ("data", DATA_DOMINATES, "The table as float32", lambda job: 4 * job.X.size),
    ):
        title = f"Peak memory above the loaded data, where the {dominant} dominates"
        table = timing.Table(title, "Workload", "bagrs", beside, "Ratio")
        for job in workloads.jobs(cases, args):
            ours, other = peak("bagrs", job) / 1e6, yardstick(job) / 1e6
            table.row(job.name, f"{ours:.0f} MB", f"{other:.0f} MB", f"{ours / other:.2f}")


def main() -> None:
    parts = {"overheads": overheads, "growth": growth, "memory": memory}
    parser = workloads.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    args = parser.parse_args()
    if args.threads < 2:
        parser.error("--threads must be at least 2, to be compared with one")
    peers.warm_up("bagrs")
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
