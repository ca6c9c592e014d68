"""Ctrl-C stops work that would last many minutes, and leaves the estimator as it was."""

import signal

import bagrs
import numpy as np
import pytest

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a Unix timer")

RNG = np.random.default_rng(0)
X, y = RNG.random((20_000, 10)), RNG.random(20_000)


def interrupt(work, after_cpu_seconds=0.15):
    # The handler is that of Ctrl-C. On a CPU timer it fires within the work, however slow the host.
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, after_cpu_seconds)
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_refit_leaves_the_earlier_fit(n_jobs):
    model = bagrs.RandomForestRegressor(5, n_jobs=n_jobs).fit(X[:50, :2], y[:50])
    predictions, report = model.predict(X[:50, :2]), model.oob_
    interrupt(lambda: model.set_params(n_estimators=100_000).fit(X, y))
    assert (len(model), model.n_features_in_, model.oob_) == (5, 2, report)
    np.testing.assert_array_equal(model.predict(X[:50, :2]), predictions)


def test_a_warm_start_can_be_taken_up_again():
    data = X[:300], y[:300]
    model = bagrs.RandomForestRegressor(5, warm_start=True, random_state=0).fit(*data)
    interrupt(lambda: model.set_params(n_estimators=10_000_000).fit(*data))
    model.set_params(n_estimators=12).fit(*data)
    direct = bagrs.RandomForestRegressor(12, random_state=0).fit(*data)
    np.testing.assert_array_equal(model.oob_.curve, direct.oob_.curve)


def test_one_huge_tree_stays_unfitted():
    # Alternating classes make a chain: each split takes one row off, and scans all the rest.
    rows = np.arange(400_000)
    tree = bagrs.DecisionTreeClassifier()
    interrupt(lambda: tree.fit(rows[:, None], rows % 2), after_cpu_seconds=0.4)
    assert vars(tree) == vars(bagrs.DecisionTreeClassifier())


@pytest.mark.parametrize("statistic", ["mean", lambda sample: sample.max()])
def test_a_bootstrap_stops(statistic):
    interrupt(lambda: bagrs.bootstrap(X.ravel(), statistic, n_resamples=5_000_000))


def test_a_model_works_on_after_an_interrupted_explanation():
    model = bagrs.RandomForestRegressor(20).fit(X[:2000], y[:2000])
    before = model.shap_values(X[:2])
    interrupt(lambda: model.shap_values(np.tile(X, (10, 1))))
    np.testing.assert_array_equal(model.shap_values(X[:2]), before)
