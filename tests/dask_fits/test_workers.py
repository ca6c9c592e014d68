"""Workers in processes of their own: their number, their death and their memory."""

import os

import bagrs
import bagrs.dask
import dask.array as da
import numpy as np
import pytest
from dask_fits.clusters import assert_same_model, local_client, three_classes
from distributed import WorkerPlugin


def dying_once(task, marker):
    class DieOnce(WorkerPlugin):
        """Ends the first worker that finishes such a task, with all the results that it holds."""

        def transition(self, key, start, finish, **_):
            if str(key).startswith(task) and (start, finish) == ("executing", "memory"):
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    return DieOnce()


def test_neither_the_number_of_workers_nor_their_death_changes_the_model(tmp_path):
    X, y = three_classes(600)

    def fit(table, client):
        estimator = bagrs.RandomForestClassifier(25, max_samples=200, random_state=0)
        return bagrs.dask.fit(estimator, table, y, client=client)

    tables, tasks = (X, da.from_array(X, chunks=(150, 4))), ("grow_trees", "grow_batch", "score")
    with local_client(n_workers=1, processes=False) as client:
        expected = [fit(table, client) for table in tables]
    with local_client(n_workers=2, processes=True) as client:
        for task in tasks:
            client.register_plugin(dying_once(task, tmp_path / task), name=task)
        for table, undisturbed in zip(tables, expected, strict=True):
            model = fit(table, client)
            assert_same_model(model, undisturbed, X)
            np.testing.assert_array_equal(model.oob_.curve, undisturbed.oob_.curve)
    assert all((tmp_path / task).exists() for task in tasks)


@pytest.mark.slow
def test_data_four_times_the_memory_of_a_worker():
    limit = 600 * 2**20
    X = da.random.default_rng(0).random((3_200_000, 100), chunks=(25_000, 100))
    y = X[:, 0] + X[:, 1] > 1
    assert X.nbytes > 4 * limit
    estimator = bagrs.RandomForestClassifier(
        4, max_samples=30_000, max_features=0.5, random_state=0
    )
    with local_client(n_workers=2, processes=True, memory_limit=limit) as client:
        workers = client.run(os.getpid)
        model = bagrs.dask.fit(estimator, X, y, client=client, trees_per_batch=2)
        assert client.run(os.getpid) == workers  # none was restarted for passing its limit
    assert len(model.oob_.counts) == len(X)
    assert model.oob_.error < 0.05
