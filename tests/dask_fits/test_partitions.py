import pickle

import bagrs
import bagrs.dask
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_fits.clusters import assert_same_model, three_classes
from sklearn.base import clone

X, y = three_classes(1500)
LAZY_X, LAZY_Y = da.from_array(X, chunks=(400, 2)), da.from_array(y, chunks=700)


def forest(**parameters):
    defaults = {"n_estimators": 20, "max_samples": 500, "random_state": 0}
    return bagrs.RandomForestClassifier(**defaults | parameters)


@pytest.fixture(scope="module")
def model(client):
    return bagrs.dask.fit(forest(), LAZY_X, LAZY_Y, client=client)


def test_data_sorted_by_class_do_as_well_as_shuffled_data(client, model):
    order = y.argsort()
    chunks = tuple(np.bincount(y).tolist())  # no partition has two classes
    table = da.from_array(X[order], chunks=(chunks, 4))
    on_sorted = bagrs.dask.fit(forest(), table, y[order], client=client)
    fresh, truth = three_classes(3000, seed=1)
    errors = [1 - each.score(fresh, truth) for each in (model, on_sorted)]
    margin = 3 * np.sqrt(errors[0] * (1 - errors[0]) * (1 / 1500 + 1 / 3000))
    assert errors[1] == pytest.approx(errors[0], abs=margin)
    assert on_sorted.oob_.error == pytest.approx(errors[1], abs=margin)


def test_the_bounds_between_partitions_do_not_matter(client, model):
    table = da.from_array(X, chunks=((1, 0, 1002, 497), 4))
    other = bagrs.dask.fit(forest(), table, y, client=client)
    assert_same_model(other, model, X)
    np.testing.assert_allclose(other.oob_.curve, model.oob_.curve)


@pytest.mark.parametrize("bootstrap", [True, False])
def test_a_row_hears_from_exactly_the_trees_that_did_not_see_it(client, rng, bootstrap):
    # A full tree returns a row's own target, which no other row has, only if it saw the row.
    target, weights = rng.permutation(1500).astype(float), np.repeat([0.0, 1, 3], 500)
    model = bagrs.RandomForestRegressor(7, max_samples=0.6, bootstrap=bootstrap, random_state=0)
    bagrs.dask.fit(model, LAZY_X, target, weights, client=client, trees_per_batch=3)
    votes = np.array([tree.predict(X) for tree in model.estimators_])
    unseen = np.ma.masked_where(np.isclose(votes, target, rtol=0, atol=1e-6), votes)
    np.testing.assert_array_equal(model.oob_.counts, unseen.count(axis=0))
    np.testing.assert_allclose(model.oob_prediction_, unseen.mean(axis=0).filled(np.nan))
    assert (model.oob_.counts[weights == 0] == 7).all()
    losses = [(unseen[: size + 1].mean(axis=0) - target) ** 2 for size in range(7)]
    curve = [np.ma.average(each, weights=weights) for each in losses]
    np.testing.assert_allclose(model.oob_.curve, curve)
    assert model.oob_.error == pytest.approx(curve[-1])


def test_a_sample_of_every_row_gives_the_local_model_whatever_the_columns(client, rng):
    n = 600
    frame = pd.DataFrame(
        {
            "sorted": np.repeat(["c", "a", "b"], n // 3),
            "late": [None] * 400 + ["x", "y"] * 100,
            "rare": [f"v{row % 55}" if row < 545 else f"w{row}" for row in range(n)],
            "typed": pd.Categorical(rng.choice(["p", "q"], n), ["unused", "q", "p"]),
            "code": np.arange(n) // 100,
            "day": pd.Timestamp("2020") + pd.to_timedelta(np.arange(n), "D"),
            "flag": rng.random(n) < 0.5,
            "number": np.where(np.arange(n) == 599, np.nan, rng.normal(size=n)),
        }
    )
    labels = pd.Series(np.where(rng.random(n) < 0.2, "noise", frame["sorted"]))
    local = forest(max_samples=n, categorical_features=["code"], voting="hard").fit(frame, labels)
    table, target = dd.from_pandas(frame, npartitions=6), dd.from_pandas(labels, npartitions=6)
    model = bagrs.dask.fit(clone(local), table, target, client=client)
    assert model._schema.to_state() == local._schema.to_state()
    assert model._schema.level_counts[2] == 51  # 50 reach ten rows only over all partitions
    assert model.classes_.tolist() == ["a", "b", "c", "noise"]
    assert_same_model(model, local, frame)

    kept = table[table["code"] > 0]  # its first partition is empty
    predictions = client.compute(bagrs.dask.predict(model, kept), sync=True)
    assert predictions.tolist() == model.predict(frame[100:]).tolist()
    shares = client.compute(bagrs.dask.predict(model, kept, "predict_proba"), sync=True)
    assert shares.index.equals(frame.index[100:])
    np.testing.assert_array_equal(shares[model.classes_], model.predict_proba(frame[100:]))


def test_x_and_y_line_up_though_dask_merges_their_files_differently(client, model, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=y)
    dd.from_pandas(frame, npartitions=18).to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    stored = dd.read_parquet(tmp_path)
    table, target = stored.drop(columns="label"), stored["label"]
    assert len(table.to_delayed()) != len(target.to_delayed())
    other = bagrs.dask.fit(forest(), table, target, client=client)
    np.testing.assert_array_equal(other.oob_.probabilities, model.oob_.probabilities)


def test_several_outputs(client):
    targets = np.column_stack([y, y > 0])
    model = bagrs.dask.fit(forest(), LAZY_X, da.from_array(targets, chunks=(900, 1)), client=client)
    assert model.oob_.predictions.shape == (1500, 2)
    predictions = bagrs.dask.predict(model, LAZY_X).compute(scheduler="sync")
    np.testing.assert_array_equal(predictions, model.predict(X))


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predictions_of_an_array_are_lazy_and_match(client, model, method):
    lazy, expected = bagrs.dask.predict(model, LAZY_X, method), getattr(model, method)(X)
    assert (lazy.shape, lazy.dtype, lazy.npartitions) == (expected.shape, expected.dtype, 4)
    np.testing.assert_array_equal(client.compute(lazy, sync=True), expected)


def test_a_long_table_is_scored_on_a_sample(client, model):
    estimator = forest(oob_score="neg_brier_score")
    sampled = bagrs.dask.fit(estimator, LAZY_X, LAZY_Y, client=client, max_oob_rows=200)
    assert len(sampled.oob_.counts) == 200
    assert {*map(tuple, sampled.oob_._values)} <= {*map(tuple, model.oob_._values)}
    assert sampled.oob_score_ == sampled.oob_.score("neg_brier_score")
    assert "500 of 1,500" in repr(sampled.oob_)


def test_the_model_saves_and_refuses_what_needs_its_bags(model, tmp_path):
    model.save(tmp_path / "model")
    for each in (model, bagrs.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_same_model(each, model, X)
        assert each.predict_set(X[:5]).shape == (5, 3)
        with pytest.raises(ValueError, match="Dask partitions"):
            each.inbag_counts()
        with pytest.raises(ValueError, match="Dask partitions"):
            each.oob_importance(X, y)
        with pytest.raises(ValueError, match="Dask partitions"):
            each.predict_standard_error(X)
        with pytest.raises(AttributeError, match="Dask partitions"):
            _ = each.estimators_samples_


def test_a_model_without_accounts_saves(client, model, tmp_path):
    bagrs.dask.fit(forest(oob_score=False), LAZY_X, y, client=client).save(tmp_path / "model")
    loaded = bagrs.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert not hasattr(loaded, "oob_")


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"max_samples": None}, {}, "try max_samples=1_500"),
        ({"max_samples": 1501}, {}, "asks for 1501 rows, but X has 1500"),
        ({"n_estimators": "auto"}, {}, "'auto' needs all rows in memory"),
        ({"scheme": "stationary"}, {}, "'stationary' needs all rows in memory"),
        ({}, {"groups": y}, "groups needs all rows in memory"),
        ({}, {"y": y[1:]}, "X has 1500 rows and y has 1499"),
        ({}, {"sample_weight": y - 1}, "not negative"),
        ({"max_samples": 20}, {"sample_weight": np.arange(1500) == 0}, "zero on all 20 rows"),
        ({}, {"trees_per_batch": 0}, "positive integer, got 0"),
    ],
)
def test_refusals_say_why(client, parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        bagrs.dask.fit(forest(**parameters), LAZY_X, **{"y": y} | arguments, client=client)


def test_targets_cannot_be_kept(client):
    estimator = bagrs.RandomForestRegressor(max_samples=500, keep_targets=True)
    with pytest.raises(ValueError, match="keep_targets=True needs all rows in memory"):
        bagrs.dask.fit(estimator, LAZY_X, y, client=client)


def test_rows_that_change_between_passes_are_refused(client):
    def unseeded():
        return np.random.default_rng().permutation(y)

    target = da.from_delayed(dask.delayed(unseeded)(), y.shape, y.dtype)
    with pytest.raises(ValueError, match="changed between two passes"):
        bagrs.dask.fit(forest(), LAZY_X, target, client=client)
