"""The out-of-bag report."""

import bagrs
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import metrics


def test_class_figures_are_scikit_learns_metrics_of_the_predictions(X, y, rng):
    labels, weights = np.where(y == 2, "Spam", "Ham"), rng.uniform(0.5, 2, len(y))
    model = bagrs.RandomForestClassifier(60, random_state=0).fit(X, labels, weights)
    report, by_weight = model.oob_, {"sample_weight": weights}
    confusion = metrics.confusion_matrix(labels, report.predictions, **by_weight)
    np.testing.assert_allclose(report.confusion_matrix, confusion)
    np.testing.assert_allclose(report.class_error, 1 - confusion.diagonal() / confusion.sum(1))
    assert report.error == pytest.approx(1 - confusion.trace() / confusion.sum())
    assert report.error == pytest.approx(report.curve[-1]) == pytest.approx(1 - model.oob_score_)
    assert report.baseline_error == pytest.approx(np.average(y == 2, weights=weights))
    spam = model.oob_decision_function_[:, 1]
    assert report.score("roc_auc") == pytest.approx(
        metrics.roc_auc_score(y == 2, spam, **by_weight)
    )
    f1 = metrics.f1_score(labels, report.predictions, pos_label="Spam", **by_weight)
    assert report.score("f1") == pytest.approx(f1)
    assert report.score(metrics.make_scorer(metrics.f1_score, pos_label="Spam")) == pytest.approx(
        f1
    )


def test_rows_never_out_of_bag_are_nan_and_unscored(X, numbers):
    target = numbers + 100
    model = bagrs.BaggingRegressor(n_estimators=2, random_state=0).fit(X, target)
    scored = (model.inbag_counts() == 0).any(axis=0)
    np.testing.assert_array_equal(np.isnan(model.oob_prediction_), ~scored)
    expected = metrics.r2_score(target[scored], model.oob_prediction_[scored])
    assert model.oob_score_ == pytest.approx(expected)
    assert expected > 0
    assert f"{(~scored).sum()} never out of bag" in str(model.oob_)
    with pytest.warns(UserWarning, match=f"{(~scored).sum()} rows are in every bag"):
        model.set_params(oob_score=True).fit(X, target)


def test_a_label_is_never_made_up_for_an_unscored_row(X, y):
    model = bagrs.BaggingClassifier(n_estimators=2, random_state=0).fit(X, y.astype(str))
    is_label = [isinstance(label, str) for label in model.oob_.predictions]
    np.testing.assert_array_equal(is_label, model.oob_.counts > 0)
    assert np.isnan(model.oob_.probabilities[model.oob_.counts == 0]).all()


def test_oob_score_takes_a_name_or_a_function(X, y):
    labels = np.where(y == 2, "Spam", "Ham")
    for scoring, name in (("roc_auc", "roc_auc"), (metrics.f1_score, "f1")):
        model = bagrs.RandomForestClassifier(40, oob_score=scoring, random_state=0).fit(X, labels)
        assert model.oob_score_ == model.oob_.score(name) != model.oob_.score()


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"oob_score": False}, "oob_score is False"),
        ({"bootstrap": False}, "every member sees every row"),
        ({"scheme": "bayesian"}, "bayesian"),
    ],
)
def test_a_missing_report_says_why(ensemble, X, y, parameters, reason):
    model = ensemble(**parameters).fit(X, y)
    with pytest.raises(AttributeError, match=reason):
        model.oob_  # noqa: B018


def test_keeping_accounts_does_not_change_the_trees(ensemble, X, y):
    on, off = (ensemble(oob_score=flag).fit(X, y) for flag in ("auto", False))
    np.testing.assert_array_equal(on.apply(X), off.apply(X))


def test_the_report_is_safe_from_later_changes_to_y(X, numbers):
    model = bagrs.BaggingRegressor(n_estimators=10).fit(X, numbers)
    before = model.oob_.error
    numbers += 100
    model.oob_prediction_[:] = 0
    assert model.oob_.error == before


def test_printed_reports(X, y, numbers):
    report = bagrs.RandomForestClassifier(50, random_state=0).fit(X, y).oob_
    lines = [line.split() for line in str(report).splitlines()]
    assert ["Trees", "50"] in lines
    assert ["Columns", "per", "split", "2", "of", "4"] in lines
    assert ["AUC", f"{report.score('roc_auc_ovr'):.4f}"] in lines
    assert lines[-1] == ["2", *map(str, report.confusion_matrix[2]), f"{report.class_error[2]:.2%}"]
    assert f"{report.error:.2%}" in str(report)

    report = bagrs.BaggingRegressor(n_estimators=50, random_state=0).fit(X, numbers).oob_
    assert f"{np.sqrt(report.error):.4g}" in str(report)
    assert f"guessing the mean: {numbers.var():.4g}" in str(report)

    many = bagrs.BaggingClassifier(n_estimators=5).fit(X, np.arange(120) % 40).oob_
    assert "Worst 12 of 40 classes" in str(many)


def test_several_outputs(X, y):
    targets = np.column_stack([y, X[:, 2] > 0])
    model = bagrs.RandomForestClassifier(40, random_state=0).fit(X, targets)
    hits = model.oob_.predictions == targets
    assert model.oob_.error == pytest.approx(1 - hits.mean())
    assert model.oob_score_ == pytest.approx(hits.all(axis=1).mean())
    assert [each.shape for each in model.oob_.confusion_matrix] == [(3, 3), (2, 2)]
    np.testing.assert_array_equal(model.oob_decision_function_.argmax(1), model.oob_.predictions)
    assert "Error rate" in str(model.oob_)


def test_plot_draws_the_curve(ensemble, X, y):
    report = ensemble().fit(X, y).oob_
    (line,) = report.plot(Figure().subplots()).lines
    np.testing.assert_array_equal(line.get_xydata(), np.column_stack([range(1, 21), report.curve]))
