"""Where the training rows lie, held as a few landmarks, and how far beyond them a row is."""

from typing import NamedTuple

import numpy as np

from smoothforest.bumps.coordinates import Coordinates
from smoothforest.bumps.shape import WIDTH, distance_squared, load_block
from smoothforest.compiled import compiled
from smoothforest.lanes import fill, load, store, where


class Support(NamedTuple):
    """Columns count by how much they matter to the model, and the training rows have a spread of about 1.

    novelty^2 = max(0, distance to the nearest landmark - radius)^2 + the sum of blank_distances^2 over the row's blanks
    """

    coordinates: Coordinates  # none is warped, since a warp closes gaps
    landmarks: np.ndarray  # (landmarks, coordinates), exact in float32
    radius: float  # within which nearly every ordinary new row falls
    blank_distances: np.ndarray  # by column; 0 where training had blanks

    def novelty(self, X: np.ndarray) -> np.ndarray:
        """(rows,): 0 among the training rows."""
        return self.novelty_at(X, np.linalg.norm(self.offsets(X), axis=1))

    def novelty_at(self, X: np.ndarray, distances: np.ndarray) -> np.ndarray:
        of_blanks = (np.isnan(X) * self.blank_distances**2).sum(axis=1)
        return np.sqrt(np.maximum(distances - self.radius, 0) ** 2 + of_blanks)

    def slopes_of_square(self, X: np.ndarray) -> np.ndarray:
        """(rows, columns): the derivatives of novelty^2."""
        offsets = self.offsets(X)
        distances = np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-300)
        by_coordinate = 2 * np.maximum(1 - self.radius / distances, 0) * offsets * self.coordinates.slopes(X, X)
        return self.coordinates.by_column(by_coordinate, X.shape[1])

    def gap_columns(self, X: np.ndarray) -> np.ndarray:
        """(rows, columns) booleans: for rows well beyond the radius, the columns that put them there."""
        squares = self.coordinates.by_column(self.offsets(X) ** 2, X.shape[1])
        is_far = np.sqrt(squares.sum(axis=1, keepdims=True)) > 1.25 * self.radius + 0.1
        return is_far & (squares >= squares.max(axis=1, keepdims=True) / 2)

    def offsets(self, X: np.ndarray) -> np.ndarray:
        """(rows, coordinates): from each row's nearest landmark to the row."""
        points, nearest = self.coordinates.of(X, X), np.empty(len(X) + WIDTH)
        _find_nearest(points, self.landmarks, np.empty((points.shape[1], WIDTH)), nearest)
        return points - self.landmarks[nearest[: len(X)].astype(np.int64)]


@compiled
def _find_nearest(points: np.ndarray, landmarks: np.ndarray, block: np.ndarray, nearest: np.ndarray) -> None:
    zero = fill(load(nearest, 0, WIDTH), 0)
    for first in range(0, len(points), WIDTH):
        load_block(points, first, block)
        least, found = fill(zero, np.inf), zero
        for landmark in range(len(landmarks)):
            squares = distance_squared(block, landmarks[landmark], zero)
            is_nearer = least > squares
            least, found = where(is_nearer, squares, least), where(is_nearer, landmark, found)
        store(nearest, first, found)
