"""A model that was saved or pickled answers as it did before."""

import contextlib
import datetime as dt
import json
import os
import pickle
from pathlib import Path

import bagrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal
from saving.models import CODES, KINDS, NUMBERS, QUERY, TARGETS, X, fitted, lasting_answers
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsRegressor

TREE_ARRAYS = ("children_left", "feature", "threshold", "impurity", "n_node_samples", "value")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bagrs"


@pytest.fixture
def reload(path):
    def through_a_file(model, **options):
        model.save(path, **options)
        return bagrs.load(path)

    return through_a_file


def trees_of(model):
    trees = getattr(model, "estimators_", [model])
    return [[getattr(tree.tree_, name) for name in TREE_ARRAYS] for tree in trees]


def questions(y):
    return {
        "repr": repr,
        "trees": trees_of,
        "names": lambda m: m.feature_names_in_,
        "classes": lambda m: (m.classes_, m.n_classes_),
        "predict": lambda m: (m.predict(QUERY), m.predict(QUERY).dtype),
        "predict_proba": lambda m: m.predict_proba(QUERY),
        "apply": lambda m: m.apply(QUERY),
        "importances": lambda m: m.feature_importances_,
        "text": lambda m: (m.export_text(), m.ccp_alpha_, m.max_features_),
        "oob": lambda m: (repr(m.oob_), m.oob_.predictions.tolist(), m.oob_.curve, m.oob_score_),
        "bags": lambda m: (m.inbag_counts(), m.estimators_features_),
        "oob_importance": lambda m: m.oob_importance(X, y, random_state=0).importances_mean,
        "shap": lambda m: (m.shap_values(QUERY[:5]), m.expected_value_),
        "proximity": lambda m: m.proximity(QUERY[:5]),
        "interval": lambda m: m.predict_interval(QUERY, 0.5),
        "set": lambda m: m.predict_set(QUERY, 0.5),
        "quantiles": lambda m: m.predict_quantiles(QUERY, [0.2, 0.7]),
        "onnx": lambda m: m.to_onnx().SerializeToString(),
    }


def test_every_question_is_answered_by_some_kind_of_model():
    answered = {name for kind in KINDS for name in answers(fitted(kind), TARGETS[kind])}
    assert answered == set(questions(None))


def answers(model, y):
    """The answers to those questions that apply to this kind of model."""
    given = {}
    for name, ask in questions(y).items():
        with contextlib.suppress(AttributeError, ValueError):
            given[name] = ask(model)
    return given


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("way", ["file", "pickle"])
def test_every_method_answers_in_the_same_bits(kind, way, reload):
    model = fitted(kind)
    again = reload(model) if way == "file" else pickle.loads(pickle.dumps(model))
    assert type(again) is type(model)
    assert_equal(answers(again, TARGETS[kind]), answers(model, TARGETS[kind]))
    # Fails when a fit sets something new that the file does not yet hold.
    assert vars(again).keys() | {"_cache"} == vars(model).keys() | {"_cache"}


@pytest.mark.parametrize("kind", KINDS)
def test_saving_again_gives_the_same_bytes(kind, reload, path):
    loaded = reload(fitted(kind))
    first = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_version_1_open_and_answer_as_they_did(kind):
    stem = Path(__file__).parent / "version1" / kind
    expected = json.loads(stem.with_suffix(".json").read_text(encoding="utf-8"))
    found = lasting_answers(bagrs.load(stem.with_suffix(".bagrs")))
    # numpy may order the terms of this sum differently on another processor.
    assert found.pop("oob_error", 0) == pytest.approx(expected.pop("oob_error", 0), rel=1e-12)
    assert found == expected


def test_without_oob_the_file_is_smaller_and_says_what_is_missing(reload, path):
    model = fitted("extra_regressor")
    model.save(path)
    full_size = path.stat().st_size
    loaded = reload(model, oob=False)
    assert path.stat().st_size < full_size
    assert_equal(loaded.predict(QUERY), model.predict(QUERY))
    assert_equal(loaded.inbag_counts(), model.inbag_counts())
    with pytest.raises(AttributeError, match="saved with oob=False"):
        _ = loaded.oob_
    assert hasattr(model, "oob_")


@pytest.mark.parametrize("oob", [True, False])
def test_a_loaded_model_warm_starts_to_the_bits_of_one_fit(reload, oob):
    whole = bagrs.RandomForestRegressor(20, random_state=3).fit(X, NUMBERS)
    part = reload(clone(whole).set_params(n_estimators=8).fit(X, NUMBERS), oob=oob)
    part.set_params(warm_start=True, n_estimators=20).fit(X, NUMBERS)
    assert_equal(part.predict(QUERY), whole.predict(QUERY))
    assert_equal(part.oob_.curve, whole.oob_.curve)


def test_standard_errors_come_back(reload):
    model = bagrs.BaggingRegressor(n_estimators=400, random_state=0).fit(X, NUMBERS)
    assert_equal(reload(model).predict_standard_error(QUERY), model.predict_standard_error(QUERY))


def test_a_member_that_takes_few_columns_is_saved_alone(reload):
    bag = fitted("bagging_classifier")
    rows = QUERY.iloc[:, bag.estimators_features_[2]]
    assert_equal(reload(bag[2]).predict_proba(rows), bag[2].predict_proba(rows))


def test_a_chain_5000_deep(reload):
    x, y = np.arange(5001.0)[:, None], np.arange(5001) % 2
    tree = bagrs.DecisionTreeClassifier().fit(x, y)
    for again in (reload(tree), pickle.loads(pickle.dumps(tree))):
        assert again.get_depth() == 5000
        assert_equal(again.predict(x), y)


def test_a_model_of_a_sparse_matrix(reload):
    x = sparse.random_array((60, 70_000), density=0.001, format="csr", rng=0)
    model = bagrs.BaggingRegressor(n_estimators=3, random_state=0).fit(x, NUMBERS[:60])
    assert_equal(reload(model).predict(x), model.predict(x))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([2**63, 2**64 - 1, 0], np.uint64),
        np.array([-5, 3, 40], ">i2"),
        np.array([1, 2, 3], np.float32),
        np.array([b"a", b"", b"ccc"]),
        np.array(["NaN", "a\0", "\ud800🙂"], object),
        np.array(["2020", "2021", "2022"], "M8[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_back_as_given(labels, reload):
    tree = bagrs.DecisionTreeClassifier().fit(X, labels[CODES])
    assert reload(tree).predict(X).tolist() == labels[CODES].tolist()


def test_a_generator_is_saved_as_its_seed_and_a_metric_as_its_score(reload):
    model = bagrs.RandomForestClassifier(
        30,
        random_state=np.random.default_rng(0),
        oob_score=f1_score,
        max_depth=np.int64(3),
        categorical_features=pd.Index(["count"]),
    ).fit(X, CODES > 0)
    loaded = reload(model)
    assert loaded.oob_score_ == model.oob_score_ != model.oob_.score()
    assert_equal(clone(loaded).fit(X, CODES > 0).predict_proba(X), model.predict_proba(X))


class Subclass(bagrs.DecisionTreeRegressor):
    pass


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (bagrs.BaggingRegressor(KNeighborsRegressor(1), 2), [1, 2]),
        (Subclass(), [1, 2]),
        (bagrs.DecisionTreeClassifier(), [dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
    ],
)
def test_what_needs_code_is_sent_to_pickle(model, y, path):
    with pytest.raises(TypeError, match="pickle"):
        model.fit([[0], [1]], y).save(path)
    assert not list(path.parent.iterdir())


def test_an_unfitted_model_is_refused(path):
    with pytest.raises(NotFittedError):
        bagrs.BaggingClassifier().save(path)


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch, failure):
    def fail(_):
        raise failure

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        fitted("tree_regressor").save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


@pytest.mark.skipif(os.name != "posix", reason="needs modes and symbolic links")
def test_saving_keeps_a_link_and_a_private_mode(path):
    path.touch(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    fitted("tree_regressor").save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert bagrs.load(path).get_n_leaves() == 12


def test_a_bad_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.+model'"):
        fitted("tree_regressor").save(tmp_path / "nowhere" / "model")
    with pytest.raises(OSError, match="not a regular file"):
        fitted("tree_regressor").save(tmp_path)
