"""The tables that forests are timed on, and how a table becomes a job for any library."""

import argparse
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import bagrs
import numpy as np
import pandas as pd
import timing
from peers import Predict, Settings
from sklearn.datasets import make_classification, make_friedman1

TEST_ROWS = 10_000
GENERATED = ("continuous", "few-valued", "mostly-zero")


def generate(kind: str, rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy clusters for classes, or Friedman's first function when `classes` is 0."""
    if classes:
        X, y = make_classification(
            rows,
            columns,
            n_informative=min(max(columns // 2, 4), 20),
            n_redundant=min(columns // 7, 20),
            n_classes=classes,
            flip_y=0.1,
            random_state=0,
        )
    else:
        X, y = make_friedman1(rows, columns, noise=1.0, random_state=0)
    if kind == "few-valued":
        X = (2 * X / X.std(0)).round()
    elif kind == "mostly-zero":
        X = np.maximum(X - np.quantile(X, 0.9, axis=0), 0)
    return X, y


def _as_numbers(frame: pd.DataFrame, target: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Ordinal codes and no holes, shuffled: a problem that every peer can take as it is."""
    text = frame.select_dtypes(exclude="number")
    frame = frame.assign(**{name: pd.factorize(text[name], sort=True)[0] for name in text})
    order = np.random.default_rng(0).permutation(len(frame))
    return frame.fillna(-1).to_numpy(float)[order], target.to_numpy()[order]


@dataclass(frozen=True)
class Workload:
    table: str  # a kind of generated table, "spambase", or a table in `--data`
    model: str  # "bagging" tries every column at a split, "forest" the square root of them
    trees: int
    classes: int = 2  # 0 for regression
    shape: tuple[int, int] = (0, 0)  # of a generated table
    form: str = "float64"  # or "float32", or "frame"
    oob: bool = False

    @property
    def name(self) -> str:
        table = "{} {:,} by {:,}".format(self.table, *self.shape) if any(self.shape) else self.table
        task = f"{self.classes} classes" if self.classes else "regression"
        return f"{table}, {task}, {self.form}, {self.model}" + " with OOB" * self.oob


@dataclass
class Job:
    """A workload with its rows in hand."""

    name: str
    settings: Settings
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray

    def error(self, predict: Predict) -> str:
        """The error rate, or the root mean squared error, on the test rows."""
        predictions = predict(self.X_test)
        if self.settings.classes:
            return f"{np.mean(predictions != self.y_test):.1%}"
        return f"{np.sqrt(np.mean((predictions - self.y_test) ** 2)):.4g}"


def parser(description: str | None) -> argparse.ArgumentParser:
    options = timing.parser(description)
    options.add_argument("--trees", type=int, help="grow this many in every workload")
    options.add_argument("--max-rows", type=int, default=10**9, help="for a quick trial")
    return options


def _rows(workload: Workload, args: argparse.Namespace) -> tuple[Any, Any, int] | None:
    """The table and how many of its rows are for training. A real table keeps a fifth back."""
    if workload.table in GENERATED:
        rows, columns = min(workload.shape[0], args.max_rows), workload.shape[1]
        return *generate(workload.table, rows + TEST_ROWS, columns, workload.classes), rows
    if workload.table == "spambase":
        table = bagrs.datasets.load_spambase(return_X_y=True, as_frame=True)
    elif (table := timing.load_table(args.data, workload.table)) is None:
        return None
    X, y = _as_numbers(*table)
    y = pd.factorize(y)[0] if workload.classes else y.astype(float)
    return X, y, min(len(y) - min(len(y) // 5, TEST_ROWS), args.max_rows)


def jobs(workloads: Iterable[Workload], args: argparse.Namespace) -> Iterator[Job]:
    """Load the workloads that the options select, one at a time."""
    for workload in workloads:
        if not timing.selected(workload.name, args.only) or not (rows := _rows(workload, args)):
            continue
        X, y, n = rows
        X = pd.DataFrame(X) if workload.form == "frame" else X.astype(workload.form, order="C")
        per_split = X.shape[1] if workload.model == "bagging" else math.isqrt(X.shape[1])
        trees = args.trees or workload.trees
        settings = Settings(workload.classes, trees, per_split, workload.oob, args.threads)
        test = slice(n, n + TEST_ROWS)
        yield Job(f"{workload.name}, {trees} trees", settings, X[:n], y[:n], X[test], y[test])
