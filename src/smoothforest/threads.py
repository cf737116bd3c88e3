"""Running compiled loops on threads. Numba's own `parallel=True` aborts under fork and concurrent callers."""

import concurrent.futures
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

# Sizes of a task in steps of about a nanosecond: long enough to be worth waking a thread, short enough for Ctrl-C.
_LEAST_STEPS, _MOST_STEPS = 200_000, 200_000_000


def thread_count(n_jobs: int | None) -> int:
    """None means every core that Numba may use, which joblib lowers inside its workers. -1 is the same, -2 one less."""
    cores: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    if n_jobs is None:
        return cores
    return max(1, cores + 1 + n_jobs) if n_jobs < 0 else n_jobs


def spans(count: int, steps_each: float, threads: int, most: int | None = None) -> list[slice]:
    """Cut `range(count)` into tasks, a multiple of `threads` of them where the work is worth sharing."""
    steps = count * steps_each
    needed = max(1, int(steps // _MOST_STEPS), -(-count // most) if most else 1)
    # Several long tasks for each thread, so that a slow core holds up less.
    each = max(-(-needed // threads), min(4, int(steps // (20 * _LEAST_STEPS * threads))) * (threads > 1))
    tasks = min(count, max(needed, min(each * threads, int(steps // _LEAST_STEPS))))
    return [slice(count * task // tasks, count * (task + 1) // tasks) for task in range(tasks)]


@functools.cache
def _pool() -> concurrent.futures.Executor:
    return concurrent.futures.ThreadPoolExecutor(max(32, os.cpu_count() or 1), thread_name_prefix="smoothforest")


def run_tasks(work: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> list[Result]:
    """`[work(task) for task in tasks]`. The caller's thread works too, so it needs no helper ever to start."""
    if threads == 1 or len(tasks) <= 1:
        return [work(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    waiting = deque(range(len(tasks)))
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            while True:
                try:
                    index = waiting.popleft()
                except IndexError:
                    return
                results[index] = work(tasks[index])
        finally:
            waiting.clear()  # an error or Ctrl-C stops the other threads as well

    def help_out(at_work: threading.Lock) -> None:
        with at_work:
            try:
                drain()
            except BaseException as error:
                errors.append(error)

    # Locks rather than futures, since a pool that fails to start a thread returns no future but may yet run the call.
    helpers = [threading.Lock() for _ in range(min(threads, len(tasks)) - 1)]
    with suppress(RuntimeError):  # pools close when the main thread ends, and the system may have no thread to spare
        for at_work in helpers:
            _pool().submit(help_out, at_work)
    drain()
    for at_work in helpers:
        with at_work:  # waits for that helper's last task
            pass
    if errors:
        raise errors[0]
    return results


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _on_a_passing_thread(call: Callable[[], None]) -> None:
    thread = threading.Thread(target=call)
    with suppress(RuntimeError):  # no thread can start
        thread.start()
        thread.join()


class _ProcessLimit:
    """Keeps the BLAS libraries that have one setting for the whole process at one thread while anyone holds it.

    The setting is changed from a thread that ends at once. That leaves alone the libraries with a setting for each
    thread, and threadpoolctl lets no other thread undo what a living one has set.
    """

    def __init__(self) -> None:
        self._lock, self._n_holders = threading.Lock(), 0
        self._limits: list[Any] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_holders:
                _on_a_passing_thread(self._lower)
            self._n_holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_holders -= 1
            if not self._n_holders:
                _on_a_passing_thread(self._restore)

    def _lower(self) -> None:
        self._limits.append(_blas().limit(limits=1))

    def _restore(self) -> None:
        while self._limits:
            self._limits.pop().restore_original_limits()


_process_limit = _ProcessLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads would spin on the cores that compiled loops need, and make results depend on their number.

    Uses may nest, and overlap on any threads. The last to end puts the limits back.
    """
    blas = _blas()
    with _process_limit, blas.limit(limits=1):
        yield


def _forget_other_threads() -> None:
    global _process_limit
    _process_limit = _ProcessLimit()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
