"""The table of Breiman (1996), "Bagging Predictors", Machine Learning 24, made again.

Each figure is a mean over random 90/10 splits, except on letters, which is split once. A row holds
if the bag beats the pruned tree and is at most two standard errors of the difference above his.

He took 100 splits. Means of 100 range from 7.1% to 9.3% on ionosphere and from 3.4% to 4.5% on
breast_cancer, so luck would decide those rows. The bag gets 3,000, which also narrows the margin
that it is allowed. The pruned tree, which is slower, is compared with it on the first 100.
"""

import math
import sys
from typing import NamedTuple

import bagrs
import numpy as np
from sklearn.model_selection import ShuffleSplit
from timing import Table, load_table, parser, selected


class Published(NamedTuple):
    """Errors in percent, or mean squared errors."""

    has_classes: bool
    tree: float
    bagged: float
    standard_error: float


LETTERS_TESTED = 5000
TREE_SPLITS = 100


def binomial_standard_error(percent):
    return math.sqrt(percent * (100 - percent) / LETTERS_TESTED)


PUBLISHED = {
    "breast_cancer": Published(True, 5.9, 3.7, 0.2),
    "ionosphere": Published(True, 11.2, 7.9, 0.4),
    "glass": Published(True, 30.4, 23.6, 0.9),
    "soybean": Published(True, 8.6, 6.8, 0.3),
    "letters": Published(True, 12.6, 6.4, binomial_standard_error(6.4)),
    "boston": Published(False, 20.0, 11.6, 0.6),
    "ozone": Published(False, 23.9, 18.8, 0.6),
}


def errors(X, y, has_classes, splits, threads):
    """The errors of the pruned tree and of the bag, split by split."""
    of_tree, of_bag = [], []
    for seed, (train, test) in enumerate(splits.split(X)):
        shared = {"random_state": seed, "n_jobs": threads, "oob_score": False}
        if has_classes:
            tree = bagrs.DecisionTreeClassifier(ccp_alpha="cv", random_state=seed)
            bag = bagrs.BaggingClassifier(n_estimators=50, voting="hard", **shared)
        else:
            tree = bagrs.DecisionTreeRegressor(ccp_alpha="cv", random_state=seed)
            bag = bagrs.BaggingRegressor(n_estimators=25, **shared)
        for model, found in [(bag, of_bag)] + [(tree, of_tree)] * (seed < TREE_SPLITS):
            guess = model.fit(X.iloc[train], y[train]).predict(X.iloc[test])
            found.append(
                np.mean(100 * (guess != y[test]) if has_classes else (guess - y[test]) ** 2)
            )
    return np.array(of_tree), np.array(of_bag)


def main():
    options = parser(__doc__)
    options.add_argument("--splits", type=int, default=3000)
    args = options.parse_args()
    if args.data is None:
        print("\nSkipped: these tables need --data.")
        return

    table = Table(
        "Breiman's table (standard errors in brackets)",
        *("Data", "Loss", "His tree", "Pruned tree", "His bag", "Bag", "Holds"),
    )
    all_hold = True
    for name, his in PUBLISHED.items():
        if not selected(name, args.only):
            continue
        X, y = load_table(args.data, name)
        count, size = (1, LETTERS_TESTED) if name == "letters" else (args.splits, 0.1)
        splits = ShuffleSplit(count, test_size=size, random_state=0)
        of_tree, of_bag = errors(X, y.to_numpy(), his.has_classes, splits, args.threads)
        tree, bagged = of_tree.mean(), of_bag.mean()
        if name == "letters":
            standard_error = binomial_standard_error(bagged)
        else:
            standard_error = of_bag.std(ddof=1) / math.sqrt(count)
        limit = his.bagged + 2 * math.hypot(standard_error, his.standard_error)
        holds = bagged <= limit and of_bag[:TREE_SPLITS].mean() < tree
        all_hold &= holds
        table.row(
            name,
            "error, %" if his.has_classes else "mean squared error",
            his.tree,
            f"{tree:.1f}",
            f"{his.bagged} ({his.standard_error:.1f})",
            f"{bagged:.1f} ({standard_error:.1f})",
            "yes" if holds else "no",
        )
    sys.exit(not all_hold)


if __name__ == "__main__":
    main()
