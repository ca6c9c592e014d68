import bagrs
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from insight.cases import KINDS, answers, fitted, mixed_table, side_by_side
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder


def assert_is_direct(model, X, column, **options):
    result = model.partial_dependence(X, column, **options)
    filled = [X.assign(**{column: np.nan if v is None else v}) for v in result.grid]
    if X[column].dtype.kind == "O":
        filled = [frame.astype({column: X[column].dtype}) for frame in filled]
    expected = [answers(model, frame).mean(axis=0) for frame in filled]
    assert_allclose(side_by_side(result.average), expected, atol=1e-12)
    return result


@pytest.mark.parametrize("kind", KINDS)
def test_averages_equal_predicting_with_the_column_filled_in(kind):
    model, X, _ = fitted(kind)
    for column in X.columns:
        assert_is_direct(model, X, column, grid_resolution=5)


def test_the_grid_suits_the_kind_of_column():
    model, X, _ = fitted("numbers")

    def grid(column):
        return model.partial_dependence(X, column, grid_resolution=10).grid

    assert grid("rooms").tolist() == [1, 2, 3, 4, 5]
    assert grid("town").tolist() == ["$elm$", "ash", "fir", "oak", None]
    assert_array_equal(grid("size"), np.sort(X["size"])[7::15])
    assert np.isnan(grid("holed")).tolist() == [False] * 10 + [True]
    assert np.isin(grid("sold"), X["sold"].to_numpy()).all()


def test_holes_in_booleans_and_dates_end_the_grid():
    X, y = mixed_table()
    X = X.assign(new=pd.array(X["size"] > 0, "boolean")).mask(X["rooms"] == 1, axis=0)
    tree = bagrs.DecisionTreeRegressor(random_state=0).fit(X, y)
    assert tree.partial_dependence(X, "new").grid.tolist() == [False, True, None]
    assert np.isnat(assert_is_direct(tree, X, "sold", grid_resolution=3).grid[-1])


def test_a_column_that_is_nearly_always_zero_is_tried_elsewhere_too():
    X = np.concatenate([np.zeros(9900), np.arange(1.0, 101)])[:, None]
    tree = bagrs.DecisionTreeRegressor().fit(X, X[:, 0])
    result = tree.partial_dependence(sparse.csr_array(X), 0, grid_resolution=20)
    assert 10 <= len(result.grid) <= 20
    assert_allclose(result.average, result.grid)


def test_a_given_grid_is_spelled_as_the_column_is():
    model, X, _ = fitted("soft votes")
    assert_is_direct(model, X, "rooms", grid=[9, 2.5, np.nan, -1])
    assert_is_direct(model, X, "town", grid=["oak", None, "ash"])
    assert_is_direct(model, X, "sold", grid=pd.to_datetime(["2020-03-05", "2019-01-01"]))
    for column, options, message in [
        ("town", {"grid": ["yew"]}, "'yew', which is no level"),
        ("size", {"grid": ["big"]}, "grid does not suit"),
        ("size", {"grid": [np.inf]}, "infinity"),
        ("size", {"grid": []}, "at least one value"),
        ("size", {"grid_resolution": 1}, "grid_resolution must be"),
        ("garden", {}, "no column named"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_dependence(X, column, **options)


def test_many_rows_give_the_same_bits_on_any_threads():
    X, y = mixed_table(17_000)
    model = bagrs.RandomForestRegressor(20, max_samples=300, random_state=0, n_jobs=1).fit(X, y)
    first = assert_is_direct(model, X, "size", grid=[0.0]).average
    again = model.set_params(n_jobs=3).partial_dependence(X, "size", grid=[0.0]).average
    assert_array_equal(again, first)


def test_a_chain_5000_deep_gives_back_its_labels():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    tree = bagrs.DecisionTreeRegressor().fit(X, y)
    assert_array_equal(tree.partial_dependence(X[:9], 0, grid=X[:, 0]).average, y)


def test_a_member_counts_its_own_columns():
    bag, X, _ = fitted("two classes")
    own = X.iloc[:, bag.estimators_features_[0]]
    for position, name in enumerate(own.columns):
        result = assert_is_direct(bag[0], own, name, grid_resolution=2)
        by_position = bag[0].partial_dependence(own, position, grid_resolution=2)
        assert_array_equal(by_position.average, result.average)


def test_other_learners_get_the_column_in_its_own_type():
    X, y = mixed_table()
    prepare = make_column_transformer((OneHotEncoder(), ["town"]), (SimpleImputer(), ["holed"]))
    bag = bagrs.BaggingRegressor(make_pipeline(prepare, Ridge()), n_estimators=2, random_state=0)
    bag.fit(X, y)
    assert len(assert_is_direct(bag, X, "town").grid) == 5
    assert len(assert_is_direct(bag, X, "holed", grid_resolution=2).grid) == 3
    with pytest.raises(ValueError, match="takes its grid from X"):
        bag.partial_dependence(X, "holed", grid=[1])


@pytest.mark.parametrize(("kind", "n_curves"), [("two classes", 1), ("soft votes", 3)])
@pytest.mark.parametrize("column", ["holed", "town", "sold"])
def test_the_plot_and_the_table_show_every_value(kind, n_curves, column):
    model, X, _ = fitted(kind)
    result = model.partial_dependence(X, column)
    assert len(str(result).splitlines()) == 1 + len(result.grid)
    ax = result.plot()
    ax.figure.canvas.draw()
    drawn = result.average[:, -1]
    if column == "holed":
        assert ax.lines[-1].get_ydata()[0] == drawn[-1]
        drawn = drawn[:-1]
    assert_array_equal(ax.lines[n_curves - 1].get_ydata(), drawn)
    assert ax.get_xlabel() == column
    plt.close(ax.figure)
