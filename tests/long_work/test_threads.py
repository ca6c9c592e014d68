import threading
from concurrent.futures import ThreadPoolExecutor

import bagrs
import numpy as np
import pandas as pd
import pytest

N_THREADS = 16


@pytest.mark.parametrize(
    "method", ["predict", "apply", "predict_interval", "predict_standard_error", "shap_values"]
)
def test_many_threads_get_the_answers_of_one(rng, method):
    X = pd.DataFrame({"size": rng.random(320), "kind": rng.choice(list("abcd"), 320)})
    y = X["size"] + (X["kind"] == "a") + rng.normal(size=320)

    def fitted():
        return bagrs.RandomForestRegressor(250, max_depth=4, random_state=0).fit(X, y)

    # The shared model is fresh, so the threads also race to fill whatever it caches.
    alone, shared = getattr(fitted(), method), getattr(fitted(), method)
    queries = [X[start::N_THREADS] for start in range(N_THREADS)]
    together = threading.Barrier(N_THREADS)

    def ask(query):
        together.wait()
        return [shared(query) for _ in range(3)]

    with ThreadPoolExecutor(N_THREADS) as pool:
        for query, answers in zip(queries, pool.map(ask, queries), strict=True):
            np.testing.assert_array_equal(answers, [alone(query)] * 3)


def test_threads_fit_models_of_their_own_at_once(rng):
    X, y = rng.random((300, 4)), rng.random(300)

    def curve(seed):
        return bagrs.RandomForestRegressor(10, random_state=seed).fit(X, y).oob_.curve

    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_array_equal([*pool.map(curve, range(6))], [*map(curve, range(6))])
