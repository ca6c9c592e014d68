"""The size and the loading time of a saved random forest, beside YDF's and scikit-learn's pickle.

All grow full trees with the same columns per split. bagrs leaves out its out-of-bag accounts, which
the others do not store. YDF takes its smallest form: compressed, and for serving only. Files are
read from the system's cache.
"""

import math
import os
import pickle
import tempfile
from functools import partial
from pathlib import Path

import bagrs
import sklearn.ensemble
import ydf
from timing import RaceTable, Table, load_table, parser, race, selected

CONTENDERS = ("bagrs", "YDF", "scikit-learn")


def workloads(folder):
    """Name, X, y, whether y holds classes, and trees."""
    yield "spambase", *bagrs.datasets.load_spambase(return_X_y=True, as_frame=True), True, 500
    if table := load_table(folder, "california"):
        X, y = (part.sample(frac=0.75, random_state=0) for part in table)
        yield "california (three quarters)", X, y, False, 100


def save_all(paths, X, y, classify, trees, threads):
    per_split = math.isqrt(X.shape[1]) if classify else X.shape[1] // 3
    name = "RandomForestClassifier" if classify else "RandomForestRegressor"
    settings = {"max_features": per_split, "n_jobs": threads, "random_state": 0}
    getattr(bagrs, name)(trees, **settings).fit(X, y).save(paths["bagrs"], oob=False)
    with paths["scikit-learn"].open("wb") as file:
        peer = getattr(sklearn.ensemble, name)(trees, **settings).fit(X, y)
        pickle.dump(peer, file, pickle.HIGHEST_PROTOCOL)
    learner = ydf.RandomForestLearner(
        label="target",
        task=ydf.Task.CLASSIFICATION if classify else ydf.Task.REGRESSION,
        num_trees=trees,
        num_candidate_attributes=per_split,
        max_depth=-1,
        min_examples=1,
        compute_oob_performances=False,
        num_threads=threads,
    )
    peer = learner.train(X.assign(target=y))
    peer.set_node_format(ydf.NodeFormat.BLOB_SEQUENCE_GZIP)
    peer.save(str(paths["YDF"]), pure_serving=True)


def size_of(path):
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def unpickle(path):
    with path.open("rb") as file:
        return pickle.load(file)


def main():
    options = parser(__doc__)
    options.add_argument("--trees", type=int, help="in place of each workload's own number")
    arguments = options.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)  # caps the threads of `bagrs.load`
    ydf.verbose(0)
    loaders = (bagrs.load, lambda path: ydf.load_model(str(path)), unpickle)
    sizes = {}
    times = RaceTable("Loading a saved forest", CONTENDERS)
    for name, X, y, classify, usual_trees in workloads(arguments.data):
        if not selected(name, arguments.only):
            continue
        trees = arguments.trees or usual_trees
        label = f"{name}, {trees} trees"
        with tempfile.TemporaryDirectory() as folder:
            paths = {contender: Path(folder, contender) for contender in CONTENDERS}
            save_all(paths, X, y, classify, trees, arguments.threads)
            sizes[label] = [size_of(path) for path in paths.values()]
            loads = map(partial, loaders, paths.values())
            times.add(label, race(dict(zip(CONTENDERS, loads, strict=True)), keep=type))

    table = Table("Size of a saved forest", "Workload", *CONTENDERS, "bagrs / smallest peer")
    for label, (ours, *peers) in sizes.items():
        megabytes = (f"{size / 1e6:.3g} MB" for size in (ours, *peers))
        table.row(label, *megabytes, f"{ours / min(peers):.2f}")


if __name__ == "__main__":
    main()
