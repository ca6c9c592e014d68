"""Intervals, sets, quantiles and standard errors: how right, how fast, and in how much memory.

`--only` picks among the parts: intervals, sets, spread, quantiles, errors and memory.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import bagrs
import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits
from timing import RaceTable, Table, duration, load_table, parser, race, selected

QUANTILES = [0.05, 0.5, 0.95]


def scaled(size: int, options: argparse.Namespace) -> int:
    return round(size * options.scale)


def splits(names: list[str], options: argparse.Namespace) -> Any:
    """Each table's name, then a random 80/20 split of it. Nothing without `--data`."""
    for name in names:
        if (table := load_table(options.data, name)) is not None:
            yield name, *train_test_split(*table, test_size=0.2, random_state=0)


def intervals(options: argparse.Namespace) -> None:
    table = Table("90% intervals", "Table", "Covered", "Narrower than a constant width by")
    tables = splits(["california", "diamonds", "king_county_houses"], options)
    for name, X, X_test, y, y_test in tables:
        model = bagrs.RandomForestRegressor(random_state=0, n_jobs=options.threads).fit(X, y)
        low, high = model.predict_interval(X_test).T
        constant = 2 * np.nanquantile(np.abs(y - model.oob_.predictions), 0.9)
        covered = np.mean((low <= y_test) & (y_test <= high))
        table.row(name, f"{covered:.1%}", f"{1 - np.mean(high - low) / constant:.1%}")


def sets(options: argparse.Namespace) -> None:
    table = Table(
        "90% sets", "Table", "Leaf size", "by_class", "Covered, per class", "Classes per set"
    )
    for name, X, X_test, y, y_test in splits(["adult", "bank_marketing"], options):
        model = bagrs.RandomForestClassifier(random_state=0, n_jobs=options.threads)
        for leaf, by_class in ((1, True), (1, False), (10, True)):
            held = (
                model.set_params(min_samples_leaf=leaf)
                .fit(X, y)
                .predict_set(X_test, by_class=by_class)
            )
            shares = [
                f"{label}: {held[y_test == label, place].mean():.1%}"
                for place, label in enumerate(model.classes_)
            ]
            table.row(name, leaf, by_class, ", ".join(shares), f"{held.sum(axis=1).mean():.2f}")


def spread(options: argparse.Namespace) -> None:
    """Disjoint samples of a table stand in for repeated training samples."""
    rows = scaled(800, options)
    table = Table(
        f"Standard errors from {rows} trees on each of 20 disjoint samples of {rows} rows",
        "Table",
        "Leaf size",
        "Root-mean-square standard error over the spread of the predictions",
    )
    names = ["california", "diamonds", "adult", "bank_marketing"]
    for name, X, X_test, y, _ in splits(names, options):
        classifies = name in ("adult", "bank_marketing")
        kind = bagrs.RandomForestClassifier if classifies else bagrs.RandomForestRegressor
        for leaf in (1, 5):
            model = kind(rows, min_samples_leaf=leaf, oob_score=False, n_jobs=options.threads)
            predict = model.predict_proba if classifies else model.predict
            predictions, errors = [], []
            for seed in range(20):
                part = slice(seed * rows, (seed + 1) * rows)
                model.set_params(random_state=seed).fit(X[part], y[part])
                predictions.append(predict(X_test[:500]))
                errors.append(model.predict_standard_error(X_test[:500]))
            ratio = np.square(errors).mean() / np.var(predictions, axis=0, ddof=1).mean()
            table.row(name, leaf, f"{np.sqrt(ratio):.2f}")


def friedman(rows: int, queries: int) -> tuple[Any, Any, Any, Any]:
    X, y = make_friedman1(rows + queries, noise=1.0, random_state=0)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def quantiles(options: argparse.Namespace) -> None:
    from quantile_forest import RandomForestQuantileRegressor

    rows = scaled(10_000, options)
    X, y, X_test, y_test = friedman(rows, rows)
    title = f"Three quantiles of {rows:,} rows from 100 trees on {rows:,} (share within 5% to 95%)"
    table = RaceTable(title, ["bagrs", "quantile-forest"])
    for leaf in (1, 5, 20):
        shared = {"min_samples_leaf": leaf, "max_features": 3, "n_jobs": options.threads}
        ours = bagrs.RandomForestRegressor(keep_targets=True, random_state=0, **shared).fit(X, y)
        # By default the peer keeps one target of each leaf, which is exact for the smallest only.
        peer = RandomForestQuantileRegressor(
            max_samples_leaf=1 if leaf == 1 else None, random_state=0, **shared
        ).fit(X, y)
        contenders = {
            "bagrs": partial(ours.predict_quantiles, X_test, QUANTILES),
            "quantile-forest": partial(peer.predict, X_test, QUANTILES, weighted_leaves=leaf > 1),
        }
        table.add(
            f"leaves of {leaf} or more",
            race(contenders),
            lambda found: f"{np.mean((found[:, 0] <= y_test) & (y_test <= found[:, 2])):.1%}",
        )
    table.summarise()


def first_standard_errors(model: Any, X: Any) -> Any:
    """As on the first call: the peer keeps nothing between calls either."""
    model._cache.clear()
    return model.predict_standard_error(X)


def errors(options: argparse.Namespace) -> None:
    from forestci import random_forest_error

    def peer_errors(model: Any, shape: tuple[int, int], X: Any) -> Any:
        return np.sqrt(random_forest_error(model, shape, X))

    table = RaceTable("Standard errors (their mean)", ["bagrs", "forestci"])
    for sizes in ((1000, 1000, 1000), (2000, 2000, 10_000)):
        rows, trees, queries = (scaled(size, options) for size in sizes)
        X, y, X_test, _ = friedman(rows, queries)
        shared = {"max_features": 3, "n_jobs": options.threads, "random_state": 0}
        ours = bagrs.RandomForestRegressor(trees, **shared).fit(X, y)
        peer = RandomForestRegressor(trees, **shared).fit(X, y)
        contenders = {
            "bagrs": partial(first_standard_errors, ours, X_test),
            "forestci": partial(peer_errors, peer, X.shape, X_test),
        }
        label = f"{trees:,} trees on {rows:,} rows, {queries:,} queries"
        table.add(label, race(contenders), lambda found: f"{found.mean():.2f}")
    table.summarise()


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def memory_of(method: str, parameters: dict[str, Any], rows: int) -> tuple[float, float, float]:
    """In a fresh process: the peak memory after the fit and after the call, and the call's time."""
    X, y, X_test, _ = friedman(rows, rows)
    model = bagrs.RandomForestRegressor(max_features=3, random_state=0, **parameters).fit(X, y)
    before, start = peak_megabytes(), time.perf_counter()
    getattr(model, method)(X_test, *([QUANTILES] if method == "predict_quantiles" else []))
    return before, peak_megabytes(), time.perf_counter() - start


def memory(options: argparse.Namespace) -> None:
    rows = scaled(50_000, options)
    title = f"Peak memory at {rows:,} training rows and {rows:,} queries"
    table = Table(title, "Method", "Forest", "After the fit", "After the call", "Call")
    for method, parameters in (
        ("predict_interval", {}),
        ("predict_quantiles", {"keep_targets": True}),
        ("predict_quantiles", {"keep_targets": True, "max_depth": 3}),
        ("predict_standard_error", {"n_estimators": 5700, "max_depth": 4, "oob_score": False}),
    ):
        # A child of this process would inherit its peak.
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            job = pool.submit(memory_of, method, parameters | {"n_jobs": options.threads}, rows)
            before, after, seconds = job.result()
        forest = ", ".join(f"{name}={value}" for name, value in parameters.items()) or "default"
        table.row(method, forest, f"{before:.0f} MB", f"{after:.0f} MB", duration(seconds))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--scale", type=float, default=1.0, help="shrinks the chosen sizes")
    options = arguments.parse_args()
    with threadpool_limits(options.threads):
        for part in (intervals, sets, spread, quantiles, errors, memory):
            if selected(part.__name__, options.only):
                part(options)


if __name__ == "__main__":
    main()
