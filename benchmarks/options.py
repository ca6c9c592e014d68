"""Time each of scikit-learn's options in both libraries, with the test score in brackets.

The score is accuracy or R², so higher is better.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import bagrs
import numpy as np
import timing
import workloads
from isolated import peak_memory
from peers import Settings
from scipy import sparse
from sklearn import ensemble, tree

COLUMNS = 20
RISING = [1, 0, 0, 1, 1] + [0] * (COLUMNS - 5)

# The class, its options, and how the table differs from the plain one.
ENSEMBLES = [
    ("RandomForestClassifier", {}, ""),
    ("RandomForestRegressor", {}, ""),
    ("RandomForestClassifier", {"criterion": "entropy"}, ""),
    ("RandomForestRegressor", {"criterion": "poisson"}, "counts"),
    ("RandomForestRegressor", {"criterion": "absolute_error", "max_features": 4}, ""),
    ("ExtraTreesClassifier", {}, ""),
    ("ExtraTreesRegressor", {}, ""),
    ("RandomForestClassifier", {"max_leaf_nodes": 200}, ""),
    ("RandomForestClassifier", {"min_impurity_decrease": 2e-4}, ""),
    ("RandomForestClassifier", {"min_weight_fraction_leaf": 0.001}, ""),
    ("RandomForestRegressor", {"monotonic_cst": RISING}, ""),
    ("RandomForestClassifier", {"ccp_alpha": 2e-4}, ""),
    ("RandomForestClassifier", {"bootstrap": False}, "weights"),
    ("RandomForestClassifier", {"warm_start": True}, ""),
    ("BaggingClassifier", {"max_features": 0.5}, ""),
    ("BaggingClassifier", {"bootstrap_features": True}, ""),
    ("RandomForestClassifier", {}, "three outputs"),
    ("RandomForestRegressor", {}, "three outputs"),
    ("RandomForestClassifier", {}, "missing values"),
    ("RandomForestClassifier", {}, "sparse"),
]
TREES = [
    ("DecisionTreeClassifier", {}, ""),
    ("DecisionTreeClassifier", {"max_depth": 5}, ""),
    ("DecisionTreeClassifier", {"criterion": "entropy"}, ""),
    ("DecisionTreeClassifier", {"splitter": "random"}, ""),
    ("DecisionTreeClassifier", {}, "weights"),
    ("DecisionTreeRegressor", {}, ""),
    ("DecisionTreeRegressor", {"criterion": "poisson"}, "counts"),
    ("DecisionTreeRegressor", {"criterion": "absolute_error"}, ""),
]


@dataclass
class Data:
    training: tuple[Any, np.ndarray, np.ndarray | None]
    test: tuple[Any, np.ndarray]


def random_sparse(rows: int, columns: int, density: float) -> tuple[sparse.csr_array, np.ndarray]:
    """A table like word counts, and two classes that depend on a fifth of its columns."""
    rng = np.random.default_rng(0)
    X = sparse.random_array((rows, columns), density=density, format="csr", rng=rng)
    score = X @ (rng.normal(size=columns) * (rng.random(columns) < 0.2))
    return X, (score + rng.normal(size=rows) / 10 > 0).astype(int)


def data(classes: int, variant: str, rows: int) -> Data:
    rng = np.random.default_rng(0)
    X, y = workloads.generate("continuous", rows + workloads.TEST_ROWS, COLUMNS, classes)
    if variant == "counts":
        y = rng.poisson(y.clip(0)).astype(float)
    elif variant == "three outputs":
        others = np.column_stack([X[:, 0] * X[:, 1], X[:, 2] + X[:, 3]])
        y = np.column_stack([y, others > 0 if classes else 10 * others])
    elif variant == "missing values":
        X[rng.random(X.shape) < 0.1] = np.nan
    elif variant == "sparse":
        X, y = random_sparse(len(y), 2_000, density=0.01)
    weights = rng.lognormal(size=rows) if variant == "weights" else None
    return Data((X[:rows], y[:rows], weights), (X[rows:], y[rows:]))


def fit(estimator: Any, options: dict[str, Any], table: Data) -> Any:
    model = estimator(random_state=0, **options)
    if options.get("warm_start"):
        model.set_params(n_estimators=options["n_estimators"] // 2).fit(*table.training)
    return model.set_params(**options).fit(*table.training)


def score(table: Data, model: Any) -> str:
    return f"{model.score(*table.test):.3f}"


def race(title: str, cases: list[Any], peer: Any, shared: dict[str, Any], args: Any) -> None:
    results = timing.RaceTable(title, ["bagrs", "scikit-learn"], label="Option")
    for name, options, variant in cases:
        stated = [key if key == "monotonic_cst" else f"{key}={options[key]}" for key in options]
        label = ", ".join(filter(None, [name, *stated, variant]))
        if timing.selected(label, args.only):
            table = data(2 if name.endswith("Classifier") else 0, variant, args.rows)
            contenders = {
                library: partial(fit, getattr(module, name), options | shared, table)
                for library, module in (("bagrs", bagrs), ("scikit-learn", peer))
            }
            # scikit-learn's bagging starts worker processes on its first call.
            warm_up = name.startswith("Bagging")
            timings = timing.race(
                contenders, budget=0.5, warm_up=warm_up, keep=partial(score, table)
            )
            results.add(label, timings, note=str)
    results.summarise()


def sparse_memory(rows: int, threads: int) -> None:
    X, y = random_sparse(rows, 50_000, density=0.001)
    settings = Settings(classes=2, trees=4, columns_per_split=223, threads=threads)
    timing.Table("Sparse memory", "Table", "Non-zeros", "Trees", "Peak above the input").row(
        f"{rows:,} by 50,000",
        f"{X.nnz:,}",
        settings.trees,
        f"{peak_memory('bagrs', settings, X, y) / 1e6:.0f} MB",
    )


def main() -> None:
    parser = timing.parser(__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="five times as many for memory")
    parser.add_argument("--trees", type=int, default=100)
    args = parser.parse_args()

    shape = f"{args.rows:,} rows by {COLUMNS} columns"
    shared = {"n_estimators": args.trees, "n_jobs": args.threads, "oob_score": False}
    race(f"{args.trees} trees, {shape}, {args.threads} threads", ENSEMBLES, ensemble, shared, args)
    race(f"One tree, {shape}", TREES, tree, {}, args)
    if timing.selected("sparse memory", args.only):
        sparse_memory(5 * args.rows, args.threads)


if __name__ == "__main__":
    main()
