import pickle
from collections import defaultdict
from fractions import Fraction

import bagrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

LEVELS = ["0.5", "0", "0.1", "0.25", "0.9", "1"]
QUANTILES = [float(level) for level in LEVELS]


def sample(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 3))
    return X, np.round(3 * X[:, 0] + rng.normal(size=n), 1)


def forest(n_estimators=10, **parameters):
    return bagrs.RandomForestRegressor(
        n_estimators, keep_targets=True, random_state=0, **parameters
    )


def direct_quantiles(model, X, y, queries):
    """Meinshausen's definition, in exact fractions."""
    training, found = model.apply(X), []
    weights = [model._bags.weights(tree) for tree in range(len(model))]
    for leaves in model.apply(queries):
        mass = defaultdict(Fraction)
        for tree, leaf in enumerate(leaves):
            rows = np.flatnonzero((training[:, tree] == leaf) & (weights[tree] > 0))
            shares = [Fraction(weight) for weight in weights[tree][rows]]
            total = sum(shares) * len(model)
            for target, share in zip(y[rows], shares, strict=True):
                mass[target] += share / total
        targets = sorted(mass)
        reached = np.cumsum([mass[target] for target in targets])
        found.append([targets[np.argmax(reached >= Fraction(level))] for level in LEVELS])
    return np.array(found)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"min_samples_leaf": 6},
        {"max_depth": 1},
        {"ccp_alpha": 0.03, "criterion": "absolute_error"},
        {"bootstrap": False, "max_features": 1, "min_samples_leaf": 4},
        {"scheme": "bayesian", "min_samples_leaf": 4},
        {"scheme": "circular", "block_length": 5, "max_leaf_nodes": 9},
        {"n_estimators": 20, "max_samples": 0.3},
    ],
)
def test_quantiles_equal_the_definition(parameters, weighted):
    (X, y), (queries, _) = sample(250, 0), sample(6, 1)
    weights = np.arange(250) % 5 * 0.375 if weighted else None
    model = forest(**parameters).fit(X, y, sample_weight=weights)
    expected = direct_quantiles(model, X, y, queries)
    assert_array_equal(model.predict_quantiles(queries, QUANTILES), expected)
    # One at a time, large leaves are searched rather than pooled.
    for quantile, column in zip(QUANTILES, expected.T, strict=True):
        assert_array_equal(model.predict_quantiles(queries, quantile), column)


def test_weighted_clusters_count_by_their_unrounded_weights():
    (X, y), (queries, _) = sample(250, 0), sample(6, 1)
    weights, groups = np.random.default_rng(2).lognormal(size=250), np.arange(250) // 5
    model = forest(min_samples_leaf=6).fit(X, y, sample_weight=weights, groups=groups)
    assert_allclose(model._bags.weights(0), model.inbag_counts()[0] * weights / weights.mean())
    expected = direct_quantiles(model, X, y, queries)
    assert_array_equal(model.predict_quantiles(queries, QUANTILES), expected)


def test_the_mean_of_the_quantiles_is_the_prediction():
    X, y = sample(200, 0)
    model = forest(min_samples_leaf=8).fit(X, y, sample_weight=1 + np.arange(200) % 3)
    quantiles = model.predict_quantiles(X[:10], (np.arange(5000) + 0.5) / 5000)
    assert_allclose(quantiles.mean(axis=1), model.predict(X[:10]), atol=np.ptp(y) / 5000)


def test_categories_holes_and_several_outputs():
    X, y = sample(150, 0)
    frame = pd.DataFrame(
        {"kind": np.array(list("abcde"))[(5 * X[:, 0]).astype(int)], "size": X[:, 1]}
    )
    frame.loc[::4, "size"] = np.nan
    targets = np.c_[y, X[:, 2]]
    model = bagrs.ExtraTreesRegressor(5, min_samples_leaf=4, keep_targets=True, random_state=0)
    found = model.fit(frame, targets).predict_quantiles(frame[:8], QUANTILES)
    for output, target in enumerate(targets.T):
        assert_array_equal(found[:, output], direct_quantiles(model, frame, target, frame[:8]))


def test_quantiles_depend_on_neither_batch_threads_nor_layout():
    (X, y), (queries, _) = sample(300, 0), sample(20_000, 1)
    model = forest(min_samples_leaf=3, n_jobs=3).fit(X, y)
    expected = model.predict_quantiles(queries, QUANTILES)
    model.set_params(n_jobs=1).fit(sparse.csr_array(X), y)
    assert_array_equal(model.predict_quantiles(queries, QUANTILES), expected)
    assert_array_equal(model.predict_quantiles(queries[-1:], QUANTILES), expected[-1:])


def test_quantiles_survive_warm_starts_pickles_and_files(tmp_path):
    X, y = sample(200, 0)
    expected = forest(40, min_samples_leaf=3).fit(X, y).predict_quantiles(X, QUANTILES)
    model = forest(5, min_samples_leaf=3, warm_start=True).set_params(keep_targets=False).fit(X, y)
    for size in (22, 40):
        model.set_params(n_estimators=size, keep_targets=True).fit(X, y)
    model.save(tmp_path / "model")
    for each in (model, pickle.loads(pickle.dumps(model)), bagrs.load(tmp_path / "model")):
        assert_array_equal(each.predict_quantiles(X, QUANTILES), expected)


def test_a_row_drawn_300_times_and_a_huge_weight_keep_their_share():
    X, y = np.zeros((3, 1)), np.array([1.0, 2.0, 3.0])
    model = forest(max_samples=900).fit(X, y)
    assert_array_equal(model.predict_quantiles(X[:1], [0.2, 0.5, 0.8]), [[1, 2, 3]])
    model = forest(bootstrap=False).fit(X, y, sample_weight=[1, 1e12, 1])
    assert_array_equal(model.predict_quantiles(X[:1], [0, 1e-6, 1 - 1e-6, 1]), [[1, 2, 2, 3]])


def test_a_refit_without_keep_targets_forgets_them():
    X, y = sample(50, 0)
    model = forest().fit(X, y).set_params(keep_targets=False).fit(X, y)
    with pytest.raises(ValueError, match="keep_targets=True"):
        model.predict_quantiles(X, 0.5)


@pytest.mark.parametrize("quantiles", [[50], -0.1, [np.nan], [], [[0.5]], "median", None])
def test_bad_quantiles_are_refused(quantiles):
    X, y = sample(50, 0)
    with pytest.raises(ValueError, match=r"^quantiles "):
        forest().fit(X, y).predict_quantiles(X, quantiles)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("values", lambda values: values[:0]),
        ("bounds", lambda bounds: bounds[1:]),
        ("bounds", lambda bounds: np.where(bounds == 3, 2**32 - 1, bounds)),
        ("entries", lambda entries: entries[:, 1:]),
        ("entries", np.zeros_like),
    ],
)
def test_damaged_targets_are_an_error_and_no_crash(name, damage):
    X, y = sample(50, 0)
    model = forest().fit(X, y)
    model._leaf_targets[name] = damage(model._leaf_targets[name])
    with pytest.raises(ValueError, match="do not match the trees"):
        model.predict_quantiles(X, 0.5)
