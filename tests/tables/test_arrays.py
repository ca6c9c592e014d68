import bagrs
import numpy as np
import pytest
from bagrs._table import Schema
from numpy.testing import assert_array_equal
from scipy import sparse

PLAIN = np.random.default_rng(0).integers(0, 2, size=(40, 5)).astype(np.float64)
TARGET = np.random.default_rng(1).normal(size=40)


def packed_field(values):
    records = np.zeros(values.shape, dtype=[("flag", "u1"), ("value", "f8")])
    records["value"] = values
    return records["value"]


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), offset=1).reshape(values.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "negative strides": lambda values: values[::-1, ::-1].copy()[::-1, ::-1],
    "every other column": lambda values: values.repeat(2, axis=1)[:, ::2],
    "packed field": packed_field,
    "unaligned": unaligned,
    "read-only": lambda values: np.frombuffer(values.tobytes()).reshape(values.shape),
    "list": np.ndarray.tolist,
    "unmasked": np.ma.masked_array,
    **{
        dtype: lambda values, dtype=dtype: values.astype(dtype)
        for dtype in [">f8", ">f4", ">i4", "f2", "f4", "longdouble", "i8", "u1", "bool", "O", "U5"]
    },
}


@pytest.mark.parametrize("convert", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_model_of_a_plain_copy(convert):
    def fit(X):
        return bagrs.RandomForestRegressor(n_estimators=30, random_state=0).fit(X, TARGET)

    assert_array_equal(fit(convert(PLAIN)).predict(convert(PLAIN)), fit(PLAIN).predict(PLAIN))


@pytest.mark.parametrize("X", [PLAIN, PLAIN.astype(np.float32), np.asfortranarray(PLAIN)])
def test_a_ready_array_is_not_copied(X):
    schema, matrix = Schema.learn(X)
    assert matrix is X
    assert schema.encode(X) is X


def test_large_integers_are_not_cut_to_float32():
    X = np.array([[2**24], [2**24 + 1]], dtype=np.int32)
    assert Schema.learn(X)[1].tolist() == X.tolist()


@pytest.mark.parametrize(
    "X",
    [
        np.ma.masked_array([[1], [np.inf], [0]], [[0], [1], [0]]),
        np.ma.masked_array([[1], [7], [0]], [[0], [1], [0]]),
        np.ma.masked_array([["b"], ["12"], ["a"]], [[0], [1], [0]]),
        list(np.ma.masked_array([[1], [7], [0]], [[0], [1], [0]])),
        [[1], [None], [0]],
        [["b"], [None], ["a"]],
        [["b"], [np.nan], ["a"]],
        [[True], [None], [False]],
    ],
)
def test_masks_none_and_nan_are_missing(X):
    schema, matrix = Schema.learn(X)
    assert_array_equal(matrix, [[1], [np.nan], [0]])
    assert schema.columns[0].had_missing


def test_a_list_keeps_its_numbers_beside_its_text():
    schema, matrix = Schema.learn([[0.1, "b"], [2, "a"]])
    assert schema.level_counts == [0, 2]
    assert matrix.tolist() == [[0.1, 1], [2, 0]]


def test_the_fields_of_a_structured_array_are_named_columns():
    schema, matrix = Schema.learn(np.array([(3, "b"), (4, "a")], dtype=[("n", "i1"), ("s", "U1")]))
    assert schema.names == ["n", "s"]
    assert matrix.tolist() == [[3, 1], [4, 0]]


def made_dense(matrix):
    data, indices, indptr, n_columns = matrix
    assert (data.dtype, indices.dtype, indptr.dtype) == (np.float64, np.uint32, np.uint64)
    rows = sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1, n_columns))
    assert rows.has_canonical_format
    return rows.toarray()


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csr_matrix])
def test_every_sparse_format_becomes_canonical_rows(container, form):
    X = container(PLAIN.astype(np.int8)).asformat(form)
    assert_array_equal(made_dense(Schema.learn(X)[1]), PLAIN)


def test_sparse_duplicates_are_summed_without_touching_the_input():
    X = sparse.csr_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    assert made_dense(Schema.learn(X)[1]).tolist() == [[2, 0, 5]]
    assert X.indices.tolist() == [2, 0, 2]


def test_sparse_input_is_never_made_dense():
    schema, matrix = Schema.learn(sparse.eye_array(200_000, format="coo"))
    assert (schema.n_columns, len(matrix[0])) == (200_000, 200_000)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros(3), "Reshape your data"),
        (np.zeros((2, 2, 2)), "dim 3"),
        (np.zeros((0, 3)), r"0 sample\(s\)"),
        (np.zeros((3, 0)), r"0 feature\(s\)"),
        (np.zeros((2, 2), dtype=complex), "Complex data"),
        (sparse.eye_array(2, dtype=complex), "Complex data"),
        ([[1, 2], [3]], "same length"),
        ("table.csv", "got str: 'table.csv'"),
        (None, "got NoneType"),
        ([[10**400]], "column 0 of X"),
        (np.broadcast_to(np.int8(0), (2**31, 1000)), "the limit is 2,147,483,647"),
        (np.broadcast_to(np.int8(0), (10**6, 2**24 + 1)), "the limit is 16,777,216"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(X, message):
    with pytest.raises(ValueError, match=message):
        Schema.learn(X)


def test_a_cell_of_no_known_kind_is_named():
    with pytest.raises(TypeError, match=r"column 1 of X.*not dict: \{'a': 1\}"):
        Schema.learn([[1, 2], [3, {"a": 1}]])


def test_a_wrong_column_count_is_refused():
    with pytest.raises(ValueError, match="X has 4 features, but Model is expecting 5"):
        Schema.learn(PLAIN)[0].encode(PLAIN[:, :4].copy(), "Model")
