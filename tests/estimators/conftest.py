import bagrs
import numpy as np
import pytest

FAMILIES = ["DecisionTree", "Bagging", "RandomForest", "ExtraTrees"]


def _small_model(name):
    """A factory for few members that leave rows out, with a fixed seed."""

    def make(**parameters):
        defaults = {} if "Decision" in name else {"n_estimators": 20, "bootstrap": True}
        return getattr(bagrs, name)(**{"random_state": 0, **defaults, **parameters})

    return make


@pytest.fixture(params=[f + task for f in FAMILIES for task in ("Classifier", "Regressor")])
def any_model(request):
    return _small_model(request.param)


@pytest.fixture(params=[f + task for f in FAMILIES[1:] for task in ("Classifier", "Regressor")])
def ensemble(request):
    return _small_model(request.param)


@pytest.fixture(params=[family + "Classifier" for family in FAMILIES])
def classifier(request):
    return _small_model(request.param)


@pytest.fixture
def X(rng):
    return rng.normal(size=(120, 4))


@pytest.fixture
def numbers(X, rng):
    return X[:, 0] + 0.5 * X[:, 1] + 0.3 * rng.normal(size=len(X))


@pytest.fixture
def y(numbers):
    """0, 1 and 2, which serve as classes and as numbers."""
    return np.digitize(numbers, [-0.5, 0.5])
