"""Permutation importance, SHAP values and partial dependence against their peers.

Every library explains its own full-depth forest of the same size. Fitting is not timed.
"""

import argparse
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import peers
import shap
import timing
import workloads
from sklearn import inspection
from workloads import Job, Workload

WORKLOADS = [
    Workload("spambase", "forest", 100),
    Workload("magic", "forest", 100),
    Workload("letters", "forest", 30, classes=26),
    Workload("california", "forest", 50, classes=0),
]
GRID_POINTS = 20

Contenders = dict[str, Callable[[], Any]]


def importance(job: Job, ours: Any, theirs: Any, args: argparse.Namespace) -> Contenders:
    """One repeat on the training rows. scikit-learn's forest predicts on all the threads."""
    return {
        "bagrs": lambda: ours.oob_importance(job.X, job.y),
        "scikit-learn": lambda: inspection.permutation_importance(
            theirs, job.X, job.y, n_repeats=1, random_state=0
        ),
    }


def shap_values(job: Job, ours: Any, theirs: Any, args: argparse.Namespace) -> Contenders:
    """shap has one thread; building its explainer is not timed."""
    rows, explainer = job.X_test[: args.shap_rows], shap.TreeExplainer(theirs)
    model = inspect.getclosurevars(peers.fit_ydf(job.settings, job.X, job.y)).nonlocals["model"]
    named = {f"x{number}": column for number, column in enumerate(rows.T)}
    return {
        "bagrs": lambda: ours.shap_values(rows),
        "shap": lambda: explainer.shap_values(rows, check_additivity=False),
        "ydf": lambda: model.predict_shap(named, num_threads=args.threads),
    }


def dependence(job: Job, ours: Any, theirs: Any, args: argparse.Namespace) -> Contenders:
    """The mean over the test rows, for the column that the trees lean on most."""
    column = int(ours.feature_importances_.argmax())
    grid = np.linspace(*np.quantile(job.X[:, column], [0.05, 0.95]), GRID_POINTS)
    return {
        "bagrs": lambda: ours.partial_dependence(job.X_test, column, grid=grid),
        "scikit-learn": lambda: inspection.partial_dependence(
            theirs, job.X_test, [column], custom_values={column: grid}, method="brute"
        ),
    }


def main() -> None:
    options = workloads.parser(__doc__)
    options.add_argument("--shap-rows", type=int, default=32, help="the rows to explain")
    args = options.parse_args()
    models = []
    for job in workloads.jobs(WORKLOADS, args):
        fits = (peers.fit_bagrs, peers.fit_scikit_learn)
        # Each returns its model's bound `predict`.
        models.append((job, *(fit(job.settings, job.X, job.y).__self__ for fit in fits)))
    for title, contenders, names in (
        ("Permutation importance", importance, ["scikit-learn"]),
        (f"SHAP values of {args.shap_rows} rows", shap_values, ["shap", "ydf"]),
        (f"Partial dependence at {GRID_POINTS} values", dependence, ["scikit-learn"]),
    ):
        table = timing.RaceTable(title, ["bagrs", *names])
        for job, ours, theirs in models:
            table.add(job.name, timing.race(contenders(job, ours, theirs, args), budget=0.5))
        table.summarise()


if __name__ == "__main__":
    main()
