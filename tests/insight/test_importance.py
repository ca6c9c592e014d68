import pickle

import bagrs
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from bagrs._core import Juries
from insight.cases import KINDS, fitted, mixed_table
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_error, roc_auc_score
from sklearn.svm import SVR


def rings(model, weights=None):
    counts = model.inbag_counts()
    weights = np.ones(counts.shape[1]) if weights is None else weights
    juries = Juries(model._bags, weights, None)
    for member, in_bag in enumerate(counts):
        ring = juries.ring(member).astype(np.intp)
        assert_array_equal(np.sort(ring), np.flatnonzero((in_bag == 0) & (weights > 0)))
        yield ring


def error(member, X, y, weights):
    predicted = member.predict(X)
    losses = predicted != y if hasattr(member, "classes_") else (predicted - y) ** 2
    return np.average(losses.reshape(len(y), -1).mean(axis=1), weights=weights)


def directly(model, X, y, groups=None, loss=error, weights=None):
    """Groups by members, by permuting a copy of the frame and asking each member."""
    groups = groups or [[name] for name in X.columns]
    rises = np.zeros((len(groups), len(model)))
    members = zip(model.estimators_, model.estimators_features_, rings(model, weights), strict=True)
    for number, (member, columns, ring) in enumerate(members):
        donors = np.roll(ring, -1)
        pairs = None if weights is None else weights[ring] * weights[donors]
        before = loss(member, X.iloc[ring, columns], y[ring], pairs)
        for place, group in enumerate(groups):
            permuted = X.iloc[ring].assign(**{name: X[name].array[donors] for name in group})
            rises[place, number] = loss(member, permuted.iloc[:, columns], y[ring], pairs) - before
    return rises


def linear_table(n_rows=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"]).clip(lower=0)
    return X, X.to_numpy() @ [3, 1, 0] + rng.normal(0, 0.1, n_rows)


@pytest.mark.parametrize("kind", KINDS)
def test_importances_equal_permuting_each_column_for_each_tree(kind):
    model, X, y = fitted(kind)
    result, expected = model.oob_importance(X, y), directly(model, X, y)
    assert result.names == list(X.columns)
    assert_allclose(result.importances, expected, atol=1e-10)
    assert_allclose(result.importances_mean, expected.mean(axis=1), atol=1e-10)
    assert_allclose(result.standard_error, expected.std(axis=1, ddof=1) / 5**0.5, atol=1e-10)


def test_groups_are_permuted_together_and_may_overlap():
    X, y = mixed_table(900)  # rings of several batches
    model = bagrs.RandomForestRegressor(3, random_state=0).fit(X, y)
    features = {"house": ["size", "rooms"], "both": [0, "town"], "alone": "holed"}
    expected = directly(model, X, y, [["size", "rooms"], ["size", "town"], ["holed"]])
    for scoring in (None, "neg_mean_squared_error"):
        result = model.oob_importance(X, y, scoring, features)
        assert result.names == list(features)
        assert_allclose(result.importances, expected, atol=1e-10)
    listed = model.oob_importance(X, y, features=[("size", "rooms"), "holed"])
    assert listed.names == ["size + rooms", "holed"]
    assert_allclose(listed.importances, expected[[0, 2]], atol=1e-10)


def test_a_scorer_or_a_metric_is_applied_to_each_tree():
    model, X, y = fitted("two classes")
    expected = directly(
        model, X, y, loss=lambda tree, X, y, _: -roc_auc_score(y, tree.predict_proba(X)[:, 1])
    )
    assert_allclose(model.oob_importance(X, y, "roc_auc").importances, expected, atol=1e-12)

    model, X, y = fitted("numbers")
    expected = directly(model, X, y, loss=lambda t, X, y, _: mean_absolute_error(y, t.predict(X)))
    result = model.oob_importance(X, y, lambda y, guess: -np.abs(y - guess).mean())
    assert_allclose(result.importances, expected, atol=1e-12)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
def test_rows_count_by_their_weight_however_seldom_they_are_left_out(scoring, clustered):
    X, y = mixed_table()
    weights = np.arange(len(y)) % 4.0
    groups = np.arange(len(y)) // 5 if clustered else None
    model = bagrs.RandomForestRegressor(5, random_state=0)
    model.fit(X, y, sample_weight=weights, groups=groups)
    expected = directly(model, X, y, weights=weights / model.oob_.counts.clip(1))
    assert_allclose(model.oob_importance(X, y, scoring).importances, expected, atol=1e-10)


@pytest.mark.parametrize(
    "options",
    [{}, {"scheme": "balanced"}, {"scheme": "stratified"}, {"class_weight": "balanced"}],
    ids=str,
)
def test_bags_that_favour_a_class_do_not_distort_the_importance(options):
    # The column is the label, so a row is wrong just when its donor is of the other class.
    y = np.arange(1000) < 100
    X = y[:, None].astype(float)
    model = bagrs.RandomForestClassifier(200, random_state=0, **options).fit(X, y)
    result = model.oob_importance(X, y)
    assert abs(result.importances_mean[0] - 2 * 0.1 * 0.9) < 4 * result.standard_error[0]


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**300])
def test_the_standard_error_follows_the_scale_of_the_target(scale):
    X, y = linear_table()
    model = bagrs.RandomForestRegressor(5, random_state=0)
    plain, scaled = (model.fit(X, t).oob_importance(X, t).standard_error for t in (y, y * scale))
    assert_allclose(scaled, plain * scale**2)


@pytest.mark.parametrize("seed", [-1, 2**64])
def test_a_seed_out_of_range_is_refused(seed):
    model, X, y = fitted("numbers")
    with pytest.raises(ValueError, match=f"random_state.*{seed}"):
        model.oob_importance(X, y, random_state=seed)


def test_a_noise_column_of_1000_levels_is_near_zero_although_trees_split_on_it():
    rng = np.random.default_rng(0)
    # Twelve rows a level: rarer levels would be pooled into one.
    X = pd.DataFrame({"signal": rng.normal(size=12_000), "noise": np.arange(12_000) % 1000})
    y = X["signal"] + rng.normal(size=12_000) > 0
    model = bagrs.RandomForestClassifier(30, categorical_features=["noise"], random_state=0)
    signal, noise = model.fit(X, y).oob_importance(X, y).importances_mean
    assert model.feature_importances_[1] > 0.2
    # The sampling error of a difference of error rates is at most 1 / sqrt(rows).
    assert abs(noise) < 1 / 8000**0.5 < signal / 5


def test_the_bits_depend_on_the_seed_but_not_on_threads_or_layout():
    X, y = linear_table(2000)
    X = X.to_numpy()
    model = bagrs.RandomForestRegressor(8, random_state=0, n_jobs=1).fit(X, y)
    first = model.oob_importance(X, y).importances
    model.set_params(n_jobs=5)
    assert_array_equal(model.oob_importance(np.ascontiguousarray(X), y).importances, first)
    assert (model.oob_importance(X, y, random_state=1).importances != first).all()
    thin = sparse.csc_array(X)
    assert_array_equal(model.fit(thin, y).oob_importance(thin, y).importances, first)


def test_a_chain_thousands_deep_and_70000_columns_are_measured():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    model = bagrs.BaggingClassifier(
        n_estimators=1, bootstrap=False, max_samples=0.99, random_state=0
    )
    frame = pd.DataFrame(X, columns=["x"])
    assert max(tree.get_depth() for tree in model.fit(frame, y)) > 1000
    assert_allclose(model.oob_importance(frame, y).importances, directly(model, frame, y))

    y = np.arange(400) % 2
    wide = sparse.csr_array((y * 1.0, (np.arange(400), np.full(400, 69_999))), shape=(400, 70_000))
    model = bagrs.BaggingClassifier(n_estimators=2, random_state=0).fit(wide, y)
    assert np.flatnonzero(model.oob_importance(wide, y).importances_mean).tolist() == [69_999]


@pytest.mark.parametrize("form", [pd.DataFrame.copy, pl.from_pandas, np.array, sparse.csr_array])
def test_other_learners_are_measured_in_the_same_way(form):
    X, y = linear_table()
    X.index = X.index[::-1]
    model = bagrs.BaggingRegressor(
        LinearRegression(), n_estimators=4, max_features=2, random_state=0
    )
    expected = directly(model.fit(X, y), X, y)
    result = model.fit(form(X), y).oob_importance(form(X), y)
    assert_allclose(result.importances, expected, atol=1e-6)


def test_members_with_too_few_rows_left_out_are_not_counted():
    X, y = np.arange(4.0)[:, None], np.arange(4.0)
    model = bagrs.RandomForestRegressor(40, random_state=0).fit(X, y)
    result = model.oob_importance(X, y)
    assert_array_equal(np.isnan(result.importances[0]), (model.inbag_counts() == 0).sum(1) < 2)
    assert_allclose(result.importances_mean, np.nanmean(result.importances))
    with pytest.raises(ValueError, match="none of the 40 members"):
        model.fit(X[:2], y[:2]).oob_importance(X[:2], y[:2])


def test_a_member_whose_rows_lack_a_class_has_no_score_of_probabilities():
    X, y = np.arange(30.0)[:, None], np.repeat([0, 1, 2], [15, 14, 1])
    model = bagrs.RandomForestClassifier(12, random_state=0).fit(X, y)
    result = model.oob_importance(X, y, "neg_log_loss")
    assert_array_equal(np.isnan(result.importances[0]), model.inbag_counts()[:, -1] > 0)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"scheme": "bayesian"}, "gives every row some weight"),
        ({"bootstrap": False}, "every member sees every row"),
        ({"scheme": "balanced", "oob_score": False}, "more often than others"),
    ],
)
def test_bags_that_cannot_judge_are_refused_with_the_reason(options, reason):
    X, y = linear_table()
    model = bagrs.RandomForestClassifier(2, **options).fit(X, y > 1)
    with pytest.raises(ValueError, match=reason):
        model.oob_importance(X, y > 1)


def test_other_data_and_bad_arguments_are_refused():
    model, X, y = fitted("soft votes")
    for arguments, message in [
        ((X[::-1], y[::-1]), "X must be the training data"),
        ((X, y[::-1]), "y must be the training targets"),
        ((X, np.char.upper(y)), "y must be the training targets"),
        ((X, y, "acuracy"), "acuracy"),
        ((X, y, 3), "scoring must be"),
        ((X, y, None, ["garden"]), "no column named 'garden'"),
        ((X, y, None, {"nothing": []}), "at least one column"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.oob_importance(*arguments)

    X, y = linear_table(30)
    model = bagrs.BaggingRegressor(Ridge(), n_estimators=2, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="warm start"):
        model.set_params(n_estimators=3).fit(X, -y).oob_importance(X, -y)
    kernel = X.to_numpy() @ X.to_numpy().T
    model = bagrs.BaggingRegressor(SVR(kernel="precomputed"), n_estimators=2).fit(kernel, y)
    with pytest.raises(ValueError, match="precomputed"):
        model.oob_importance(kernel, y)


def test_the_table_and_the_plot_are_sorted_and_keep_names_as_typed():
    X, y = linear_table()
    X = X[["c", "a", "b"]].rename(columns={"b": "$b^$"})
    model = bagrs.RandomForestRegressor(10, random_state=0).fit(X, y)
    result = pickle.loads(pickle.dumps(model.oob_importance(X, y)))
    heading, *lines = (line.split() for line in str(result).splitlines())
    assert " ".join(heading) == "rise in mean squared error standard error"
    assert [line[0] for line in lines] == ["a", "$b^$", "c"]
    assert float(lines[0][1]) == pytest.approx(result.importances_mean[1], rel=1e-3)
    assert "and 2 more" in result.table(top=1)
    ax = result.plot(top=2)
    ax.figure.canvas.draw()
    assert_allclose([bar.get_width() for bar in ax.patches], result.importances_mean[[2, 1]])
    plt.close(ax.figure)
