"""Time fitting beside the peers, with each model's test error in brackets."""

import contextlib
from functools import partial
from pathlib import Path

import chart
import peers
import timing
import workloads
from isolated import Isolated
from workloads import Workload

HEADLINE = [
    Workload("spambase", "bagging", 1000, oob=True),
    Workload("continuous", "forest", 100, shape=(200_000, 28), form="float32"),
    Workload("california", "bagging", 100, classes=0),
    Workload("letters", "forest", 100, classes=26),
]

# Large tables get few trees, so that the slowest peer takes seconds.
WIDE = [
    Workload("continuous", "forest", 100, shape=(100, 5)),
    Workload("continuous", "bagging", 100, classes=0, shape=(1_000, 10), form="frame"),
    Workload("continuous", "forest", 20, shape=(2_000, 2_000), form="float32"),
    Workload("continuous", "bagging", 6, classes=10, shape=(10_000, 50)),
    Workload("continuous", "forest", 6, classes=0, shape=(100_000, 20), form="float32"),
    Workload("continuous", "forest", 2, shape=(2_000_000, 5), form="float32"),
    Workload("few-valued", "forest", 10, classes=5, shape=(100_000, 30), form="frame"),
    Workload("few-valued", "bagging", 10, classes=0, shape=(20_000, 40), form="float32"),
    Workload("mostly-zero", "forest", 20, shape=(10_000, 500), form="float32"),
    Workload("mostly-zero", "bagging", 6, classes=0, shape=(10_000, 100)),
    Workload("spambase", "bagging", 50, oob=True),
    Workload("spambase", "forest", 200, form="frame"),
    Workload("magic", "bagging", 20),
    Workload("adult", "forest", 30, form="frame"),
    Workload("covertype_binary", "forest", 2, form="float32"),
    Workload("covertype_7class_93k", "bagging", 4, classes=7),
    Workload("letters", "forest", 50, classes=26),
    Workload("fashion_mnist_12k", "forest", 20, classes=10, form="float32"),
    Workload("khan", "bagging", 100, classes=4),
    Workload("california", "bagging", 20, classes=0),
    Workload("diamonds", "forest", 20, classes=0, form="frame"),
    Workload("flights", "bagging", 2, classes=0, form="float32"),
]


def main() -> None:
    fitters = [name for name in peers.PEERS if name != "onnxruntime"]
    parser = workloads.parser(__doc__)
    parser.add_argument("--wide", action="store_true", help="many shapes, not the headline four")
    parser.add_argument("--peers", nargs="*", choices=fitters, default=fitters)
    parser.add_argument(
        "--simd", nargs="+", choices=["avx2", "scalar"], default=[], help="also cap BAGRS_SIMD"
    )
    parser.add_argument("--chart", type=Path, help="also draw the times to this file")
    args = parser.parse_args()

    libraries, races = ["bagrs", *args.peers], {}
    for library in libraries:
        peers.warm_up(library)
    with contextlib.ExitStack() as stack:
        capped = {
            f"bagrs {level}": stack.enter_context(Isolated("bagrs", level)) for level in args.simd
        }
        table = timing.RaceTable(f"Fit, {args.threads} threads", ["bagrs", *capped, *args.peers])
        for job in workloads.jobs(WIDE if args.wide else HEADLINE, args):
            contenders = {
                library: partial(peers.LIBRARIES[library], job.settings, job.X, job.y)
                for library in libraries
                if peers.can_fit(library, job.settings)
            }
            for name, process in capped.items():
                process.load(job.settings, job.X, job.y)
                contenders[name] = process.fit
            timings = timing.race(contenders, budget=0.4 if args.wide else 1.5, keep=job.error)
            table.add(job.name, timings, note=str)
            races[job.name] = timings
    table.summarise()
    if args.chart:
        chart.draw(races, args.chart)


if __name__ == "__main__":
    main()
