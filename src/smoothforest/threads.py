"""Running kernels on threads. Numba's own `parallel=True` aborts under fork and concurrent callers."""

import functools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(32, os.cpu_count() or 1), thread_name_prefix="smoothforest")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_tasks(work: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> list[Result]:
    """`[work(task) for task in tasks]`. The caller's thread works too, so nested calls cannot starve."""
    if threads == 1 or len(tasks) <= 1:
        return [work(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    waiting = deque(range(len(tasks)))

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

    helpers = [_pool().submit(drain) for _ in range(min(threads, len(tasks)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


_thread_pools = functools.cache(ThreadpoolController)


def one_blas_thread() -> Any:
    """BLAS threads would spin on the cores that the kernels need, and make results depend on their number."""
    return _thread_pools().limit(limits=1, user_api="blas")
