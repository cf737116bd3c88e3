"""Drawing the rows that each tree is grown on."""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.arrays import starts_of
from smoothforest.trees.random_stream import seeds_for, uniform
from smoothforest.trees.sample import Sample


class _Classes(NamedTuple):
    starts: np.ndarray
    units: np.ndarray  # the unit of every row, class by class


def draw_bags(
    sample: Sample, n_trees: int, share: float, with_replacement: bool, rng: np.random.Generator, threads: int = 1
) -> np.ndarray:
    """How often each tree drew each row: (trees, rows) uint8.

    Whole units are drawn, `share` times as many as there are. A subsample of a share below 1 leaves at least one out.
    A bag that missed a class gets one of its units added.
    """
    draws = round(share * sample.n_units)
    if not with_replacement and share < 1:
        draws = min(draws, sample.n_units - 1)
    labels = np.zeros(0, np.int64) if sample.labels is None else sample.labels
    classes = _Classes(starts_of(np.bincount(labels)), sample.units[np.argsort(labels, kind="stable")])
    seeds = seeds_for(n_trees, rng)
    counts = np.zeros((n_trees, sample.n_units), np.uint8)

    def draw(trees: slice) -> None:
        _draw(seeds[trees], max(1, draws), with_replacement, classes, counts[trees])

    run_tasks(draw, spans(n_trees, 2 * len(sample), threads), threads)
    return counts if np.array_equal(sample.units, np.arange(len(sample))) else counts.take(sample.units, axis=1)


@compiled
def _draw(seeds: np.ndarray, draws: int, with_replacement: bool, classes: _Classes, counts: np.ndarray) -> None:
    n_units = counts.shape[1]
    for tree in range(len(seeds)):
        stream, bag = seeds[tree:], counts[tree]
        if with_replacement:
            for _ in range(draws):
                unit = np.uint32(uniform(stream) * n_units)
                bag[unit] += bag[unit] < 255
        else:
            wanted = draws
            for index in range(n_units):
                taken = uniform(stream) * (n_units - index) < wanted
                bag[index] = taken
                wanted -= taken
        for label in range(len(classes.starts) - 1):
            first, end = classes.starts[label], classes.starts[label + 1]
            member = first
            while member < end and bag[classes.units[member]] == 0:
                member += 1
            if first < end and member == end:
                bag[classes.units[first + int(uniform(stream) * (end - first))]] = 1
