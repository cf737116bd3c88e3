"""How quickly campaigns that follow `sf.suggest` reach good results, beside random runs.

The made-up problems need no data. A data folder adds finished experiments: one CSV each, with every run's settings and
then its result in a column named `target`, where more is better. Their runs are the candidates.

A campaign is 10 random runs and 30 more. Its regret is how far the best run so far falls short of the best possible,
without noise, averaged over those 30. With two targets it is the area of trade-offs that the runs have not yet beaten.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import smoothforest as sf

FIRST, FURTHER = 10, 30


class Problem(NamedTuple):
    truth: Callable  # from a frame of runs to their results, (runs,) or (runs, 2)
    best: float
    space: dict | None = None
    table: pd.DataFrame | None = None
    noise: float = 0.0
    batch: int = 1
    goal: str | float = "max"


def reaction(runs):
    """Each ligand likes its own temperature, and hotter runs need less time."""
    ligand = runs["ligand"].map({"L1": 0, "L2": 1, "L3": 2, "L4": 3}).to_numpy(int)
    heat = (runs["heat"] - np.take([50, 65, 95, 80], ligand)) / 35
    wait = (runs["hours"] - 9 + runs["heat"] / 20) / 4
    return (np.take([60, 75, 95, 45], ligand) * np.exp(-(heat**2) - wait**2 - (runs["base"] - 2) ** 2 / 3)).to_numpy()


def cliff(runs):
    """Better and better, until the product decomposes."""
    a, b, c, _ = runs.to_numpy().T
    return np.where((a < 0.7) & (b > 0.25), 40 + 50 * a - 30 * b - 40 * (c - 0.4) ** 2, 5)


def terraces(runs):
    a, b, c, d = runs.to_numpy().T
    return 3.0 * (a > 0.6) - 2 * (a > 0.85) + 2 * (abs(b - 0.3) < 0.1) + 2 * (c < 0.3) + (d > 0.8)


def trade_off(runs):
    """Both results lie between 0 and 1, and the best pairs are a quarter of a circle."""
    a, *others = runs.to_numpy().T
    radius = np.exp(-3 * ((np.array(others) - [[0.3], [0.6], [0.7]]) ** 2).sum(axis=0))
    return radius[:, None] * np.column_stack([np.cos(a * np.pi / 2), np.sin(a * np.pi / 2)])


def made_up():
    flask = {"heat": (20, 120), "hours": (0, 10), "base": (0.5, 4), "ligand": ["L1", "L2", "L3", "L4"]}
    cube = dict.fromkeys("abcd", (0, 1))
    return {
        "reaction": Problem(reaction, 95, flask),
        "reaction, batches of five": Problem(reaction, 95, flask, batch=5),
        "reaction, noise of 8": Problem(reaction, 95, flask, noise=8),
        "reaction, hit 70": Problem(reaction, 0, flask, goal=70),
        "cliff": Problem(cliff, 67.5, cube),
        "terraces": Problem(terraces, 8, cube),
        "two targets": Problem(trade_off, np.pi / 4, cube),
    }


def finished(path):
    table = pd.read_csv(path)
    settings = table.drop(columns="target")
    results = pd.Series(table["target"].to_numpy(), pd.MultiIndex.from_frame(settings))
    return Problem(lambda runs: results[pd.MultiIndex.from_frame(runs)].to_numpy(), results.max(), table=settings)


def achieved(results, goal):
    if results.ndim == 1:
        return results.max() if goal == "max" else -np.abs(results - goal).min()
    first, second = results[np.argsort(-results[:, 0])].T
    return first @ np.diff(np.maximum.accumulate(second), prepend=0)


def random_runs(problem, rng):
    if problem.table is not None:
        return problem.table.sample(FIRST + FURTHER, random_state=rng, ignore_index=True)
    draws = {tuple: lambda ends: rng.uniform(*ends, FIRST + FURTHER), list: lambda of: rng.choice(of, FIRST + FURTHER)}
    return pd.DataFrame({name: draws[type(allowed)](allowed) for name, allowed in problem.space.items()})


def campaign(problem, seed):
    rng = np.random.default_rng(seed)
    at_random = random_runs(problem, rng)
    errors = problem.noise * rng.standard_normal(problem.truth(at_random).shape)
    runs, covered, seconds = at_random[:FIRST], [], 0.0
    where = {"space": problem.space, "candidates": problem.table, "goal": problem.goal, "random_state": rng}
    while len(runs) < len(at_random):
        results, start = problem.truth(runs) + errors[: len(runs)], time.process_time()
        new = sf.suggest(runs, results, problem.batch, **where)
        seconds += time.process_time() - start
        runs = pd.concat([runs, new[runs.columns]], ignore_index=True)
        measured = (problem.truth(runs) + errors[: len(runs)])[-len(new) :].reshape(len(new), -1)
        lows, highs = (new.filter(like=end).to_numpy() for end in ("low_90", "high_90"))
        covered.append(np.mean((lows <= measured) & (measured <= highs)))

    def regret(runs):
        results = problem.truth(runs)
        return problem.best - np.mean([achieved(results[: end + 1], problem.goal) for end in range(FIRST, len(runs))])

    return {
        "regret": regret(runs),
        "random": regret(at_random),
        "covered": np.mean(covered),
        "ms": 1e3 * seconds / FURTHER,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", nargs="+", help="the names of some problems")
    options = parser.parse_args()
    tables = sorted(options.data.glob("*.csv")) if options.data else []
    problems = made_up() | {path.stem: finished(path) for path in tables if "target" in pd.read_csv(path, nrows=0)}
    campaign(problems["reaction, batches of five"], 0)  # so that loading the compiled loops is not timed
    scores = {
        name: pd.DataFrame([campaign(problems[name], seed) for seed in range(options.seeds)]).mean()
        for name in options.only or problems
    }
    table = pd.DataFrame(scores).T
    print(table.assign(ratio=table["regret"] / table["random"]).round(3).to_string())


if __name__ == "__main__":
    main()
