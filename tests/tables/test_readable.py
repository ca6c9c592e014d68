import itertools

import bagrs
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def stump_conditions(values, y):
    tree = bagrs.DecisionTreeClassifier(max_depth=1).fit(pd.DataFrame({"c": values}), y)
    return [line[4:].partition(" ->")[0] for line in tree.export_text().splitlines()[1:]]


def test_text_gives_names_counts_and_shares():
    X = pd.DataFrame({"age": [1, 2, 2, 3, 3, 3, 3, 3]})
    tree = bagrs.DecisionTreeClassifier().fit(X, ["no", "no", "yes"] + ["yes"] * 5)
    assert tree.export_text().splitlines() == [
        "all rows  (8 rows; no 25%, yes 75%)",
        "|-- age <= 2.5  (3 rows; no 67%, yes 33%)",
        "|   |-- age <= 1.5 -> no  (1 row; no 100%)",
        "|   `-- age > 1.5 -> no  (2 rows; no 50%, yes 50%)",
        "`-- age > 2.5 -> yes  (5 rows; yes 100%)",
    ]
    short = tree.export_text(max_depth=1, feature_names=["years"], class_names=["N", "Y"])
    assert short.splitlines()[1] == "|-- years <= 2.5  (3 rows; N 67%, Y 33%) ... 2 leaves below"


@pytest.mark.parametrize(
    ("values", "conditions"),
    [
        (["a", "a", "b", "c", "d, e"], ['c not in {c, "d, e"}', 'c in {c, "d, e"}']),
        (["a", "a", "b", "x\x07", "x\x07"], [r"c is not x\x07", r"c is x\x07"]),
        (["a", "a", "a", "b", None], ["c is not b", "c is b or missing"]),
        ([False, False, False, True, True], ["c is false", "c is true"]),
        ([1, 1, None, 2, 2], ["c <= 1.5 or missing", "c > 1.5"]),
        ([1, 1, 1, 2, None], ["c <= 1.5", "c > 1.5 or missing"]),
        ([7, 7, 7, None, None], ["c is not missing", "c is missing"]),
        (["a", "a", "a", None, None], ["c is not missing", "c is missing"]),
        (1_700_000_000 + np.arange(5), ["c <= 1700000002.5", "c > 1700000002.5"]),
        (pd.date_range("2024-01-01", periods=5), ["c <= 2024-01-03", "c > 2024-01-03"]),
        (pd.to_timedelta(range(5), unit="h"), ["c <= 2:30:00", "c > 2:30:00"]),
    ],
)
def test_conditions_speak_of_the_column_as_it_was_given(values, conditions):
    assert stump_conditions(values, [0, 0, 0, 1, 1]) == conditions


def test_close_thresholds_get_the_digits_that_tell_them_apart():
    tree = bagrs.DecisionTreeClassifier().fit(1 + 2e-8 * np.arange(3)[:, None], [0, 1, 0])
    assert "x0 <= 1.00000001" in tree.export_text()
    assert "x0 <= 1.00000003" in tree.export_text()


def test_several_outputs_are_listed_in_turn():
    numbers = bagrs.DecisionTreeRegressor().fit([[0], [1]], [[1, 10], [2, 30]])
    classes = bagrs.DecisionTreeClassifier().fit([[0], [1]], [["a", "x"], ["b", "x"]])
    assert numbers.export_text().startswith("all rows  (2 rows; value 1.5; 20)")
    assert classes.export_text().endswith("-> b; x  (1 row; b 100%; x 100%)\n")


def test_a_chain_5000_deep_is_written_in_linear_space_and_drawn_in_part():
    rows = np.arange(5000)
    tree = bagrs.DecisionTreeClassifier().fit(rows[:, None], rows % 2)
    lines = tree.export_text().splitlines()
    assert len(lines) == 9999
    assert max(map(len, lines)) < 250
    assert len(tree.plot(max_leaves=10).patches) == 19


@pytest.mark.parametrize("own_axes", [False, True])
def test_at_30_leaves_boxes_are_apart_and_hold_their_text(own_axes):
    X, y = bagrs.datasets.load_spambase(return_X_y=True, as_frame=True)
    tree = bagrs.DecisionTreeClassifier(max_leaf_nodes=30, random_state=0).fit(X, y)
    ax = tree.plot(plt.subplots(figsize=(12, 5), dpi=200)[1] if own_axes else None)
    ax.figure.draw_without_rendering()
    boxes = [patch.get_window_extent() for patch in ax.patches]
    assert len(boxes) == 59
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    for text in ax.texts:
        corners = text.get_window_extent().get_points()
        assert any(box.count_contains(corners) == 2 for box in boxes), text


def test_names_are_drawn_as_typed(tmp_path):
    X = pd.DataFrame({r"$a_$ <b> \$": [0, 1]})
    ax = bagrs.DecisionTreeClassifier().fit(X, ["$1-$2", "<5"]).plot()
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(tmp_path / "tree.svg")
    drawn = (tmp_path / "tree.svg").read_text(encoding="utf-8")
    assert r">$a_$ &lt;b&gt; \$ &lt;= 0.5<" in drawn
    assert ">$1-$2 50%, &lt;5 50%<" in drawn


def test_a_single_leaf_is_drawn():
    ax = bagrs.DecisionTreeRegressor().fit([[0]], [2.5]).plot()
    assert [text.get_text() for text in ax.texts] == ["all rows", "→ 2.5 (1 row)"]


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": -1},
        {"max_leaves": 10**6},
        {"digits": 0},
        {"feature_names": ["a", "b"]},
        {"class_names": ["a"]},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        bagrs.DecisionTreeClassifier().fit([[0], [1]], [0, 1]).plot(**options)


def test_an_unfitted_tree_says_so():
    with pytest.raises(NotFittedError):
        bagrs.DecisionTreeClassifier().export_text()
