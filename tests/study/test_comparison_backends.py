"""Where the splits run changes no score."""

import os

import joblib
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.tree import ExtraTreeRegressor

import smoothforest as sf

X, y = make_friedman1(120, 5, noise=1, random_state=0)


def run(**options):
    class ProcessTeller(Ridge):
        def fit(self, X, y):
            self.n_trees_ = os.getpid()
            return super().fit(X, y)

    # One tree, since scikit-learn's forests add theirs up in whatever order the backend's threads finish.
    estimators = {"ours": sf.ForestRegressor(10), "theirs": ExtraTreeRegressor(), "teller": ProcessTeller()}
    return sf.compare(estimators, {"all": (X, y), "half": (X[:60], y[:60])}, n_splits=6, **options)


@pytest.fixture(scope="module")
def serial():
    return run()


def check_same_but_elsewhere(result, serial):
    assert np.array_equal(result.values("mse"), serial.values("mse"))
    assert np.array_equal(result.values("r2"), serial.values("r2"))
    processes = set(result.select(estimator="teller").values("trees").ravel())
    assert os.getpid() not in processes
    return processes


def test_worker_processes_give_the_serial_scores(serial):
    check_same_but_elsewhere(run(n_jobs=2), serial)


def test_a_dask_cluster_gives_the_serial_scores(serial, tmp_path):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **loopback) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert check_same_but_elsewhere(run(), serial) <= set(client.run(os.getpid).values())
