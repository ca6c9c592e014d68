"""An ensemble is its members: their bags, their votes and their out-of-bag accounts."""

import bagrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import rankdata
from trees import tables
from trees.tables import estimator, numbers

seeds = st.integers(0, 2**32 - 1)


def answers(model, X):
    """Members by rows by width: each member's votes, class shares or predictions."""
    each = np.array([numbers(tree, X).reshape(len(X), -1) for tree in model.estimators_])
    if getattr(model, "voting", "soft") == "hard":
        return np.eye(each.shape[2])[each.argmax(2)]
    return each


def recount(model, X):
    """Each row's mean answer from the members that left it out; NaN if none did."""
    left_out = model.inbag_counts() == 0
    with np.errstate(invalid="ignore"):
        return (answers(model, X) * left_out[..., None]).sum(0) / left_out.sum(0)[:, None]


@given(
    seed=seeds,
    n_rows=st.sampled_from([10, 255, 257, 1500]),
    classes=st.sampled_from([2, 3, 7]),
    voting=st.sampled_from(["hard", "soft"]),
    max_depth=st.sampled_from([None, 3]),
    missing=st.sampled_from([0.0, 0.1]),
)
def test_a_classifier_is_the_vote_of_its_members(seed, n_rows, classes, voting, max_depth, missing):
    rng = np.random.default_rng(seed)
    X, new = (tables.mixed(rng, n_rows, 9, missing) for _ in range(2))
    y = tables.target(rng, X, "gini", classes=classes)
    model = bagrs.RandomForestClassifier(
        12, voting=voting, max_depth=max_depth, random_state=seed
    ).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(new), answers(model, new).mean(0), atol=1e-12)
    np.testing.assert_array_equal(model.predict(new), model.predict_proba(new).argmax(1))

    np.testing.assert_allclose(model.oob_decision_function_, recount(model, X), atol=1e-12)
    np.testing.assert_array_equal(model.oob_.counts, (model.inbag_counts() == 0).sum(0))
    scored = model.oob_.counts > 0
    wrong = model.oob_decision_function_[scored].argmax(1) != y[scored]
    assert model.oob_.error == pytest.approx(wrong.mean())
    assert model.oob_.curve[-1] == pytest.approx(wrong.mean())


@given(
    seed=seeds,
    n_rows=st.sampled_from([10, 255, 257, 1500]),
    outputs=st.integers(1, 3),
    missing=st.sampled_from([0.0, 0.1]),
)
def test_a_regressor_is_the_mean_of_its_members(seed, n_rows, outputs, missing):
    rng = np.random.default_rng(seed)
    X, new = (tables.mixed(rng, n_rows, 9, missing) for _ in range(2))
    y = tables.target(rng, X, "squared_error", outputs=outputs)
    model = bagrs.RandomForestRegressor(12, random_state=seed).fit(X, y)
    mean = answers(model, new).mean(0)
    np.testing.assert_allclose(model.predict(new).reshape(mean.shape), mean, atol=1e-12)

    expected = recount(model, X).reshape(y.shape)
    np.testing.assert_allclose(model.oob_prediction_, expected, atol=1e-12)
    assert model.oob_.error == pytest.approx(np.nanmean((expected - y) ** 2))
    assert model.oob_.curve[-1] == pytest.approx(model.oob_.error)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_row_gets_the_same_bits_alone_in_a_batch_and_as_sparse(rng, criterion):
    X, new = tables.mixed(rng, 500, 12), tables.mixed(rng, 25_000, 12)
    model = estimator("RandomForest", criterion, n_estimators=37, min_samples_leaf=2)
    batch = numbers(model.fit(X, tables.target(rng, X, criterion, classes=3)), new)
    for start, size in [(0, 1), (24_999, 1), (100, 3), (9_990, 17), (20_000, 300)]:
        rows = slice(start, start + size)
        np.testing.assert_array_equal(numbers(model, new[rows]), batch[rows])
        np.testing.assert_array_equal(numbers(model, sparse.csr_array(new[rows])), batch[rows])


def test_a_bag_holds_n_draws_and_about_63_percent_of_the_rows(rng):
    n, bags = 500, 200
    model = bagrs.BaggingRegressor(n_estimators=bags, random_state=0)
    counts = model.fit(np.zeros((n, 1)), rng.normal(size=n)).inbag_counts()
    assert set(counts.sum(1)) == {n}
    shares = (counts > 0).mean(1)
    assert abs(shares.mean() - (1 - (1 - 1 / n) ** n)) < 4 * shares.std() / np.sqrt(bags)


def test_neighbouring_seeds_and_threads_share_no_bag(rng):
    X, y = rng.normal(size=(200, 2)), rng.normal(size=200)
    models = [bagrs.BaggingRegressor(n_estimators=4, n_jobs=4, random_state=s) for s in (1, 2)]
    bags = np.vstack([model.fit(X, y).inbag_counts() for model in models])
    assert len(np.unique(bags, axis=0)) == 8


@given(seed=seeds, criterion=st.sampled_from(["gini", "squared_error"]))
def test_a_monotone_transform_leaves_the_in_bag_partition_unchanged(seed, criterion):
    rng = np.random.default_rng(seed)
    X = tables.mixed(rng, 400, 12)
    y = tables.target(rng, X, criterion)
    partitions = []
    for table in (X, np.arcsinh(X) * 1e-7, rankdata(X, method="dense", axis=0) ** 3.0):
        model = estimator("RandomForest", criterion, n_estimators=3, oob_score=False).fit(table, y)
        partitions.append(model.apply(table)[model.inbag_counts().T > 0])
    np.testing.assert_array_equal(partitions[0], partitions[1])
    np.testing.assert_array_equal(partitions[0], partitions[2])


@pytest.mark.parametrize(("task", "criterion"), [("Classifier", "gini"), ("Regressor", "poisson")])
def test_bagging_is_a_random_forest_that_tries_every_column(rng, task, criterion):
    X, new = tables.mixed(rng, 400, 12), tables.mixed(rng, 400, 12)
    y = tables.target(rng, X, criterion)
    bag = getattr(bagrs, f"Bagging{task}")(n_estimators=20, random_state=5)
    forest = getattr(bagrs, f"RandomForest{task}")(20, max_features=None, random_state=5)
    np.testing.assert_array_equal(numbers(bag.fit(X, y), new), numbers(forest.fit(X, y), new))


def test_bagging_lowers_variance(rng):
    new, trees, bags = rng.random((100, 3)), [], []
    for seed in range(30):
        X = rng.random((150, 3))
        y = X.sum(1) + rng.normal(size=150)
        trees.append(bagrs.DecisionTreeRegressor(random_state=seed).fit(X, y).predict(new))
        bags.append(bagrs.BaggingRegressor(random_state=seed).fit(X, y).predict(new))
    tree, bag = (((p - np.mean(p, axis=0)) ** 2).mean(1) for p in (trees, bags))
    assert np.mean(tree - bag) > 4 * np.std(tree - bag) / np.sqrt(30)


def test_a_thousand_bagged_trees_misclassify_about_5_percent_of_spambase():
    X, y = bagrs.datasets.load_spambase(return_X_y=True)
    model = bagrs.BaggingClassifier(n_estimators=1000, voting="hard", random_state=1234).fit(X, y)
    assert 0.048 <= model.oob_.error <= 0.055


@pytest.mark.parametrize(
    "options",
    [
        *({"scheme": name} for name in ("iid", "stratified", "balanced", "cluster", "poisson")),
        *({"scheme": name, "block_length": 10} for name in ("stationary", "circular", "moving")),
        {"bootstrap": False, "max_samples": 0.5},
    ],
    ids=str,
)
def test_coin_flips_have_an_out_of_bag_error_near_chance(rng, options):
    """A column of 500 levels can learn any labels, so a leak from outside the bag would show."""
    n = 2000
    X = np.column_stack([rng.integers(500, size=n), rng.normal(size=(n, 2))])
    y = rng.integers(2, size=n)
    groups = {"groups": np.arange(n) // 5} if options.get("scheme") == "cluster" else {}
    model = bagrs.RandomForestClassifier(
        25, voting="hard", categorical_features=[0], random_state=0, **options
    ).fit(X, y, **groups)
    votes = recount(model, X)
    scored = ~np.isnan(votes[:, 0])
    assert model.oob_.error == pytest.approx(np.mean(votes[scored].argmax(1) != y[scored]))
    # Rows of one level vote on each other, which doubles the variance of independent flips.
    assert abs(model.oob_.error - 0.5) < 4 * np.sqrt(2 * 0.25 / n)


def test_rows_never_out_of_bag_are_not_scored(rng):
    X = rng.normal(size=(100, 1))
    y = 100 + X[:, 0]
    model = bagrs.BaggingRegressor(n_estimators=2, random_state=0).fit(X, y)
    never = (model.inbag_counts() > 0).all(0)
    assert never.any()
    np.testing.assert_array_equal(np.isnan(model.oob_prediction_), never)
    error = np.mean((model.oob_prediction_ - y)[~never] ** 2)
    assert model.oob_score_ == pytest.approx(1 - error / y[~never].var())
