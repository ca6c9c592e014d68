"""The bootstrap beside scipy, arch, foostrap and tsbootstrap's compiled backend.

Every contender returns a 95% percentile interval, whose width is printed beside its time.
bagrs, foostrap and tsbootstrap use `--threads`, except that callables run on one thread;
scipy and arch have no threads. The data is simulated, so `--data` is not used.
"""

import bagrs
import numba
import numpy as np
import timing
import tsbootstrap
from arch.bootstrap import IIDBootstrap, StationaryBootstrap
from foostrap import foostrap
from scipy import stats

# Fewer resamples of more rows, so that the slowest peer takes seconds.
RESAMPLES = {100: 9999, 10_000: 9999, 1_000_000: 199}
BLOCK_LENGTH = 20
# scipy's default is one batch of all resamples, which is slower and may not fit in memory.
SCIPY_BATCH_VALUES = 100_000


def axis_mean(x, axis):
    return x.mean(axis)


def contenders(workload, x, count, threads):
    """Calls that return (low, high), by name."""

    def ours(statistic, **options):
        options |= {"n_resamples": count, "method": "percentile", "rng": 0}
        return lambda: bagrs.bootstrap(x, statistic, **options).confidence_interval

    def scipy(statistic):
        batch = max(1, SCIPY_BATCH_VALUES // len(x))
        options = {"n_resamples": count, "method": "percentile", "batch": batch, "rng": 0}
        return lambda: stats.bootstrap((x,), statistic, **options).confidence_interval

    def arch(statistic, scheme, *length):
        return lambda: scheme(*length, x, seed=0).conf_int(statistic, count, "percentile").ravel()

    def foo(statistic):
        options = {"boot_samples": count, "ci_method": "percentile", "random_state": 0}
        return lambda: foostrap(x, statistic=statistic, **options).ci

    def compiled(statistic, method):
        options = {"n_bootstraps": count, "random_state": 0, "backend": "compiled"}
        options |= {"method": method, "statistic": statistic}
        tails = [0.025, 0.975]
        return lambda: np.quantile(tsbootstrap.bootstrap_reduce(x, **options).statistics, tails)

    if workload == "callable":
        return {"bagrs": ours(axis_mean), "scipy": scipy(axis_mean)}
    if workload == "stationary mean":
        blocks = tsbootstrap.StationaryBlock(avg_block_length=BLOCK_LENGTH)
        return {
            "bagrs": ours("mean", scheme="stationary", block_length=BLOCK_LENGTH, n_jobs=threads),
            "arch": arch(np.mean, StationaryBootstrap, BLOCK_LENGTH),
            "tsbootstrap": compiled("mean", blocks),
        }
    is_mean = workload == "mean"
    return {
        "bagrs": ours(workload, n_jobs=threads),
        "scipy": scipy(getattr(np, workload)),
        "arch": arch(getattr(np, workload), IIDBootstrap),
        "foostrap": foo("mean" if is_mean else "quantile"),
        "tsbootstrap": compiled("mean" if is_mean else ("quantile", 0.5), tsbootstrap.IID()),
    }


def main():
    parser = timing.parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=RESAMPLES, choices=RESAMPLES)
    parser.add_argument("--resamples", type=int, help="the same count at every size")
    options = parser.parse_args()
    numba.set_num_threads(options.threads)

    names = ["bagrs", "scipy", "arch", "foostrap", "tsbootstrap"]
    table = timing.RaceTable("Bootstrap: time (width of the interval)", names)
    rng = np.random.default_rng(0)
    for workload in ("mean", "median", "stationary mean", "callable"):
        for size in options.sizes:
            count = options.resamples or RESAMPLES[size]
            label = f"{workload}, n = {size:,}, {count:,} resamples"
            if not timing.selected(label, options.only):
                continue
            x = rng.normal(size=size)
            for compile_once in contenders(workload, x[:100], 20, options.threads).values():
                compile_once()
            timings = timing.race(contenders(workload, x, count, options.threads), budget=0.5)
            table.add(label, timings, lambda limits: f"{limits[1] - limits[0]:.2g}")
    table.summarise()


if __name__ == "__main__":
    main()
