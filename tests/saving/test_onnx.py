"""onnxruntime predicts what bagrs predicts."""

import json

import bagrs
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from bagrs._persistence.onnx import graph
from numpy.testing import assert_allclose, assert_equal
from saving.models import CODES, KINDS, NUMBERS, QUERY, X, fitted
from sklearn.base import is_classifier
from sklearn.neighbors import KNeighborsRegressor


def run(exported, rows):
    onnx.checker.check_model(exported, full_check=True)
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows).add_prefix("x")
    if "day" in frame:
        frame = frame.assign(day=frame["day"].astype("M8[s]").astype(np.int64))
    inputs = {}
    for entry in exported.metadata_props:
        part = frame[json.loads(entry.value)]
        is_text = entry.key == "text"
        inputs[entry.key] = part.fillna("").to_numpy(object) if is_text else part.to_numpy(float)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_same_predictions(model, rows):
    outputs, expected = run(model.to_onnx(), rows), model.predict(rows)
    if not is_classifier(model):
        assert_allclose(outputs["prediction"], expected, rtol=1e-14)
        assert outputs["prediction"].shape == expected.shape
    elif model.n_outputs_ == 1:
        assert outputs["label"].tolist() == expected.tolist()
        assert_equal(outputs["probabilities"], model.predict_proba(rows))
    else:
        for output, shares in enumerate(model.predict_proba(rows)):
            assert_equal(outputs[f"label_{output}"], expected[:, output])
            assert_equal(outputs[f"probabilities_{output}"], shares)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_and_column(kind):
    assert_same_predictions(fitted(kind), pd.concat([X, QUERY]))


@pytest.mark.parametrize("voting", ["soft", "hard"])
@pytest.mark.parametrize("min_samples_leaf", [1, 4])
@pytest.mark.parametrize("levels", [5, 30, 90])
@pytest.mark.parametrize("text", [False, True])
def test_noisy_categories_with_missing_rare_and_unseen_levels(
    rng, voting, min_samples_leaf, levels, text
):
    def draw(most):
        cells = np.where(rng.random((600, 2)) < 0.1, np.nan, rng.integers(0, most, (600, 2)))
        frame = pd.DataFrame(cells, columns=["X", "label"])
        frame = frame.map("level {:.0f}".format, na_action="ignore") if text else frame
        return frame.assign(noise=rng.normal(size=600))

    model = bagrs.RandomForestClassifier(
        8,
        voting=voting,
        min_samples_leaf=min_samples_leaf,
        categorical_features=["X", "label"],
        random_state=0,
    )
    assert_same_predictions(model.fit(draw(levels), rng.integers(0, 3, 600)), draw(levels + 2))


@pytest.mark.parametrize(
    "x", [[1.7e9, 1.7e9 + 1], [1.0, np.nextafter(1, 2)], [7, np.nan], [1.7e308, 1.79e308]], ids=str
)
def test_a_split_that_needs_doubles_or_missingness(x):
    rows = np.array(x)[:, None]
    tree = bagrs.DecisionTreeClassifier().fit(rows, ["a", "b"])
    assert run(tree.to_onnx(), rows)["label"].tolist() == ["a", "b"]


@pytest.mark.parametrize("estimator", [bagrs.BaggingClassifier, bagrs.BaggingRegressor])
@pytest.mark.parametrize("y", [[1, 1, 1], [1, 2, 3]])
def test_trees_that_are_one_leaf(estimator, y):
    rows = np.arange(3.0)[:, None]
    assert_same_predictions(estimator(n_estimators=40, random_state=0).fit(rows, y), rows)


def test_a_chain_5000_deep():
    x = np.arange(5001.0)[:, None]
    assert_same_predictions(bagrs.DecisionTreeClassifier().fit(x, np.arange(5001) % 2), x[::7])


def test_a_table_of_text_alone():
    assert_same_predictions(
        bagrs.DecisionTreeRegressor().fit(X[["colour"]], NUMBERS), X[["colour"]]
    )


@pytest.mark.parametrize("cells", [[" a b", "c ", "a b", " ", "a", "ü "], ["", "  "]])
def test_spaces_around_text_are_ignored(cells):
    words = pd.DataFrame({"word": ["a b", "c ", None, "a", "a", "ü"]})
    tree = bagrs.DecisionTreeRegressor().fit(words, [1, 2, 3, 4, 4, 5])
    assert_same_predictions(tree, pd.DataFrame({"word": cells}))


def test_a_member_that_takes_few_columns():
    bag = fitted("bagging_classifier")
    assert_same_predictions(bag[2], QUERY.iloc[:, bag.estimators_features_[2]])


def test_a_model_past_the_limit_of_protobuf_is_refused(monkeypatch):
    model = bagrs.RandomForestClassifier(100, min_samples_leaf=2, random_state=0).fit(X, CODES)
    monkeypatch.setattr(graph, "MOST_BYTES", model.to_onnx().ByteSize() - 1)
    with pytest.raises(ValueError, match="limit of 2 GB"):
        model.to_onnx()


def test_a_bag_of_other_learners_is_refused():
    with pytest.raises(TypeError, match="to_onnx needs trees"):
        bagrs.BaggingRegressor(KNeighborsRegressor(1), 2).fit([[0], [1]], [1, 2]).to_onnx()
