"""Threads, forks, interrupts, read-only installs and limits."""

import multiprocessing
import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from made_up import classifier, regressor, thirds, waves

import smoothforest as sf
from smoothforest import threads
from smoothforest.threads import run_tasks

X, Y = waves(300)
posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and resource limits")


def run_python(code, **environment):
    return subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)


def test_threads_do_not_change_a_bit(method):
    new = waves(3000, 1)[0]
    one, three = (regressor(method, n_jobs=jobs).fit(X, Y).predict_interval(new) for jobs in (1, 3))
    np.testing.assert_array_equal(one, three)
    one, three = (classifier(method, n_jobs=jobs).fit(X, thirds(Y)).predict_proba(new) for jobs in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_neighbouring_seeds_share_no_tree():
    def trees_of(seed):
        trees = regressor("Forest", random_state=seed).fit(X, Y).model_.ensemble.trees
        return {tree.tobytes() for tree in np.split(trees.threshold, trees.starts[1:-1])}

    assert len(trees_of(1) | trees_of(2)) == 100


def test_four_threads_predict_at_once(method):
    model = regressor(method, n_jobs=2).fit(X, Y)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(model.predict, [X] * 12))
    np.testing.assert_array_equal(answers, [model.predict(X)] * 12)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_predicts_and_fits():
    model = regressor("AutoForest", n_jobs=2).fit(X, Y)
    expected = model.predict(X)

    def child():
        sys.exit(
            not (np.array_equal(model.predict(X), expected) and np.array_equal(model.fit(X, Y).predict(X), expected))
        )

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_an_interrupt_stops_the_tasks_that_have_not_started(monkeypatch):
    helping, interrupted, started = threading.Event(), threading.Event(), []

    def work(task):
        started.append(task)
        if threading.current_thread() is caller:
            helping.wait(60)
            raise KeyboardInterrupt
        helping.set()
        interrupted.wait(60)

    caller = threading.current_thread()
    with ThreadPoolExecutor(1) as pool:  # leaving it waits for whatever the helper goes on to do
        monkeypatch.setattr(threads, "_pool", lambda: pool)
        with pytest.raises(KeyboardInterrupt):
            run_tasks(work, range(1000), 2)
        interrupted.set()
    assert sorted(started) == [0, 1]


def test_an_error_on_a_helper_thread_reaches_the_caller():
    caller, failing = threading.current_thread(), threading.Event()

    def work(task):
        if threading.current_thread() is not caller:
            failing.set()
            raise MemoryError
        failing.wait(60)

    with pytest.raises(MemoryError):
        run_tasks(work, range(2), 2)


def test_a_thread_that_outlives_the_main_one_fits_and_predicts():
    code = """
import threading
import numpy as np
import smoothforest as sf
X = np.random.default_rng(0).random((3000, 3))
model = sf.ForestRegressor(20, random_state=0, n_jobs=2)
expected = model.fit(X, X[:, 0]).predict(X)

def later():
    threading.main_thread().join()
    print(np.array_equal(model.predict(X), expected), np.array_equal(model.fit(X, X[:, 0]).predict(X), expected))

threading.Thread(target=later).start()
"""
    result = run_python(code)
    assert result.stdout.split() == ["True", "True"], result.stderr


def test_blas_keeps_one_thread_until_the_last_of_overlapping_fits_ends():
    code = """
from concurrent.futures import ThreadPoolExecutor
import scipy.linalg
from threadpoolctl import threadpool_info
from smoothforest.threads import one_blas_thread

def blas_threads():
    return max([1, *(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")])

first, second = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
first_fit, second_fit = one_blas_thread(), one_blas_thread()
print(blas_threads())
first.submit(first_fit.__enter__).result()
second.submit(second_fit.__enter__).result()
first.submit(first_fit.__exit__, None, None, None).result()
print(second.submit(blas_threads).result())
second.submit(second_fit.__exit__, None, None, None).result()
print(first.submit(blas_threads).result(), second.submit(blas_threads).result(), blas_threads())
"""
    result = run_python(code, OPENBLAS_NUM_THREADS="2")
    if result.stdout.startswith("1\n"):
        pytest.skip("BLAS has no threads to limit")
    before, during, *after = result.stdout.split()
    assert (during, after) == ("1", [before] * 3)


@posix_only
def test_limits_refuse_before_memory_is_spent():
    code = """
import resource
import numpy as np
import smoothforest as sf
forest, classifier = sf.ForestRegressor, sf.ForestClassifier
wide = lambda *shape: np.broadcast_to(0.0, shape)
count = np.arange(120_000.0)
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29,) * 2)
for estimator, X, y in [
    (forest(), wide(10**9, 1), wide(10**9)),
    (forest(), wide(9, 10**7), wide(9)),
    (classifier(), count[:, None], count),
    (forest(categorical_features=[0]), count[:, None], count),
    (forest(10**9), count[:9, None], count[:9]),
    (forest(90_000), count[:, None], count),
]:
    try:
        estimator.fit(X, y)
    except ValueError as error:
        print(str(error).split()[2].strip(":"))
"""
    assert run_python(code).stdout.split() == ["rows", "columns", "classes", "levels", "trees", "bytes"]


def test_a_million_rows_are_predicted_in_bounded_memory():
    rng = np.random.default_rng(0)
    many = rng.random((1_000_000, 20), np.float32)
    for model in sf.ForestRegressor(5), sf.AutoForestRegressor(2):
        model.fit(many[:50], many[:50, 0]).predict(many[:50])
        tracemalloc.start()
        predictions = model.predict(many)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 60e6 and predictions[-1] == model.predict(many[-1:])[0]
