"""The bumps of a fitted model: their sum and its derivatives, for any rows."""

from typing import NamedTuple

import numpy as np

from smoothforest.bumps.coordinates import Coordinates
from smoothforest.bumps.shape import (
    WIDTH,
    distance_squared,
    gaussians_at,
    load_block,
    shape_from,
    shapes_between,
    slope_from,
)
from smoothforest.compiled import compiled
from smoothforest.lanes import fill, load, store
from smoothforest.threads import run_tasks, spans


class Bumps(NamedTuple):
    """scores = sum over bumps of height * shape(distance from the row's coordinates to the centre)"""

    coordinates: Coordinates
    centres: np.ndarray  # (bumps, coordinates), exact in float32
    mix: np.ndarray  # of the shape's three Gaussians
    heights: np.ndarray  # (bumps, outputs)

    def scores(self, X: np.ndarray, warped: np.ndarray, threads: int = 1) -> np.ndarray:
        """(rows, outputs)"""
        return self._sum(self.coordinates.of(X, warped), False, threads)[0]

    def shapes(self, X: np.ndarray, warped: np.ndarray, most: int) -> np.ndarray:
        """(rows, the first `most` bumps), in which the scores are linear."""
        return shapes_between(self.coordinates.of(X, warped), self.centres[:most], self.mix)

    def scores_and_slopes(
        self, X: np.ndarray, warped: np.ndarray, warp_slopes: np.ndarray, threads: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Also (rows, outputs, columns): the derivatives in the columns."""
        scores, by_coordinate = self._sum(self.coordinates.of(X, warped), True, threads)
        by_coordinate *= self.coordinates.slopes(X, warp_slopes)[:, None]
        return scores, self.coordinates.by_column(by_coordinate, X.shape[1])

    def _sum(self, points: np.ndarray, with_slopes: bool, threads: int) -> tuple[np.ndarray, np.ndarray]:
        n_coordinates, n_outputs = points.shape[1], self.heights.shape[1]
        scores = np.empty((len(points), n_outputs))
        slopes = np.empty((len(points), n_outputs, n_coordinates * with_slopes))

        def sum_some(rows: slice) -> None:
            block = _Block(*(np.empty((size, WIDTH)) for size in (n_coordinates, n_outputs, slopes[0].size)))
            _add_up(points[rows], self.centres, self.mix, self.heights, block, scores[rows], slopes[rows])

        run_tasks(sum_some, spans(len(points), len(self.centres) * (2 + n_coordinates / 8), threads), threads)
        return scores, slopes


class _Block(NamedTuple):
    """Work space for a block of rows, which lie along the last axis."""

    points: np.ndarray
    scores: np.ndarray
    slopes: np.ndarray  # (outputs * coordinates, rows)


@compiled
def _add_up(
    points: np.ndarray,
    centres: np.ndarray,
    mix: np.ndarray,
    heights: np.ndarray,
    block: _Block,
    scores: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """A block of rows meets one bump at a time. Each row has a lane, so its result does not depend on the others."""
    n_outputs, n_slopes = heights.shape[1], slopes.shape[2]
    zero = fill(load(block.scores, 0, WIDTH), 0)
    for first in range(0, len(points), WIDTH):
        n_rows = min(WIDTH, len(points) - first)
        load_block(points, first, block.points)
        for output in range(n_outputs):
            store(block.scores, output * WIDTH, zero)
        for slot in range(n_outputs * n_slopes):
            store(block.slopes, slot * WIDTH, zero)

        for bump in range(len(centres)):
            centre = centres[bump]
            gaussians = gaussians_at(distance_squared(block.points, centre, zero))
            shape = shape_from(gaussians, mix)
            for output in range(n_outputs):
                at = output * WIDTH
                store(block.scores, at, load(block.scores, at, WIDTH) + shape * heights[bump, output])
            if n_slopes:
                slope = slope_from(gaussians, mix)
                for output in range(n_outputs):
                    pull = slope * (2 * heights[bump, output])
                    for coordinate in range(n_slopes):
                        at = (output * n_slopes + coordinate) * WIDTH
                        away = load(block.points, coordinate * WIDTH, WIDTH) - centre[coordinate]
                        store(block.slopes, at, load(block.slopes, at, WIDTH) + pull * away)

        for lane in range(n_rows):
            for output in range(n_outputs):
                scores[first + lane, output] = block.scores[output, lane]
                for coordinate in range(n_slopes):
                    slopes[first + lane, output, coordinate] = block.slopes[output * n_slopes + coordinate, lane]
