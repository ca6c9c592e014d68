import datetime as dt
import json
import pickle
from decimal import Decimal

import bagrs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from bagrs._table import Schema
from numpy.testing import assert_array_equal

NAN = np.nan
MOMENT = dt.datetime(2024, 1, 2, 3, 4, 5, 600_000)
SECONDS = 1_704_164_645.6
PLUS_TWO = dt.timezone(dt.timedelta(hours=2))

# name: (cells, kind, encoded)
COLUMNS = {
    "text": (["b", None, "a"], "category", [1, NAN, 0]),
    "blank": (["b ", "", "a"], "category", [1, NAN, 0]),
    "bytes": ([b"b", None, b"a"], "category", [1, NAN, 0]),
    "flag": ([True, None, False], "boolean", [1, NAN, 0]),
    "count": ([7, None, -1], "number", [7, NAN, -1]),
    "real": ([0.1, None, 2.0], "number", [0.1, NAN, 2]),
    "price": ([Decimal("1.15"), None, Decimal("0.07")], "number", [1.15, NAN, 0.07]),
    "day": ([dt.date(1970, 1, 3), None, dt.date(1969, 12, 31)], "date", [172_800, NAN, -86_400]),
    "moment": ([MOMENT, None, MOMENT], "date", [SECONDS, NAN, SECONDS]),
    "zoned": ([None, None, MOMENT.replace(tzinfo=PLUS_TWO)], "date", [NAN, NAN, SECONDS - 7200]),
    "wait": (
        [dt.timedelta(days=1), None, dt.timedelta(seconds=-0.5)],
        "duration",
        [86400, NAN, -0.5],
    ),
    "clock": ([dt.time(1), None, dt.time(0, 1)], "duration", [3600, NAN, 60]),
    "nothing": ([None, None, None], "number", [NAN, NAN, NAN]),
}
CELLS = {name: cells for name, (cells, _, _) in COLUMNS.items()}
ENCODED = np.transpose([encoded for _, _, encoded in COLUMNS.values()])

LIBRARIES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "pandas nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "pandas on arrow": lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda cells: pl.from_arrow(pa.table(cells)),
    "pyarrow": pa.table,
    "pyarrow batch": pa.record_batch,
}
each_library = pytest.mark.parametrize("frame", LIBRARIES.values(), ids=LIBRARIES)


@each_library
def test_every_library_gives_the_same_columns(frame):
    schema, matrix = Schema.learn(frame(CELLS))
    assert schema.names == list(COLUMNS)
    assert [column.kind for column in schema.columns] == [kind for _, kind, _ in COLUMNS.values()]
    assert_array_equal(matrix, ENCODED)


@each_library
def test_a_row_alone_is_encoded_as_in_a_batch(frame):
    schema, _ = Schema.learn(pd.DataFrame(CELLS))
    for row in range(3):
        alone = frame({name: cells[row : row + 1] for name, cells in CELLS.items()})
        assert_array_equal(schema.encode(alone), ENCODED[row : row + 1])


@each_library
def test_a_frame_of_floats_keeps_its_holes(frame):
    _, matrix = Schema.learn(frame({"a": [0.5, None], "b": [1.5, 2.5]}))
    assert_array_equal(matrix, [[0.5, 1.5], [NAN, 2.5]])


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"c": pd.Categorical(["b", None, "a"], categories=["z", "b", "a"])}),
        pd.DataFrame({"c": pd.Categorical([10, None, 9], categories=[10, 9], ordered=True)}),
        pd.DataFrame({"c": pd.cut([1.5, NAN, 0.5], [0, 1, 2])}),
        pl.DataFrame({"c": pl.Series(["b", None, "a"], dtype=pl.Categorical)}),
        pl.DataFrame({"c": pl.Series(["b", None, "a"], dtype=pl.Enum(["z", "b", "a"]))}),
        pa.table({"c": pa.array([10, None, 9]).dictionary_encode()}),
        pa.table({"c": pa.chunked_array([["b", None], ["a"]]).dictionary_encode()}),
        pa.table({"c": pa.array(["b", None, "a"], pa.string_view())}),
    ],
)
def test_levels_are_the_values_present_in_sorted_order(X):
    schema, matrix = Schema.learn(X)
    assert schema.level_counts == [2]
    assert_array_equal(matrix, [[1], [NAN], [0]])


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_dates_in_any_unit_give_the_same_answer(unit):
    moments = pd.Series(np.datetime64("2023-11-14T22:13:20") + np.arange(4))
    tree = bagrs.DecisionTreeClassifier().fit(moments.to_frame("at"), [0, 0, 1, 1])
    assert tree.predict(moments.dt.as_unit(unit).to_frame("at")).tolist() == [0, 0, 1, 1]


def test_periods_are_dates():
    _, matrix = Schema.learn(
        pd.DataFrame({"month": pd.period_range("1970-01", "1970-02", freq="M")})
    )
    assert matrix.tolist() == [[0], [31 * 86_400]]


def test_a_sparse_frame_stays_sparse():
    schema, matrix = Schema.learn(pd.get_dummies(pd.Series(list("abca")), sparse=True))
    assert schema.names == ["a", "b", "c"]
    assert matrix[1].tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        ([MOMENT], [1.7e9], "held dates at fit, but now holds numbers"),
        ([1.0], [MOMENT], "held numbers at fit, but now holds dates"),
        ([1.0], ["?"], r"expected numbers, but found the text '\?'"),
        (["a"], [0], "held text such as 'a' at fit, but now holds numbers such as 0"),
    ],
)
def test_a_column_that_changed_kind_is_refused(fitted, given, message):
    schema, _ = Schema.learn(pd.DataFrame({"c": fitted}))
    with pytest.raises(ValueError, match=f"column 'c' of X: .*{message}"):
        schema.encode(pd.DataFrame({"c": given}))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["b", "a"], "must be in the same order"),
        (["a", "c"], "unseen at fit time:\n- c\n.*now missing:\n- b\n"),
        (["a"], "now missing:\n- b\n"),
        (["a", "a"], "has 2 named 'a'"),
    ],
)
def test_names_are_checked(names, message):
    schema, _ = Schema.learn(pd.DataFrame(np.eye(2), columns=["a", "b"]))
    with pytest.raises(ValueError, match=message):
        schema.encode(pd.DataFrame(np.eye(len(names)), columns=names))


def test_names_on_one_side_only_are_warned_of():
    named, unnamed = pd.DataFrame({"a": [1.0]}), pd.DataFrame([[1.0]])
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        Schema.learn(named)[0].encode(np.ones((1, 1)))
    with pytest.warns(UserWarning, match="fitted without feature names"):
        Schema.learn(unnamed)[0].encode(named)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [1], 2: [1]}), "a column named 2"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        (pl.DataFrame({"a": [[1, 2]]}), "column 'a' of X: .*List"),
        (pd.DataFrame({"a": [[1, 2]]}), "column 'a' of X: .*not list"),
    ],
)
def test_an_unusable_frame_is_refused(X, message):
    with pytest.raises(TypeError, match=message):
        Schema.learn(X)


def test_a_schema_survives_json_and_pickle():
    X = pd.DataFrame(CELLS)
    schema, matrix = Schema.learn(X, ["count", "flag"])
    state = json.loads(json.dumps(schema.to_state(), allow_nan=False))
    for copy in (Schema.from_state(state), pickle.loads(pickle.dumps(schema))):
        assert copy.to_state() == state
        assert_array_equal(copy.encode(X), matrix)


@pytest.mark.parametrize(
    "damage",
    [
        {"n_columns": 10**12},
        {"names": ["a", "b"]},
        {"columns": [[5, "date", [], False]]},
        {"columns": [[0, "colour", [], False]]},
        {"columns": [[0, "category", [[1]], False]]},
    ],
)
def test_a_damaged_state_is_refused(damage):
    with pytest.raises(ValueError, match="damaged"):
        Schema.from_state(Schema.learn([[1.0]])[0].to_state() | damage)


@pytest.mark.parametrize(
    "as_frame", [lambda table: table, pl.from_arrow, lambda table: table.to_pandas()]
)
@pytest.mark.parametrize(
    ("chunks", "codes"),
    [
        ([["z", "b", None], [], ["a", "b", ""]], [1, np.nan, 0, 1, np.nan]),
        ([["z", None], [None]], [np.nan, np.nan]),
    ],
)
def test_sliced_text_in_chunks_has_only_the_levels_it_shows(as_frame, chunks, codes):
    frame = as_frame(pa.table({"text": pa.chunked_array(chunks, pa.string())}))[1:]
    schema, matrix = Schema.learn(frame)
    assert "z" not in schema.columns[0].levels
    np.testing.assert_array_equal(matrix[:, 0], codes)
    np.testing.assert_array_equal(schema.encode(frame), matrix)
