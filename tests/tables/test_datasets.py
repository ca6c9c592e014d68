from bagrs.datasets import load_spambase
from numpy.testing import assert_array_equal


def test_spambase_has_the_published_rows_and_its_credit():
    spam = load_spambase()
    assert spam.data.shape == (4601, 57)
    assert [(spam.target == name).sum() for name in spam.target_names] == [2788, 1813]
    assert spam.data[0, -3:].tolist() == [3.756, 61, 278]
    assert "10.24432/C53G6X" in spam.DESCR


def test_the_frame_holds_the_same_data():
    X, y = load_spambase(return_X_y=True)
    spam = load_spambase(as_frame=True)
    assert_array_equal(spam.data, X)
    assert spam.target.tolist() == y.tolist()
    assert list(spam.frame) == [*spam.feature_names, "target"]
