"""Timing contenders in turns, and printing the outcome as rows of a Markdown table."""

import time

import numpy as np
from sklearn.datasets import make_friedman1

_SECONDS_EACH, _ROUNDS, _MOST_ROUNDS = 1.5, 3, 15


class SelfTimed:
    """A contender in another process, which reports its own seconds without those of starting up."""

    def __init__(self, measure):
        self.measure = measure


def seconds_of(contender):
    if isinstance(contender, SelfTimed):
        return contender.measure()
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < 0.02 or not calls:
        contender()
        calls += 1
    return elapsed / calls


def race(contenders):
    """The best seconds of each. They take turns, so that a busy spell of the machine hits them all."""
    times, spent = {name: [] for name in contenders}, dict.fromkeys(contenders, 0.0)
    for turn in range(_MOST_ROUNDS):
        for name, contender in contenders.items():
            if spent[name] < _SECONDS_EACH * (4 if turn < _ROUNDS else 1):
                start = time.perf_counter()
                times[name].append(seconds_of(contender))
                spent[name] += time.perf_counter() - start
    return {name: min(each) for name, each in times.items()}


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def heading(title):
    print(f"\n## {title}\n\n| work | ours | beside it, and its time over ours |\n|---|---|---|", flush=True)


def show(work, ours, others):
    times = race({"ours": ours, **others})
    own = times.pop("ours")
    ranked = sorted(times, key=times.get)
    beside = "; ".join(
        f"{name} {duration(times[name])} ({times[name] / own:,.{1 + (times[name] < 3 * own)}f}x)" for name in ranked
    )
    print(f"| {work} | {duration(own)} | {beside} |", flush=True)


def friedman(rows, columns, classes=0, seed=0):
    X, y = make_friedman1(rows, columns, noise=1.0, random_state=seed)
    return X, np.argsort(np.argsort(y)) * classes // rows if classes else y
