"""A foreign, newer or damaged file raises a ValueError that says which."""

import copy
import json
import pickle
import zlib

import bagrs
import pytest
from bagrs import _core
from bagrs._persistence.state import describe, rebuild
from saving.models import QUERY, fitted

SIGNATURE_BYTES = 8


@pytest.fixture
def load(tmp_path):
    def from_bytes(content):
        (tmp_path / "model").unlink(missing_ok=True)  # overwriting can wait for the disk
        (tmp_path / "model").write_bytes(content)
        return bagrs.load(tmp_path / "model")

    return from_bytes


@pytest.fixture
def content(tmp_path):
    model = bagrs.BaggingClassifier(n_estimators=2, random_state=0)
    model.fit([[0], [1], [2], [3]], list("abab")).save(tmp_path / "small")
    return (tmp_path / "small").read_bytes()


def test_every_truncation_and_any_addition_is_damage(content, load):
    for changed in [*(content[:end] for end in range(len(content))), content + b"\0"]:
        with pytest.raises(ValueError, match=r"is damaged: it has"):
            load(changed)


@pytest.mark.parametrize("flip", [0x01, 0xFF])
def test_every_byte_flip_is_refused(content, load, flip):
    for at in range(len(content)):
        changed = bytearray(content)
        changed[at] ^= flip
        with pytest.raises(ValueError, match="not a bagrs" if at < SIGNATURE_BYTES else "damaged"):
            load(changed)


def test_a_pickle_is_foreign(load):
    with pytest.raises(ValueError, match=r"model': not a bagrs model file"):
        load(pickle.dumps(fitted("tree_regressor")))


def test_a_newer_file_asks_for_an_upgrade(content, load):
    newer = content[:SIGNATURE_BYTES] + b"\2" + content[SIGNATURE_BYTES + 1 : -4]
    with pytest.raises(ValueError, match=r"version 2, newer .* upgrade bagrs"):
        load(newer + zlib.crc32(newer).to_bytes(4, "little"))


def test_a_damaged_pickle_is_refused_too():
    damaged = bytearray(pickle.dumps(fitted("tree_regressor")._forest))
    damaged[len(damaged) // 2] ^= 1
    with pytest.raises(ValueError, match="checksum"):
        pickle.loads(damaged)


def paths_in(entry):
    """The keys that lead to each value of a JSON document."""
    if isinstance(entry, dict | list):
        for key in entry if isinstance(entry, dict) else range(len(entry)):
            yield (key,)
            yield from ((key, *rest) for rest in paths_in(entry[key]))


def with_value(description, path, value):
    changed = parent = copy.deepcopy(description)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return json.dumps(changed).encode()


@pytest.mark.parametrize("kind", ["bagging_classifier", "bagging_regressor"])
def test_behind_the_checksum_a_wrong_field_is_refused_or_leaves_the_trees_usable(kind):
    model = fitted(kind)
    text, *arrays = describe(model, oob=True)
    description, matrix = json.loads(text), model._encode(QUERY[:1])
    refusals = []
    for path in paths_in(description):
        for value in (None, -1, 2**62, "x", [], {"a": 1}):
            try:
                loaded = rebuild(model._forest, [with_value(description, path, value), *arrays])
            except ValueError as error:
                refusals.append(str(error))
            else:
                assert len(loaded._forest.predict(matrix, loaded._hard, 1)) == 1
                assert loaded.n_features_in_ == model.n_features_in_
    assert refusals
    assert all("damaged" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["class"], "collections.Counter", "unknown class"),
        (["class"], "BaggingRegressor", "damaged"),
        (["parameters", "estimator", "estimator", "class"], "sklearn.SVC", "unknown class"),
        (["classes", 0, "dtype"], "|O8", "dtype"),
        (["classes"], None, "classes do not match"),
        (["oob", "curve", "shape"], [2, 6], "shape"),
        (["oob", "counts", "attachment"], 1, "missing"),
    ],
)
def test_a_description_cannot_name_code_or_contradict_the_trees(path, value, message, load):
    model = fitted("bagging_classifier")
    text, *arrays = describe(model, oob=True)
    changed = with_value(json.loads(text), path, value)
    with pytest.raises(ValueError, match=message):
        load(_core.encode_model(model._forest, [changed, *arrays], 1))


@pytest.mark.parametrize("attachments", [[], [b"\xff"], [b"[]"], [b"[" * 100_000]], ids=len)
def test_a_file_without_a_readable_description_is_damaged(attachments, load):
    with pytest.raises(ValueError, match="damaged"):
        load(_core.encode_model(fitted("tree_regressor")._forest, attachments, 1))
