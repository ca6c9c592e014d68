"""bagrs and its peers behind one interface: `fit(settings, X, y)` returns a predicting function.

All grow the same number of full-depth trees, with the same columns per split, threads and
out-of-bag setting. Whatever conversion a library needs is part of its time. Libraries are imported
on first use, so only those that are raced need to be installed.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Predict = Callable[[Any], np.ndarray]


@dataclass(frozen=True)
class Settings:
    classes: int  # 0 for regression
    trees: int
    columns_per_split: int
    oob: bool = False
    threads: int = 2


def _forest(library: Any, settings: Settings, **options: Any) -> Any:
    """An unfitted forest from a library that has scikit-learn's names."""
    forest = library.RandomForestClassifier if settings.classes else library.RandomForestRegressor
    return forest(
        n_estimators=settings.trees,
        max_features=settings.columns_per_split,
        n_jobs=settings.threads,
        random_state=0,
        **options,
    )


def fit_bagrs(settings: Settings, X: Any, y: np.ndarray) -> Predict:
    import bagrs

    return _forest(bagrs, settings, oob_score=settings.oob, verbose=0).fit(X, y).predict


def fit_scikit_learn(settings: Settings, X: Any, y: np.ndarray) -> Predict:
    from sklearn import ensemble

    return _forest(ensemble, settings, oob_score=settings.oob).fit(X, y).predict


def fit_intelex(settings: Settings, X: Any, y: np.ndarray) -> Predict:
    from sklearnex import ensemble

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
        model = _forest(ensemble, settings, oob_score=settings.oob).fit(X, y)
    if not hasattr(model, "_onedal_estimator"):
        raise RuntimeError("scikit-learn-intelex fell back to scikit-learn")
    return model.predict


def fit_snapml(settings: Settings, X: Any, y: np.ndarray) -> Predict:
    import snapml

    model = _forest(snapml, settings).fit(np.asarray(X), y)
    return lambda X: model.predict(np.asarray(X))


def fit_ydf(settings: Settings, X: Any, y: np.ndarray) -> Predict:
    import ydf

    def by_name(X: Any) -> dict[str, np.ndarray]:
        return {f"x{number}": column for number, column in enumerate(np.asarray(X).T)}

    ydf.verbose(0)
    model = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if settings.classes else ydf.Task.REGRESSION,
        num_trees=settings.trees,
        num_candidate_attributes=settings.columns_per_split,
        max_depth=-1,
        min_examples=1,
        compute_oob_performances=settings.oob,
        num_threads=settings.threads,
    ).train(by_name(X) | {"y": y})
    labels = np.array(model.label_classes(), dtype=int) if settings.classes else None

    def predict(X: Any) -> np.ndarray:
        answers = model.predict(by_name(X), num_threads=settings.threads)
        if labels is None:
            return answers
        return labels[answers.argmax(1) if answers.ndim == 2 else (answers > 0.5).astype(int)]

    return predict


def fit_biosphere(settings: Settings, X: Any, y: np.ndarray) -> Predict:
    """It only regresses, but squared error on 0 and 1 ranks splits as Gini does."""
    import biosphere

    model = biosphere.RandomForest(
        n_estimators=settings.trees,
        max_depth=None,
        max_features=settings.columns_per_split,
        n_jobs=settings.threads,
    )
    fit = model.fit_predict_oob if settings.oob else model.fit
    fit(np.asarray(X, dtype=float), np.asarray(y, dtype=float))

    def predict(X: Any) -> np.ndarray:
        means = model.predict(np.asarray(X, dtype=float))
        return means > 0.5 if settings.classes else means

    return predict


def fit_onnxruntime(settings: Settings, X: Any, y: np.ndarray) -> Predict:
    """scikit-learn's forest, converted. Only its predictions are worth timing."""
    import onnxruntime
    import skl2onnx
    from sklearn import ensemble

    model = _forest(ensemble, settings).fit(X, y)
    graph = skl2onnx.to_onnx(
        model,
        np.asarray(X, dtype=np.float32)[:1],
        options={"zipmap": False} if settings.classes else None,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    # Otherwise its idle threads keep a core busy while the next contender runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    output = [session.get_outputs()[0].name]
    return lambda X: session.run(output, {"X": np.asarray(X, dtype=np.float32)})[0].ravel()


LIBRARIES = {
    "bagrs": fit_bagrs,
    "scikit-learn": fit_scikit_learn,
    "intelex": fit_intelex,
    "ydf": fit_ydf,
    "biosphere": fit_biosphere,
    "snapml": fit_snapml,
    "onnxruntime": fit_onnxruntime,
}
PEERS = [name for name in LIBRARIES if name != "bagrs"]


def can_fit(library: str, settings: Settings) -> bool:
    if library == "biosphere":
        return settings.classes <= 2
    return not (library == "snapml" and settings.oob)


def warm_up(library: str) -> None:
    """Import a library and start its threads, so that no race pays for that."""
    X = np.random.default_rng(0).random((50, 2))
    LIBRARIES[library](Settings(classes=2, trees=2, columns_per_split=1), X, np.arange(50) % 2)(X)
