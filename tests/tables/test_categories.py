import bagrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from bagrs._table import Schema
from numpy.testing import assert_array_equal
from scipy import sparse

CODED = pd.DataFrame({"size": [0.5, 1.5, 2.5], "shop": [30, -4, 30]})


@pytest.mark.parametrize("marked", [["shop"], [1], [-1], [False, True], CODED.columns == "shop"])
def test_coded_columns_are_marked_by_name_position_or_mask(marked):
    schema, matrix = Schema.learn(CODED, marked)
    assert schema.level_counts == [0, 2]
    assert matrix.tolist() == [[0.5, 1], [1.5, 0], [2.5, 1]]


@pytest.mark.parametrize(
    ("X", "marked", "message"),
    [
        (CODED, ["shoe"], "no column named 'shoe'"),
        (CODED, [2], "no column 2"),
        (CODED, [True], "mask of 1 values"),
        (CODED, [0.5], "got 0.5"),
        (CODED, "shop", "list of names"),
        (CODED.to_numpy(), ["shop"], "by its position"),
        (np.array([[np.inf]]), [0], "infinity"),
        (sparse.eye_array(2), [0], "sparse"),
    ],
)
def test_a_bad_mark_is_refused(X, marked, message):
    with pytest.raises(ValueError, match=message):
        Schema.learn(X, marked)


def test_a_code_matches_however_a_reader_typed_it():
    numbers, _ = Schema.learn([[7], [9]], [0])
    text, _ = Schema.learn([["7"], ["9"], ["x"]])
    for schema in (numbers, text):
        for X in ([[9], [7]], [[9.0], [7.0]], [["9"], ["7"]]):
            assert schema.encode(X).tolist() == [[1], [0]]


def test_codes_beyond_the_precision_of_a_float_stay_apart():
    assert Schema.learn(np.array([[2**60], [2**60 + 1]]), [0])[0].level_counts == [2]


def test_rare_and_unseen_levels_share_one_level_where_there_are_very_many():
    schema, matrix = Schema.learn([["common"]] * 100 + [[f"id{row}"] for row in range(200)])
    assert schema.columns[0].levels == ("common",)
    assert matrix[:, 0].tolist() == [0] * 100 + [1] * 200
    assert schema.encode([["id3"], ["new"]]).tolist() == [[1], [1]]


def test_rows_of_weight_zero_do_not_decide_what_is_pooled():
    X = [["a"], ["b"]] + [[f"id{row}"] for row in range(200)]
    schema, matrix = Schema.learn(X, sample_weight=[1, 1] + [0] * 200)
    assert not schema.columns[0].pooled
    assert matrix[:2, 0].tolist() == [0, 1]


def test_a_column_of_unique_ids_changes_no_prediction_of_a_tree():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=600)})
    y = X["x"] + rng.normal(size=600) > 0
    predictions = [
        bagrs.DecisionTreeClassifier().fit(table[:400], y[:400]).predict(table[400:])
        for table in (X, X.assign(id=[f"row{row}" for row in range(600)]))
    ]
    assert_array_equal(*predictions)


def test_one_split_separates_any_subset_of_many_levels():
    codes = np.arange(6000) % 200
    X = pd.DataFrame({"town": [f"town{code}" for code in codes]})
    y = np.random.default_rng(0).integers(0, 2, size=200)[codes]
    assert bagrs.DecisionTreeClassifier(max_depth=1).fit(X, y).score(X, y) == 1


def test_levels_match_by_value_across_orders_batches_and_libraries():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"colour": rng.choice(list("rgbyk"), 80), "size": rng.normal(size=80)})
    model = bagrs.BaggingRegressor(n_estimators=30, random_state=0).fit(X, rng.normal(size=80))
    expected = model.predict(X)
    reordered = X.astype({"colour": pd.CategoricalDtype(list("ykzbgr"))})
    assert_array_equal(model.predict(reordered), expected)
    assert_array_equal(model.predict(pl.from_pandas(X)), expected)
    assert_array_equal([model.predict(X[row : row + 1])[0] for row in range(8)], expected[:8])


@pytest.mark.parametrize("heavier", ["a", "b"])
def test_unseen_levels_and_first_holes_go_to_the_heavier_child(heavier):
    y = ["a", "b", heavier]
    by_level = bagrs.DecisionTreeClassifier().fit([[label] for label in y], y)
    by_number = bagrs.DecisionTreeClassifier().fit([[ord(label)] for label in y], y)
    assert by_level.predict([["new"], [None]]).tolist() == [heavier] * 2
    assert by_number.predict([[np.nan]]).tolist() == [heavier]


@pytest.mark.parametrize("present", [7, "seven"])
def test_a_split_can_be_on_missingness_alone(present):
    X, y = [[present], [None], [present]], [0, 1, 0]
    assert bagrs.DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y
