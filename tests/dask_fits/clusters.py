"""Clusters on the loopback interface, and data and comparisons for their tests."""

from contextlib import contextmanager

import numpy as np
from distributed import Client, LocalCluster


@contextmanager
def local_client(**options):
    with (
        LocalCluster(
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            # Without this the scheduler's health routes would listen on every interface.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            threads_per_worker=1,
            **options,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def three_classes(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n_rows)
    return rng.normal(size=(n_rows, 4)) + 2 * np.eye(4)[y], y


def assert_same_model(one, other, X):
    np.testing.assert_array_equal(one.apply(X), other.apply(X))
    np.testing.assert_array_equal(one._predict_values(X), other._predict_values(X))
    np.testing.assert_array_equal(one.oob_._values, other.oob_._values)
    np.testing.assert_array_equal(one.oob_.counts, other.oob_.counts)
